//! Checks what a plan's card shows while a decision travels.

use countersign_client::{Body, CardStatus, Client};
use protocol::command::Action;
use protocol::{DecidePlan, Decision, OutboxEntry, PlanStatus, Reason};

use crate::host::{
    marker, receive, receive_receipt, sent, snapshot, submit, watching, with_pending_plan,
};

fn approve(client: &mut Client) -> OutboxEntry {
    let decision = DecidePlan {
        plan_id: "p".into(),
        decision: Decision::Execute.into(),
        ..Default::default()
    };
    submit(client, "approve", Action::DecidePlan(decision))
}

fn card_status(client: &Client) -> CardStatus {
    let Body::Plan(card) = &client.screen().rows[0].body else {
        panic!("no card")
    };
    card.status
}

#[test]
fn a_decision_stays_on_its_way_through_a_lost_link_and_a_reload() {
    let on_its_way = CardStatus::Sending(Decision::Execute);

    let mut client = watching(with_pending_plan());
    let stored = approve(&mut client);
    client.take_outputs();
    client.disconnected();
    assert_eq!(card_status(&client), on_its_way);

    let mut offline = Client::default();
    offline.open("s");
    offline.adopt(vec![stored.clone()]);
    assert_eq!(card_status(&offline), on_its_way);

    let mut reloaded = watching(with_pending_plan());
    reloaded.adopt(vec![stored]);
    assert_eq!(card_status(&reloaded), on_its_way);
    assert_eq!(sent(&mut reloaded), ["approve"]);
}

#[test]
fn a_receipt_settles_the_card_or_brings_its_buttons_back() {
    for (reason, marker, expected) in [
        (
            None,
            marker(PlanStatus::Approved),
            CardStatus::Settled(PlanStatus::Approved),
        ),
        (
            Some(Reason::AlreadySettled),
            marker(PlanStatus::Rejected),
            CardStatus::Settled(PlanStatus::Rejected),
        ),
        (Some(Reason::NoSuchPlan), None, CardStatus::Missing),
        (Some(Reason::Storage), None, CardStatus::Pending),
    ] {
        let mut client = watching(with_pending_plan());
        approve(&mut client);
        receive_receipt(&mut client, "approve", reason, marker);
        client.take_outputs();
        assert_eq!(card_status(&client), expected);

        receive(&mut client, snapshot(with_pending_plan()));
        assert_eq!(
            card_status(&client),
            expected,
            "a stale marker reopened the card"
        );
    }
}
