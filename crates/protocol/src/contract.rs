//! Reads what an approved plan is held to: its checks, its report, and the changes to its files.

use std::str::FromStr;

use i18n::{Message, message};

use crate::{Amendments, Check, CheckOutcome, Contract, Report, Span, ToolFinished, Translation};

impl Span {
    /// Makes the span between two checkpoints, which are named by their ids.
    pub fn new(before: impl Into<String>, after: impl Into<String>) -> Self {
        Self {
            before: before.into(),
            after: after.into(),
        }
    }

    /// Says whether both ends are the same checkpoint, so that no file changed.
    pub fn is_empty(&self) -> bool {
        self.before == self.after
    }
}

impl Check {
    pub fn has_failed(&self) -> bool {
        self.outcome() == CheckOutcome::Failed
    }

    /// Says whether the check has either passed or failed.
    pub fn has_run(&self) -> bool {
        matches!(self.outcome(), CheckOutcome::Passed | CheckOutcome::Failed)
    }
}

impl Report {
    /// Says whether the plan has steps and each is done or skipped, every check has passed, and
    /// the host can vouch for that.
    pub fn is_complete(&self) -> bool {
        let are_steps_done = self
            .tasks
            .as_ref()
            .is_some_and(|list| !list.tasks.is_empty() && list.is_done());
        let have_checks_passed = self
            .checks
            .iter()
            .all(|check| check.outcome() == CheckOutcome::Passed);
        let is_confirmed = self.unknown_because().is_none() && !self.is_out_of_date;

        are_steps_done && have_checks_passed && is_confirmed
    }

    /// Returns why the host cannot tell all that has changed, if it cannot.
    pub fn unknown_because(&self) -> Option<&str> {
        if !self.unknown.is_empty() {
            return Some(&self.unknown);
        }

        // Reports that the first release stored give no cause.
        let has_checkpoints = self
            .changes
            .as_ref()
            .is_some_and(|changes| changes.span.is_some());
        if has_checkpoints {
            None
        } else {
            Some("no checkpoint could be taken")
        }
    }

    /// Returns the same cause as [`Self::unknown_because`], as a message to translate.
    pub fn unknown_message(&self) -> Option<Message> {
        let english = self.unknown_because()?;
        if self.unknown.is_empty() {
            return Some(message!("connection-report-without-checkpoint"));
        }
        Some(Translation::to_message(
            english,
            self.unknown_translation.as_ref(),
        ))
    }

    /// Says whether the report, or one of its checks, speaks of other files than there are now.
    pub fn is_stale(&self) -> bool {
        self.is_out_of_date
            || self
                .checks
                .iter()
                .any(|check| check.outcome() == CheckOutcome::OutOfDate)
    }

    /// Returns what one of the report's checks says of the files as they are now.
    pub fn outcome_of(&self, check: &Check) -> CheckOutcome {
        if self.is_out_of_date && check.has_run() {
            CheckOutcome::OutOfDate
        } else {
            check.outcome()
        }
    }

    /// Says whether the report is out of date, according to a later contract.
    pub fn is_out_of_date_under(&self, contract: &Contract) -> bool {
        let is_same_plan = self
            .plan
            .as_ref()
            .is_some_and(|plan| plan.id() == contract.plan_id);
        if is_same_plan {
            return contract.is_out_of_date;
        }

        // Once another plan is carried out, nothing vouches for this one's checks.
        self.is_out_of_date || self.checks.iter().any(Check::has_run)
    }
}

impl ToolFinished {
    /// Says whether the checkpoints around the call show a change that matters.
    pub fn has_changed_files(&self) -> bool {
        !self.is_trivial && self.span.as_ref().is_some_and(|span| !span.is_empty())
    }
}

impl FromStr for Amendments {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.trim().to_ascii_lowercase().as_str() {
            "ask" => Ok(Self::Ask),
            "notice" => Ok(Self::Notice),
            _ => Err("amendments must be ask or notice"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_report_without_a_cause_says_the_same_in_both_forms() {
        let report = Report::default();
        let message = report.unknown_message().unwrap();

        assert_eq!(Some(message.to_string().as_str()), report.unknown_because());
    }

    #[test]
    fn a_reports_cause_keeps_its_translation() {
        let cause = message!("common-pair", first = "One.", second = "Two.");
        let report = Report {
            unknown: cause.to_string(),
            unknown_translation: Translation::of(&cause),
            ..Report::default()
        };

        assert_eq!(report.unknown_message(), Some(cause));
    }
}
