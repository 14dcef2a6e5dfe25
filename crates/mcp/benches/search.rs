//! A search over 5,000 made-up tools, whose words are as unevenly common as real ones.

use std::time::{Duration, Instant};

use countersign_mcp::{Catalog, Listed};
use fastrand::Rng;

const TOOLS: usize = 5000;
const SEARCHES: usize = 500;
const BUDGET: Duration = Duration::from_millis(10);

fn main() -> Result<(), String> {
    let mut random = Rng::with_seed(1);
    let vocabulary: Vec<String> =
        (0..8000).map(|_| (0..random.usize(3..10)).map(|_| random.lowercase()).collect()).collect();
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
    println!("The first search builds the index of {} tools: {:.0?}", catalog.definitions().len(), start.elapsed());

    let time = |_| {
        let (query, start) = (words(12, " "), Instant::now());
        std::hint::black_box(catalog.search(&query, 10));
        start.elapsed()
    };
    let mut times: Vec<Duration> = (0..SEARCHES).map(time).collect();
    times.sort();
    let slow = times[SEARCHES * 99 / 100];
    println!("A search for 12 words: median {:.2?}, p99 {slow:.2?}", times[SEARCHES / 2]);
    if slow < BUDGET { Ok(()) } else { Err(format!("That is over the budget of {BUDGET:?}.")) }
}
