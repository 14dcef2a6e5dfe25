//! Decides what the card of a plan, an approval or a question shows.
//!
//! The *marker* is the card's status as the host wrote it. The *overlay* is what this browser
//! knows sooner, from its outbox and its receipts. [`card_status`] merges the two.

use std::collections::BTreeMap;

use protocol::command::Action;
use protocol::{Command, Decision, PlanStatus, Reason, Receipt, SessionState};

/// What a card shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CardStatus {
    /// The card waits for a decision.
    Pending,
    /// The card's buttons still work, but a message does not answer it.
    SetAside,
    /// This device's decision is on its way to the host.
    Sending(Decision),
    Settled(PlanStatus),
    /// The host has no such card.
    Missing,
}

/// What this browser knows of one card.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Settlement {
    /// The decision is in the outbox.
    Sending(Decision),
    /// A receipt has given the card's real status.
    Confirmed(PlanStatus),
    /// A receipt has said that there is no such card.
    NotFound,
}

/// Merges a card's marker with its overlay.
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
    /// Says whether the card shows its buttons, usable or not.
    pub fn is_open(self) -> bool {
        !matches!(self, Self::Settled(_) | Self::Missing)
    }
}

/// What receipts have said about the open session's cards, by each card's id.
#[derive(Default)]
pub(crate) struct Overlay(BTreeMap<String, Settlement>);

impl Overlay {
    /// Takes what a receipt says of a card. Only a marker, or word that the card does not exist,
    /// settles it. After any other refusal its buttons come back.
    pub fn learn(&mut self, command: &Command, receipt: &Receipt) {
        let reason = receipt.refusal.as_ref().map(|refusal| refusal.reason());
        let is_missing = matches!(reason, Some(Reason::NoSuchPlan | Reason::NoSuchAsk));

        if let Some(marker) = &receipt.marker {
            let settlement = Settlement::Confirmed(marker.status());
            self.0.insert(marker.plan_id.clone(), settlement);
        } else if is_missing && let Some(decided) = CardDecision::of(command) {
            self.0
                .insert(decided.card_id.to_owned(), Settlement::NotFound);
        }
    }

    /// Forgets the cards that are no longer open. If one were forgotten any sooner, it would turn
    /// pending again.
    pub fn prune(&mut self, state: &SessionState) {
        let open_plan = state
            .plan
            .as_ref()
            .filter(|plan| !plan.status().is_settled());
        self.0.retain(|id, _| {
            open_plan.is_some_and(|plan| plan.id() == id)
                || state.asks.iter().any(|ask| ask.id() == id)
        });
    }

    /// Returns what a receipt has said of a card, or else what the outbox is about to say.
    pub fn settlement<'a>(
        &self,
        card_id: &str,
        outbox: impl Iterator<Item = &'a Command>,
    ) -> Option<Settlement> {
        if let Some(settlement) = self.0.get(card_id) {
            return Some(*settlement);
        }

        let sending = outbox
            .filter_map(CardDecision::of)
            .find(|decided| decided.card_id == card_id)?;
        Some(Settlement::Sending(sending.decision))
    }
}

/// The card that a command decides, and how it decides it.
struct CardDecision<'a> {
    card_id: &'a str,
    decision: Decision,
}

impl<'a> CardDecision<'a> {
    fn of(command: &'a Command) -> Option<Self> {
        match &command.action {
            Some(Action::DecidePlan(decide)) => Some(Self {
                card_id: &decide.plan_id,
                decision: decide.decision(),
            }),
            Some(Action::DecideAsk(decide)) => Some(Self {
                card_id: &decide.ask_id,
                decision: decide.verdict().decision(),
            }),
            _ => None,
        }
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

    /// Returns every overlay, with what it makes of a card whose marker is open.
    fn overlays() -> Vec<(Settlement, CardStatus)> {
        let mut overlays = vec![(Settlement::NotFound, CardStatus::Missing)];
        for decision in DECISIONS {
            overlays.push((Settlement::Sending(decision), CardStatus::Sending(decision)));
        }
        for outcome in SETTLED {
            overlays.push((Settlement::Confirmed(outcome), CardStatus::Settled(outcome)));
        }
        overlays
    }

    #[test]
    fn a_settled_marker_beats_every_overlay() {
        for marker in SETTLED {
            assert_eq!(card_status(marker, None), CardStatus::Settled(marker));
            for (overlay, _) in overlays() {
                assert_eq!(
                    card_status(marker, Some(overlay)),
                    CardStatus::Settled(marker)
                );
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
