//! Terms, spans and amendments, and which events a rewind has taken out of the conversation.

use crate::command::Action;
use crate::event::Kind;
use crate::{
    Amendment, Amendments, Ask, Check, CheckOutcome, Contract, Event, Plan, Report, Review, Span,
    Terms, ToolFinished,
};

impl Plan {
    pub fn terms(&self) -> Terms {
        Terms {
            markdown: self.markdown.clone(),
            files: self.files.clone(),
            checks: self.checks.clone(),
        }
    }

    pub fn set_terms(
        &mut self,
        Terms {
            markdown,
            files,
            checks,
        }: Terms,
    ) {
        (self.markdown, self.files, self.checks) = (markdown, files, checks);
    }
}

impl Terms {
    /// As one document.
    pub fn to_markdown(&self) -> String {
        let section = |title: &str, lines: &[String]| match lines {
            [] => String::new(),
            lines => format!(
                "\n\n## {title}\n\n    {}",
                lines.join("\n").replace('\n', "\n    ")
            ),
        };
        format!(
            "{}{}{}",
            self.markdown.trim_end(),
            section("May change", &self.files),
            section("Must pass", &self.checks)
        )
    }
}

impl Span {
    pub fn new(before: impl Into<String>, after: impl Into<String>) -> Self {
        Self {
            before: before.into(),
            after: after.into(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.before == self.after
    }
}

impl Ask {
    pub fn amendment(&self) -> Option<&Amendment> {
        self.approval()?.amendment.as_ref()
    }

    /// If it is about what has already happened, so that no call waits for it: when that was.
    pub fn past_span(&self) -> Option<&Span> {
        self.amendment()?.span.as_ref()
    }
}

impl Check {
    pub fn has_failed(&self) -> bool {
        self.outcome() == CheckOutcome::Failed
    }

    pub fn has_run(&self) -> bool {
        matches!(self.outcome(), CheckOutcome::Passed | CheckOutcome::Failed)
    }
}

impl Report {
    /// Whether the plan has steps and each is done or skipped, every check has passed, and the host can vouch for that.
    pub fn is_complete(&self) -> bool {
        self.tasks
            .as_ref()
            .is_some_and(|list| !list.tasks.is_empty() && list.is_done())
            && self
                .checks
                .iter()
                .all(|check| check.outcome() == CheckOutcome::Passed)
            && self.unknown_because().is_none()
            && !self.is_out_of_date
    }

    /// Why the host cannot tell all that has changed, if it cannot. The first release gave no cause.
    pub fn unknown_because(&self) -> Option<&str> {
        let has_checkpoints = self
            .changes
            .as_ref()
            .is_some_and(|changes| changes.span.is_some());
        match self.unknown.as_str() {
            "" if has_checkpoints => None,
            "" => Some("no checkpoint could be taken"),
            cause => Some(cause),
        }
    }

    /// Whether it, or one of its checks, speaks of other files than there are now.
    pub fn is_stale(&self) -> bool {
        self.is_out_of_date
            || self
                .checks
                .iter()
                .any(|check| check.outcome() == CheckOutcome::OutOfDate)
    }

    /// What one of its checks says of the files as they are now.
    pub fn outcome_of(&self, check: &Check) -> CheckOutcome {
        if self.is_out_of_date && check.has_run() {
            CheckOutcome::OutOfDate
        } else {
            check.outcome()
        }
    }

    /// What a later contract says of it. Once another plan is carried out, nothing vouches for this one's checks.
    pub fn is_out_of_date_under(&self, contract: &Contract) -> bool {
        if self
            .plan
            .as_ref()
            .is_some_and(|plan| plan.id() == contract.plan_id)
        {
            contract.is_out_of_date
        } else {
            self.is_out_of_date || self.checks.iter().any(Check::has_run)
        }
    }
}

impl ToolFinished {
    /// Whether the checkpoints around it show a change that matters.
    pub fn has_changed_files(&self) -> bool {
        !self.is_trivial && self.span.as_ref().is_some_and(|span| !span.is_empty())
    }
}

impl std::str::FromStr for Amendments {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.trim().to_ascii_lowercase().as_str() {
            "ask" => Ok(Self::Ask),
            "notice" => Ok(Self::Notice),
            _ => Err("amendments must be ask or notice"),
        }
    }
}

impl Event {
    /// If this takes the conversation back: to just before which event.
    pub fn rewinds_to(&self) -> Option<u64> {
        let Some(Kind::Rewound(rewound)) = &self.kind else {
            return None;
        };
        rewound
            .conversation
            .as_ref()
            .map(|conversation| conversation.before)
    }
}

/// Those of a log's newest events that are part of the conversation. A rewind that was itself rewound hides nothing.
pub fn standing_events(events: &[Event]) -> Vec<&Event> {
    let (mut standing, mut end) = (Vec::new(), u64::MAX);
    for event in events.iter().rev() {
        if event.sequence < end {
            end = event.rewinds_to().unwrap_or(end);
            standing.push(event);
        }
    }
    standing.reverse();
    standing
}

impl Action {
    pub fn starts_session(&self) -> bool {
        matches!(self, Self::Create(_) | Self::Fork(_))
    }

    pub fn review(&self) -> Option<&Review> {
        match self {
            Self::Send(message) => message.review.as_ref(),
            Self::DecidePlan(decision) => decision.review.as_ref(),
            _ => None,
        }
    }
}
