//! Times a search of 5,000 made-up tools, whose words are as unevenly common as real ones.

use std::hint::black_box;
use std::process::ExitCode;
use std::time::Instant;

use countersign_bench::Table;
use fastrand::Rng;
use mcp::{Catalog, ListedTool};

const TOOLS: usize = 5000;
const TOOLS_PER_SERVER: usize = 50;
const VOCABULARY: usize = 8000;
const SEARCHES: usize = 500;
/// This is in floors.
const BUDGET: f64 = 1.0;

/// A made-up language, which writes the same texts on every run.
struct Language {
    random: Rng,
    words: Vec<String>,
}

impl Language {
    fn new() -> Self {
        let mut random = Rng::with_seed(1);
        let mut words = Vec::new();
        for _ in 0..VOCABULARY {
            let letters = random.usize(3..10);
            words.push((0..letters).map(|_| random.lowercase()).collect());
        }
        Self { random, words }
    }

    fn text(&mut self, length: usize, separator: &str) -> String {
        let mut chosen = Vec::new();
        for _ in 0..length {
            // A word is as common as the inverse of its rank, which is Zipf's law.
            let rank = (VOCABULARY as f64).powf(self.random.f64()) as usize;
            chosen.push(self.words[rank - 1].as_str());
        }
        chosen.join(separator)
    }
}

fn main() -> ExitCode {
    let mut table = Table::default();
    let mut language = Language::new();
    let catalog = Catalog::new((0..TOOLS).map(|index| ListedTool {
        server: format!("server{}", index / TOOLS_PER_SERVER),
        name: language.text(4, "_"),
        description: language.text(40, " "),
        schema: Default::default(),
    }));

    let start = Instant::now();
    catalog.search("first", 5);
    table.note(
        "The first search of 5,000 tools, which indexes them",
        format!("{:.0?}", start.elapsed()),
    );

    let mut times = Vec::new();
    for _ in 0..SEARCHES {
        let query = language.text(12, " ");
        let start = Instant::now();
        black_box(catalog.search(&query, 10));
        times.push(start.elapsed());
    }
    table.check_p99("A later search, for 12 words", &mut times, BUDGET);
    table.exit_code()
}
