//! The rows of the one table that `cargo xtask bench` prints.
//!
//! This crate is internal, and its interface may change in any release.

use std::fmt::Display;
use std::process::ExitCode;
use std::time::Duration;

#[derive(Default)]
pub struct Table {
    is_over: bool,
}

impl Table {
    pub fn note(&self, measure: &str, result: impl Display) {
        println!("| {measure} | {result} | |");
    }

    pub fn check(
        &mut self,
        measure: &str,
        result: impl Display,
        budget: impl Display,
        is_met: bool,
    ) {
        println!(
            "| {measure} | {result} | {budget}{} |",
            if is_met { "" } else { ": **missed**" }
        );
        self.is_over |= !is_met;
    }

    /// Shows the median too.
    pub fn check_p99(&mut self, measure: &str, times: &mut [Duration], budget: Duration) {
        let (median, slow) = (percentile(times, 50), percentile(times, 99));
        self.check(
            measure,
            format!("{median:.2?}, p99 {slow:.2?}"),
            format!("{budget:?} at p99"),
            slow <= budget,
        );
    }

    pub fn verdict(self) -> ExitCode {
        if self.is_over {
            ExitCode::FAILURE
        } else {
            ExitCode::SUCCESS
        }
    }
}

pub fn percentile(times: &mut [Duration], percent: usize) -> Duration {
    *times
        .select_nth_unstable((times.len() - 1) * percent / 100)
        .1
}
