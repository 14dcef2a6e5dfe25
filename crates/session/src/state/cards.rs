//! What the rules remember of approvals and questions. The open ones are in the shared state.

use std::collections::BTreeMap;

use protocol::{Ask, AskSettled, GatewayMarker, Grant, PlanStatus, Reason, Refusal};
use serde::{Deserialize, Serialize};

use super::State;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Cards {
    /// The status of every approval and question that the session has had, by its id.
    statuses: BTreeMap<String, PlanStatus>,
    /// The id of the newest approval.
    newest_approval: String,
    /// What the user has allowed for the rest of the session.
    pub session_grants: Vec<Grant>,
}

/// Text answers only a question, and a verdict settles only an approval.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum AskKind {
    Approval,
    Question,
}

impl AskKind {
    fn of(ask: &Ask) -> Self {
        if ask.question().is_some() {
            Self::Question
        } else {
            Self::Approval
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Approval => "approval",
            Self::Question => "question",
        }
    }
}

impl Cards {
    pub fn marker(&self, ask_id: &str) -> Option<GatewayMarker> {
        let status = self.statuses.get(ask_id)?;
        Some(GatewayMarker::new(ask_id, *status))
    }

    pub(super) fn open(&mut self, ask: &Ask) {
        self.statuses
            .insert(ask.id().to_owned(), PlanStatus::Pending);
        if ask.approval().is_some() {
            self.newest_approval = ask.id().to_owned();
        }
    }

    /// Records the card's last status, and returns it.
    pub(super) fn settle(&mut self, settled: &AskSettled) -> PlanStatus {
        let marker = settled.marker.as_ref();
        let status = marker.map_or(PlanStatus::Abandoned, GatewayMarker::status);
        self.statuses.insert(settled.id().to_owned(), status);
        status
    }

    /// Says why no open card has this id. With no id, a late verdict is about the newest approval.
    fn why_not_open(&self, id: &str, kind: AskKind) -> Refusal {
        let id = if id.is_empty() && kind == AskKind::Approval {
            &self.newest_approval
        } else {
            id
        };
        let name = kind.name();
        let outcome = match self.statuses.get(id) {
            None | Some(PlanStatus::Pending) => {
                return Refusal::new(
                    Reason::NoSuchAsk,
                    format!("This session has no such {name}."),
                );
            }
            Some(PlanStatus::Approved) if kind == AskKind::Question => "answered",
            Some(PlanStatus::Approved) => "allowed",
            Some(PlanStatus::Rejected) => "denied",
            Some(_) => "withdrawn, because nothing waits for it any more",
        };
        Refusal::new(
            Reason::AlreadySettled,
            format!("That {name} was already {outcome}."),
        )
    }
}

impl State {
    /// Returns the open card of this kind that has this id. An empty id means the oldest.
    pub(crate) fn open_ask(&self, id: &str, kind: AskKind) -> Result<&Ask, Refusal> {
        let mut asks = self.shared().asks.iter();
        asks.find(|ask| AskKind::of(ask) == kind && (id.is_empty() || ask.id() == id))
            .ok_or_else(|| self.cards.why_not_open(id, kind))
    }
}
