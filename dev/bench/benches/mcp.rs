//! A search over 5,000 made-up tools, whose words are as unevenly common as real ones.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use countersign_bench::Table;
use fastrand::Rng;
use mcp::{Catalog, Listed};

const TOOLS: usize = 5000;
const SEARCHES: usize = 500;
const BUDGET: Duration = Duration::from_millis(10);

fn main() -> ExitCode {
    let mut table = Table::default();
    let mut random = Rng::with_seed(1);
    let vocabulary: Vec<String> = (0..8000)
        .map(|_| {
            (0..random.usize(3..10))
                .map(|_| random.lowercase())
                .collect()
        })
        .collect();
    let mut words = |count: usize, separator: &str| {
        (0..count)
            .map(|_| vocabulary[8000_f64.powf(random.f64()) as usize - 1].as_str())
            .collect::<Vec<&str>>()
            .join(separator)
    };
    let tool = |index: usize| Listed {
        server: format!("server{}", index / 50),
        name: words(4, "_"),
        description: words(40, " "),
        schema: Default::default(),
    };
    let (catalog, start) = (Catalog::new((0..TOOLS).map(tool)), Instant::now());
    catalog.search("first", 5);
    table.note(
        "The first search of 5,000 tools, which indexes them",
        format!("{:.0?}", start.elapsed()),
    );

    let time = |_| {
        let (query, start) = (words(12, " "), Instant::now());
        std::hint::black_box(catalog.search(&query, 10));
        start.elapsed()
    };
    let mut times: Vec<Duration> = (0..SEARCHES).map(time).collect();
    table.check_p99("A later search, for 12 words", &mut times, BUDGET);
    table.verdict()
}
