//! Terms, spans and amendments, and which events a rewind has taken out of the conversation.

use crate::command::Action;
use crate::event::Kind;
use crate::{Amendment, Amendments, Ask, Check, CheckOutcome, Event, Plan, Report, Review, Span, TaskList, Terms};

impl Plan {
    pub fn terms(&self) -> Terms {
        Terms { markdown: self.markdown.clone(), files: self.files.clone(), checks: self.checks.clone() }
    }

    pub fn set_terms(&mut self, Terms { markdown, files, checks }: Terms) {
        (self.markdown, self.files, self.checks) = (markdown, files, checks);
    }
}

impl Terms {
    /// As one document.
    pub fn to_markdown(&self) -> String {
        let section = |title: &str, lines: &[String]| match lines {
            [] => String::new(),
            lines => format!("\n\n## {title}\n\n    {}", lines.join("\n").replace('\n', "\n    ")),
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
        Self { before: before.into(), after: after.into() }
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
}

impl Report {
    /// Whether every step is done or skipped, and every check has passed.
    pub fn is_complete(&self) -> bool {
        self.tasks.iter().all(TaskList::is_done)
            && self.checks.iter().all(|check| check.outcome() == CheckOutcome::Passed)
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
        let Some(Kind::Rewound(rewound)) = &self.kind else { return None };
        rewound.conversation.as_ref().map(|conversation| conversation.before)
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
