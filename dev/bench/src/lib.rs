//! The rows of the one table that `cargo xtask bench` prints.
//!
//! This crate is internal, and its interface may change in any release.

use std::fmt::Display;
use std::process::ExitCode;
use std::time::Duration;

/// Prints one benchmark's rows in Markdown, and remembers whether any missed its budget.
#[derive(Default)]
pub struct Table {
    has_missed_budget: bool,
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

    /// Holds the 99th percentile of `times` to a budget. The row shows the median too.
    pub fn check_p99(&mut self, measure: &str, times: &mut [Duration], budget: Duration) {
        let median = percentile(times, 50);
        let p99 = percentile(times, 99);
        self.check(
            measure,
            format!("{median:.2?}, p99 {p99:.2?}"),
            format!("{budget:?} at p99"),
            p99 <= budget,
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
