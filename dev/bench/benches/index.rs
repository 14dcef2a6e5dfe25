//! Times the code index on 220,000 lines of published code, and on ten times as many, with the real
//! model. `COUNTERSIGN_BENCH_MODEL` names the folder of another.

use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use countersign_bench::{Budget, Table, peak_memory_mb, percentile};
use embeddings::{Hub, Models};
use index::{Folder, Found, Index, Limits, Meaning, Search};
use sandbox::{Places, Sandbox};
use toolchain::{Package, run};
use workspace::Workspace;

const SOURCES: [(Package, &str); 2] = [
    (Package::Crate("tokio", "1.38.0"), "src"),
    (Package::Npm("webpack", "5.90.0"), "lib"),
];

const QUERIES: [&str; 7] = [
    "wake the task when its timer fires",
    "where are modules split into chunks",
    "poll_read",
    "close the channel when the last sender is dropped",
    "resolve the path of a dependency with an alias, and cache the result for the next build",
    "source map",
    "return an error if the value of an option has the wrong type",
];
const ROUNDS: usize = 5;

const MEMORY_BUDGET_MB: u64 = 500;
/// The other budgets are in floors.
const INDEXING_BUDGET: f64 = 30_000.0;
const QUERY_BUDGET: f64 = 10.0;
const LARGE_QUERY_BUDGET: f64 = 50.0;
const SAVING_BUDGET: f64 = 200.0;

struct Indexed {
    index: Index,
    folder: Folder,
    models: Models,
}

#[tokio::main]
async fn main() -> Result<ExitCode> {
    let mut table = Table::default();
    let home = env::home_dir().context("There is no home folder")?;
    let models = match env::var_os("COUNTERSIGN_BENCH_MODEL") {
        Some(folder) => Models::in_folder(folder.into()),
        None => Models::published(&Hub::from_environment(|name| env::var(name).ok(), &home)),
    };
    models.usual.download().await?;

    let first = measure(
        &mut table,
        &models,
        1,
        Budget::of_floors(INDEXING_BUDGET).time,
        QUERY_BUDGET,
    )?;
    // A tenth is allowed for the noise between two runs.
    measure(&mut table, &models, 10, first * 11, LARGE_QUERY_BUDGET)?;
    Ok(table.exit_code())
}

/// Prints the rows for this many copies of the sources, and returns how long they took to index.
/// Each copy has other paths, so none shares a vector with another.
fn measure(
    table: &mut Table,
    models: &Models,
    copies: usize,
    indexing_budget: Duration,
    query_budget: f64,
) -> Result<Duration> {
    let home = tempfile::tempdir()?;
    let root = home.path().canonicalize()?.join("project");
    copy_sources(&root, copies)?;
    // A file is read again for as long as its times are too new to trust.
    thread::sleep(Duration::from_secs(4));
    let indexed = Indexed {
        index: Index::new(home.path().join("index.db"), Limits::default()),
        folder: Folder {
            workspace: Workspace::open(&root, &Sandbox::none(Places::default()))?,
            masks: Default::default(),
        },
        models: models.clone(),
    };

    let start = Instant::now();
    let processor_start = processor_time();
    indexed.index.want(&models.usual)?;
    indexed.index.update(&indexed.folder, None)?;
    let reading = processor_time() - processor_start;
    indexed.index.embed(&models.usual)?;
    let indexing = start.elapsed();
    let used = processor_time() - processor_start;
    table.check(
        &format!("Indexing {copies} × 220,000 lines"),
        format!("{indexing:.0?} ({used:.0?} of processor time, {reading:.1?} of it for the words)"),
        format!("{indexing_budget:.0?}"),
        indexing <= indexing_budget,
    );

    time_queries(table, &indexed, query_budget)?;
    time_saving(table, &indexed, &root)?;
    let disk = indexed.index.progress("")?.bytes >> 20;
    let memory = peak_memory_mb(std::process::id())?;
    table.check(
        "Its size, and the peak of memory",
        format!("{disk} MB and {memory} MB"),
        format!("{MEMORY_BUDGET_MB} MB each"),
        disk.max(memory) <= MEMORY_BUDGET_MB,
    );
    Ok(indexing)
}

fn time_queries(table: &mut Table, indexed: &Indexed, floors: f64) -> Result<()> {
    let budget = Budget::of_floors(floors);
    let mut times = Vec::new();
    let processor_start = processor_time();
    for query in QUERIES.repeat(ROUNDS) {
        let start = Instant::now();
        indexed.search(query)?;
        times.push(start.elapsed());
    }
    let used = (processor_time() - processor_start) / times.len() as u32;
    let median = percentile(&mut times, 50);
    let p95 = percentile(&mut times, 95);
    table.check(
        "A hybrid query",
        format!("{median:.0?}, p95 {p95:.0?} ({used:.0?} of processor time)"),
        format!("{budget} at p95"),
        p95 <= budget.time,
    );
    Ok(())
}

fn time_saving(table: &mut Table, indexed: &Indexed, root: &Path) -> Result<()> {
    let path = "0/lib/Compilation.js";
    let text = fs::read_to_string(root.join(path))?;
    let start = Instant::now();
    fs::write(
        root.join(path),
        format!("function feedTheZebra() {{}}\n{text}"),
    )?;
    let found = indexed.search("feed the zebra")?;
    let time = start.elapsed();

    let first = found.hits.first().context("Nothing was found")?;
    ensure!(
        first.path == path && first.line == 1,
        "The saved file was missed."
    );
    let budget = Budget::of_floors(SAVING_BUDGET);
    table.check(
        "From saving a file of 5,000 lines to finding its new function",
        format!("{time:.0?}"),
        budget,
        time <= budget.time,
    );
    Ok(())
}

impl Indexed {
    fn search(&self, query: &str) -> Result<Found> {
        let search = Search {
            query: query.to_owned(),
            ..Search::default()
        };
        let found = self
            .index
            .search(&self.folder, &search, &self.models.usual)?;
        ensure!(
            matches!(found.meaning, Meaning::Whole),
            "Vectors are missing."
        );
        Ok(found)
    }
}

fn copy_sources(root: &Path, copies: usize) -> Result<()> {
    for copy in 0..copies {
        let target = root.join(copy.to_string());
        fs::create_dir_all(&target)?;
        for (package, folder) in SOURCES {
            run(Command::new("cp")
                .arg("-R")
                .arg(package.source()?.join(folder))
                .arg(&target))?;
        }
    }
    Ok(())
}

/// Returns what all threads have used so far. Like the next, it is zero on other systems than Linux.
fn processor_time() -> Duration {
    let stat = fs::read_to_string("/proc/self/stat").unwrap_or_default();
    let user_and_system = stat.split(' ').skip(13).take(2);
    let hundredths: u64 = user_and_system
        .filter_map(|field| field.parse::<u64>().ok())
        .sum();
    Duration::from_millis(hundredths * 10)
}
