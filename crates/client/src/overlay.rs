//! What the card of a plan, an approval or a question shows: the gateway's marker, merged with what this browser knows sooner.

use std::collections::BTreeMap;

use protocol::command::Action;
use protocol::{Command, Decision, PlanStatus, Reason, Receipt, SessionState};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CardStatus {
    Pending,
    SetAside,
    Sending(Decision),
    Settled(PlanStatus),
    /// The host has no such card.
    Missing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Settlement {
    /// The decision is in the outbox.
    Sending(Decision),
    Confirmed(PlanStatus),
    NotFound,
}

pub(crate) fn card_status(marker: PlanStatus, overlay: Option<Settlement>) -> CardStatus {
    match (marker, overlay) {
        // Another device may have decided first, so the host's word beats ours.
        (marker, _) if marker.is_settled() => CardStatus::Settled(marker),
        (_, Some(Settlement::Confirmed(outcome))) => CardStatus::Settled(outcome),
        (_, Some(Settlement::NotFound)) => CardStatus::Missing,
        (_, Some(Settlement::Sending(decision))) => CardStatus::Sending(decision),
        (PlanStatus::SetAside, None) => CardStatus::SetAside,
        (_, None) => CardStatus::Pending,
    }
}

impl CardStatus {
    /// Whether the card shows its buttons, usable or not.
    pub fn is_open(self) -> bool {
        !matches!(self, Self::Settled(_) | Self::Missing)
    }
}

/// What receipts have said about the open session's cards.
#[derive(Default)]
pub(crate) struct Overlay(BTreeMap<String, Settlement>);

impl Overlay {
    /// Any refusal but these two settles nothing, so the buttons come back.
    pub fn learn(&mut self, command: &Command, receipt: &Receipt) {
        let is_missing = receipt.refusal.as_ref().is_some_and(|refusal| {
            matches!(refusal.reason(), Reason::NoSuchPlan | Reason::NoSuchAsk)
        });
        if let Some(marker) = &receipt.marker {
            self.0.insert(
                marker.plan_id.clone(),
                Settlement::Confirmed(marker.status()),
            );
        } else if let (true, Some((id, _))) = (is_missing, decision_in(command)) {
            self.0.insert(id.to_owned(), Settlement::NotFound);
        }
    }

    /// An entry goes only once its card is no longer open. Any sooner, and the card would turn pending again.
    pub fn prune(&mut self, state: &SessionState) {
        let open = state
            .plan
            .as_ref()
            .filter(|plan| !plan.status().is_settled());
        self.0.retain(|id, _| {
            open.is_some_and(|plan| plan.id() == id) || state.asks.iter().any(|ask| ask.id() == id)
        });
    }

    pub fn settlement<'a>(
        &self,
        id: &str,
        outbox: impl Iterator<Item = &'a Command>,
    ) -> Option<Settlement> {
        let sending = outbox
            .filter_map(decision_in)
            .find(|(decided, _)| *decided == id);
        self.0
            .get(id)
            .copied()
            .or(sending.map(|(_, decision)| Settlement::Sending(decision)))
    }
}

/// The card that a command decides, and how.
fn decision_in(command: &Command) -> Option<(&str, Decision)> {
    match &command.action {
        Some(Action::DecidePlan(decision)) => Some((&decision.plan_id, decision.decision())),
        Some(Action::DecideAsk(decision)) => {
            Some((&decision.ask_id, decision.verdict().decision()))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SETTLED: [PlanStatus; 5] = [
        PlanStatus::Approved,
        PlanStatus::Revised,
        PlanStatus::Rejected,
        PlanStatus::Abandoned,
        PlanStatus::Superseded,
    ];
    const DECISIONS: [Decision; 4] = [
        Decision::Execute,
        Decision::Revise,
        Decision::Reject,
        Decision::Abandon,
    ];

    /// Every overlay, with what it makes of a card whose marker is open.
    fn overlays() -> Vec<(Settlement, CardStatus)> {
        let sending = DECISIONS
            .map(|decision| (Settlement::Sending(decision), CardStatus::Sending(decision)));
        let confirmed =
            SETTLED.map(|outcome| (Settlement::Confirmed(outcome), CardStatus::Settled(outcome)));
        [
            &sending[..],
            &confirmed,
            &[(Settlement::NotFound, CardStatus::Missing)],
        ]
        .concat()
    }

    #[test]
    fn a_settled_marker_beats_every_overlay() {
        for marker in SETTLED {
            for overlay in overlays()
                .into_iter()
                .map(|(overlay, _)| Some(overlay))
                .chain([None])
            {
                assert_eq!(card_status(marker, overlay), CardStatus::Settled(marker));
            }
        }
    }

    #[test]
    fn every_overlay_beats_an_open_marker() {
        for marker in [PlanStatus::Pending, PlanStatus::SetAside] {
            for (overlay, expected) in overlays() {
                assert_eq!(card_status(marker, Some(overlay)), expected);
            }
        }
    }

    #[test]
    fn with_no_overlay_an_open_marker_stands() {
        assert_eq!(card_status(PlanStatus::Pending, None), CardStatus::Pending);
        assert_eq!(
            card_status(PlanStatus::SetAside, None),
            CardStatus::SetAside
        );
    }
}
