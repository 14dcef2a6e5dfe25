//! Reads approvals, questions, grants and permission levels.
//!
//! An [`Ask`] is an approval or a question that waits for the user.

use std::str::FromStr;

use crate::ask::About;
use crate::{
    Amendment, Approval, Ask, AskSettled, Decision, Grant, GrantKind, HeldConnection, Permissions,
    Question, Span, Verdict,
};

impl Ask {
    /// Returns the id by which a decision names this ask.
    pub fn id(&self) -> &str {
        self.marker.as_ref().map_or("", |marker| &marker.plan_id)
    }

    /// Returns the sequence number of the event that opened the ask, with which its id ends.
    pub fn sequence(&self) -> u64 {
        let last_part = self.id().rsplit('-').next().unwrap_or_default();
        last_part.parse().unwrap_or(0)
    }

    /// Returns the key of the tool call that waits.
    pub fn key(&self) -> &str {
        self.call.as_ref().map_or("", |call| &call.key)
    }

    /// Returns what the user is asked to allow, unless this is a question.
    pub fn approval(&self) -> Option<&Approval> {
        match &self.about {
            Some(About::Approval(approval)) => Some(approval),
            _ => None,
        }
    }

    /// Returns what the user is asked to answer, unless this is an approval.
    pub fn question(&self) -> Option<&Question> {
        match &self.about {
            Some(About::Question(question)) => Some(question),
            _ => None,
        }
    }

    /// Returns the change outside the plan's files that the user is asked to allow, if any.
    pub fn amendment(&self) -> Option<&Amendment> {
        self.approval()?.amendment.as_ref()
    }

    /// Returns the checkpoints around the change, if the ask is about one that has already
    /// happened. No call waits for such an ask.
    pub fn past_span(&self) -> Option<&Span> {
        self.amendment()?.span.as_ref()
    }

    /// Says whether the ask reports that files changed while the agent was planning.
    pub fn is_plan_mode_violation(&self) -> bool {
        self.amendment()
            .is_some_and(|amendment| amendment.while_planning)
    }

    /// Returns the connection that waits, if the ask is about one. No call waits for such an ask.
    pub fn connection(&self) -> Option<&HeldConnection> {
        self.approval()?.connection.as_ref()
    }

    /// Returns the id of the job, if the user is asked whether to keep one.
    pub fn job_id(&self) -> Option<&str> {
        let id = self.approval()?.job_id.as_str();
        if id.is_empty() { None } else { Some(id) }
    }
}

impl Approval {
    /// Makes the approval that asks for `amendment`.
    pub fn of(amendment: Amendment) -> Self {
        Self {
            subject: amendment.paths.join("\n"),
            amendment: Some(amendment),
            ..Self::default()
        }
    }
}

impl AskSettled {
    /// Returns the id of the ask that was settled.
    pub fn id(&self) -> &str {
        self.marker.as_ref().map_or("", |marker| &marker.plan_id)
    }
}

impl Verdict {
    /// Returns the decision on a plan that would give its marker the same status.
    pub fn decision(self) -> Decision {
        match self {
            Self::AllowOnce | Self::AllowForPlan | Self::AllowAlways | Self::Answer => {
                Decision::Execute
            }
            Self::Deny => Decision::Reject,
            Self::Unspecified => Decision::Unspecified,
        }
    }
}

impl Grant {
    /// Makes a grant that belongs to no MCP server.
    pub fn new(kind: GrantKind, subject: impl Into<String>) -> Self {
        Self {
            kind: kind.into(),
            subject: subject.into(),
            server: String::new(),
        }
    }
}

impl Permissions {
    /// The levels, from the strictest to the loosest.
    pub const ALL: [Self; 3] = [Self::Ask, Self::Workspace, Self::Full];

    /// Returns this level, or `Workspace` if none is named.
    pub fn or_workspace(self) -> Self {
        if self == Self::Unspecified {
            Self::Workspace
        } else {
            self
        }
    }

    /// Returns the name by which flags, config and the JSON API know the level.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ask => "ask",
            Self::Unspecified | Self::Workspace => "workspace",
            Self::Full => "full",
        }
    }
}

impl FromStr for Permissions {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::ALL
            .into_iter()
            .find(|known| known.name().eq_ignore_ascii_case(name.trim()))
            .ok_or("the permissions must be ask, workspace or full")
    }
}
