//! Approvals, questions and grants.

use crate::ask::About;
use crate::{
    Amendment, Approval, Ask, AskSettled, Decision, Grant, GrantKind, Permissions, Question,
    Verdict,
};

impl Ask {
    pub fn id(&self) -> &str {
        self.marker.as_ref().map_or("", |marker| &marker.plan_id)
    }

    /// The event that opened it, with which its id ends.
    pub fn sequence(&self) -> u64 {
        self.id()
            .rsplit('-')
            .next()
            .and_then(|number| number.parse().ok())
            .unwrap_or(0)
    }

    /// Of the call that waits.
    pub fn key(&self) -> &str {
        self.call.as_ref().map_or("", |call| &call.key)
    }

    pub fn approval(&self) -> Option<&Approval> {
        if let Some(About::Approval(approval)) = &self.about {
            Some(approval)
        } else {
            None
        }
    }

    /// Whether it says that files changed while the agent was planning.
    pub fn is_breach(&self) -> bool {
        self.amendment()
            .is_some_and(|amendment| amendment.while_planning)
    }

    /// The job that it is about, if it asks whether to keep one.
    pub fn job_id(&self) -> Option<&str> {
        self.approval()
            .map(|approval| approval.job_id.as_str())
            .filter(|id| !id.is_empty())
    }

    pub fn question(&self) -> Option<&Question> {
        if let Some(About::Question(question)) = &self.about {
            Some(question)
        } else {
            None
        }
    }
}

impl Approval {
    pub fn of(amendment: Amendment) -> Self {
        Self {
            subject: amendment.paths.join("\n"),
            amendment: Some(amendment),
            ..Self::default()
        }
    }
}

impl AskSettled {
    pub fn id(&self) -> &str {
        self.marker.as_ref().map_or("", |marker| &marker.plan_id)
    }
}

impl Verdict {
    /// The decision on a plan that gives its marker the same status.
    pub fn decision(self) -> Decision {
        match self {
            Self::AllowOnce | Self::AllowAlways | Self::Answer => Decision::Execute,
            Self::Deny => Decision::Reject,
            Self::Unspecified => Decision::Unspecified,
        }
    }
}

impl Grant {
    pub fn new(kind: GrantKind, subject: impl Into<String>) -> Self {
        Self {
            kind: kind.into(),
            subject: subject.into(),
            server: String::new(),
        }
    }
}

impl Permissions {
    /// From the strictest to the loosest.
    pub const ALL: [Self; 3] = [Self::Ask, Self::Workspace, Self::Full];

    /// Where none is named, it is `Workspace`.
    pub fn or_usual(self) -> Self {
        if self == Self::Unspecified {
            Self::Workspace
        } else {
            self
        }
    }

    /// As flags, config and the JSON API spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ask => "ask",
            Self::Unspecified | Self::Workspace => "workspace",
            Self::Full => "full",
        }
    }
}

impl std::str::FromStr for Permissions {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let known = Self::ALL
            .into_iter()
            .find(|known| known.name().eq_ignore_ascii_case(name.trim()));
        known.ok_or("the permissions must be ask, workspace or full")
    }
}
