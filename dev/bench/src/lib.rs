//! The rows of the one table that `cargo xtask bench` prints.
//!
//! A budget for a time is a multiple of the *floor*: what a fixed piece of work takes in the same
//! run. So a slow machine misses no budget that a fast one meets.
//!
//! This crate is internal, and its interface may change in any release.

use std::fmt::{self, Display};
use std::hint::black_box;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{fs, io};

/// The floor is the time to sort this many numbers.
const FLOOR_NUMBERS: usize = 500_000;
const FLOOR_RUNS: usize = 15;

/// A cost that should not follow a size may grow by this factor from each size to the next.
const ALLOWED_GROWTH: f64 = 1.5;

/// Prints one benchmark's rows in Markdown, and remembers whether any missed its budget.
#[derive(Default)]
pub struct Table {
    has_missed_budget: bool,
}

/// How long something may take on this machine, at this moment.
#[derive(Clone, Copy)]
pub struct Budget {
    pub time: Duration,
    floors: f64,
}

impl Budget {
    /// Measures the floor, and allows this many times as long.
    pub fn of_floors(floors: f64) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let mut times = Vec::new();
        for _ in 0..FLOOR_RUNS {
            let mut numbers: Vec<u32> = (0..FLOOR_NUMBERS).map(|_| random.u32(..)).collect();
            let start = Instant::now();
            black_box(&mut numbers).sort_unstable();
            times.push(start.elapsed());
        }
        Self {
            time: percentile(&mut times, 50).mul_f64(floors),
            floors,
        }
    }
}

impl Display for Budget {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} floors, or {:.0?}", self.floors, self.time)
    }
}

impl Table {
    /// Prints a result that has no budget.
    pub fn note(&self, measure: &str, result: impl Display) {
        println!("| {measure} | {result} | |");
    }

    /// Prints a result beside its budget.
    pub fn check(
        &mut self,
        measure: &str,
        result: impl Display,
        budget: impl Display,
        is_met: bool,
    ) {
        if is_met {
            println!("| {measure} | {result} | {budget} |");
        } else {
            println!("| {measure} | {result} | {budget}: **missed** |");
            self.has_missed_budget = true;
        }
    }

    /// Checks that none of the `costs` at growing sizes is much more than the one before it.
    pub fn check_growth(&mut self, measure: &str, result: impl Display, costs: &[f64]) {
        let is_met = costs
            .array_windows()
            .all(|[smaller, larger]| *larger <= smaller * ALLOWED_GROWTH);
        self.check(measure, result, format!("{ALLOWED_GROWTH}× a step"), is_met);
    }

    /// Holds the 99th percentile of `times` to a budget in floors. The row shows the median too.
    pub fn check_p99(&mut self, measure: &str, times: &mut [Duration], floors: f64) {
        let budget = Budget::of_floors(floors);
        let median = percentile(times, 50);
        let p99 = percentile(times, 99);
        self.check(
            measure,
            format!("{median:.2?}, p99 {p99:.2?}"),
            format!("{budget} at p99"),
            p99 <= budget.time,
        );
    }

    /// Returns a failure if any row missed its budget.
    pub fn exit_code(self) -> ExitCode {
        if self.has_missed_budget {
            ExitCode::FAILURE
        } else {
            ExitCode::SUCCESS
        }
    }
}

/// Returns a percentile of `times`, which it reorders and which must not be empty.
pub fn percentile(times: &mut [Duration], percent: usize) -> Duration {
    let index = (times.len() - 1) * percent / 100;
    let (_, time, _) = times.select_nth_unstable(index);
    *time
}

/// Returns the most memory that a process has held so far. It works only on Linux.
pub fn peak_memory_mb(pid: u32) -> io::Result<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let kilobytes: u64 = peak
        .and_then(|peak| peak.trim_end_matches("kB").trim().parse().ok())
        .ok_or_else(|| io::Error::other("The process's status has no peak of memory"))?;
    Ok(kilobytes / 1024)
}
