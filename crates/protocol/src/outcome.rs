//! The verdict on an approved plan, which its report leads with and the list of sessions shows.

use crate::{Check, CheckOutcome, Report, SessionOutcome, TaskList};

/// All that a plan's verdict depends on.
pub struct Findings<'a> {
    pub tasks: Option<&'a TaskList>,
    pub checks: &'a [Check],
    /// Whether files have changed since the report.
    pub is_out_of_date: bool,
    /// Whether the host could tell all that has changed.
    pub is_confirmed: bool,
}

impl Findings<'_> {
    /// Returns the verdict, which is never `None` or an outcome of landing.
    pub fn verdict(&self) -> SessionOutcome {
        let has = |outcome| self.checks.iter().any(|check| check.outcome() == outcome);
        let are_steps_done = self
            .tasks
            .is_some_and(|list| !list.tasks.is_empty() && list.is_done());
        let has_skipped_steps = self
            .tasks
            .is_some_and(|list| list.skipped().next().is_some());
        let have_checks_run = !has(CheckOutcome::NotRun) && !has(CheckOutcome::Denied);

        // A failure on other files than there are now says no more than a pass would.
        if self.is_out_of_date {
            SessionOutcome::OutOfDate
        } else if has(CheckOutcome::Failed) {
            SessionOutcome::Failed
        } else if has(CheckOutcome::OutOfDate) {
            SessionOutcome::OutOfDate
        } else if !are_steps_done || !have_checks_run || !self.is_confirmed {
            SessionOutcome::Unfinished
        } else if self.checks.is_empty() || has(CheckOutcome::Waived) || has_skipped_steps {
            SessionOutcome::Done
        } else {
            SessionOutcome::Passed
        }
    }
}

impl Report {
    /// Counts the steps that the agent chose not to do.
    pub fn skipped_steps(&self) -> usize {
        self.tasks.as_ref().map_or(0, |list| list.skipped().count())
    }

    /// Returns the report's verdict.
    pub fn verdict(&self) -> SessionOutcome {
        let findings = Findings {
            tasks: self.tasks.as_ref(),
            checks: &self.checks,
            is_out_of_date: self.is_out_of_date,
            is_confirmed: self.unknown_because().is_none(),
        };
        findings.verdict()
    }
}
