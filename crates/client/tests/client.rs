//! A client against a host that the test plays by hand. The simulation crate runs it against the real rules.
#![allow(clippy::unwrap_used)]

use countersign_client::composer::{Gesture, compose, move_row};
use countersign_client::{Body, CardStatus, Client, Delivery, Output};
use protocol::client_message::Body as Request;
use protocol::command::Action;
use protocol::event::Kind;
use protocol::host_message::Body as Answer;
use protocol::*;

fn marker(status: PlanStatus) -> Option<GatewayMarker> {
    Some(GatewayMarker::new("p", status))
}

fn snapshot(state: SessionState) -> Answer {
    let state = SessionState {
        session_id: "s".into(),
        sequence: 10,
        ..state
    };
    Answer::Snapshot(Snapshot {
        epoch: "e".into(),
        state: Some(state),
        ..Default::default()
    })
}

fn watching(state: SessionState) -> Client {
    let mut client = Client::default();
    client.open("s");
    client.connected();
    client.take_outputs();
    hear(&mut client, snapshot(state));
    client
}

fn pending() -> SessionState {
    SessionState {
        plan: Some(Plan {
            marker: marker(PlanStatus::Pending),
            ..Default::default()
        }),
        ..Default::default()
    }
}

fn running() -> SessionState {
    SessionState {
        run: 5,
        step: 9,
        ..Default::default()
    }
}

fn hear(client: &mut Client, answer: Answer) {
    client.receive(HostMessage { body: Some(answer) });
}

fn event(client: &mut Client, sequence: u64, kind: Option<Kind>) {
    let events = vec![Event {
        sequence,
        kind,
        ..Default::default()
    }];
    hear(
        client,
        Answer::Update(Update {
            session_id: "s".into(),
            events,
            partial: None,
        }),
    );
}

fn receipt(client: &mut Client, id: &str, reason: Option<Reason>, marker: Option<GatewayMarker>) {
    let refusal = reason.map(|reason| Refusal::new(reason, "no"));
    hear(
        client,
        Answer::Receipt(Receipt {
            command_id: id.into(),
            session_id: "s".into(),
            refusal,
            sequence: 11,
            marker,
        }),
    );
}

fn submit(client: &mut Client, id: &str, action: Action) -> OutboxEntry {
    let entry = client.submit(
        Command {
            id: id.into(),
            session_id: "s".into(),
            action: Some(action),
        },
        0,
    );
    client.saved(id);
    entry
}

fn type_in(client: &mut Client, id: &str, text: &str) -> OutboxEntry {
    submit(
        client,
        id,
        compose(text, Vec::new(), Gesture::Queue, &client.screen()).unwrap(),
    )
}

fn approve(client: &mut Client) -> OutboxEntry {
    let decision = DecidePlan {
        plan_id: "p".into(),
        decision: Decision::Execute.into(),
        ..Default::default()
    };
    submit(client, "approve", Action::DecidePlan(decision))
}

fn sent(client: &mut Client) -> Vec<String> {
    let describe = |output| match output {
        Output::Send(ClientMessage {
            body: Some(Request::Command(command)),
        }) => Some(command.id),
        Output::Send(ClientMessage {
            body: Some(Request::Subscribe(subscribe)),
        }) => Some(format!("from {}", subscribe.cursor.unwrap().sequence)),
        _ => None,
    };
    client
        .take_outputs()
        .into_iter()
        .filter_map(describe)
        .collect()
}

fn card(client: &Client) -> CardStatus {
    let Body::Plan(card) = &client.screen().rows[0].body else {
        panic!("no card")
    };
    card.status
}

#[test]
fn a_decision_stays_on_its_way_through_a_lost_link_and_a_reload() {
    let mut client = watching(pending());
    let stored = approve(&mut client);
    client.take_outputs();
    client.disconnected();
    assert_eq!(card(&client), CardStatus::Sending(Decision::Execute));

    let mut offline = Client::default();
    offline.open("s");
    offline.adopt(vec![stored.clone()]);
    assert_eq!(card(&offline), CardStatus::Sending(Decision::Execute));

    let mut reloaded = watching(pending());
    reloaded.adopt(vec![stored]);
    assert_eq!(
        (card(&reloaded), sent(&mut reloaded)),
        (
            CardStatus::Sending(Decision::Execute),
            vec!["approve".into()]
        )
    );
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
        let mut client = watching(pending());
        approve(&mut client);
        receipt(&mut client, "approve", reason, marker);
        client.take_outputs();
        assert_eq!(card(&client), expected);

        hear(&mut client, snapshot(pending()));
        assert_eq!(card(&client), expected, "a stale marker reopened the card");
    }
}

#[test]
fn a_later_message_never_overtakes_a_stuck_one() {
    let mut client = watching(running());
    type_in(&mut client, "a", "one");
    type_in(&mut client, "b", "two");
    assert_eq!(sent(&mut client), ["a"]);

    client.disconnected();
    client.connected();
    assert_eq!(sent(&mut client), ["from 10", "a"]);
    receipt(&mut client, "a", None, None);
    assert_eq!(sent(&mut client), ["b"]);
}

#[test]
fn an_echo_keeps_its_row_whether_the_receipt_or_the_event_comes_first() {
    for is_receipt_first in [true, false] {
        let mut client = watching(SessionState::default());
        type_in(&mut client, "a", "one");
        let key = client.screen().rows[0].key.clone();
        for is_receipt in [is_receipt_first, !is_receipt_first] {
            match is_receipt {
                true => receipt(&mut client, "a", None, None),
                false => event(
                    &mut client,
                    11,
                    Some(Kind::ItemClaimed(InboxItem {
                        id: "a".into(),
                        ..Default::default()
                    })),
                ),
            }
            client.take_outputs();
            assert_eq!(
                client
                    .screen()
                    .rows
                    .iter()
                    .map(|row| &row.key)
                    .collect::<Vec<_>>(),
                [&key]
            );
        }
        assert!(
            matches!(&client.screen().rows[0].body, Body::Message(message) if message.delivery == Delivery::WithModel)
        );
    }
}

#[test]
fn a_gap_in_events_or_deltas_asks_again_and_a_repeat_is_ignored() {
    let mut client = watching(running());
    for (offset, text) in [(0, "He"), (0, "He"), (1, "ello"), (9, "!")] {
        hear(
            &mut client,
            Answer::Delta(Delta {
                step: 9,
                offset,
                text: text.into(),
                ..Default::default()
            }),
        );
    }
    assert_eq!(
        (client.partial().unwrap().text.clone(), sent(&mut client)),
        ("Hello".into(), vec!["from 10".into()])
    );

    [11, 11, 13]
        .into_iter()
        .for_each(|sequence| event(&mut client, sequence, None));
    assert_eq!(
        client
            .screen()
            .rows
            .iter()
            .filter(|row| row.body == Body::Unknown)
            .count(),
        1
    );
    assert_eq!(sent(&mut client), ["from 11"]);
}

#[test]
fn only_the_first_message_names_the_plan_on_screen() {
    let mut client = watching(pending());
    let answers =
        ["a", "b"].map(
            |id| match type_in(&mut client, id, "ok").command.unwrap().action {
                Some(Action::Send(message)) => message.answers,
                other => panic!("{other:?}"),
            },
        );
    assert_eq!(
        answers,
        [Some(send_message::Answers::PlanId("p".into())), None]
    );
}

#[test]
fn the_keys_follow_the_sessions_state() {
    let mut client = watching(running());
    let send = |text: &str| SendMessage {
        text: text.into(),
        ..Default::default()
    };
    let press = |client: &Client, text, has_modifier, is_swapped| {
        compose(
            text,
            Vec::new(),
            Gesture::of_enter(has_modifier, is_swapped),
            &client.screen(),
        )
        .map_err(|refusal| refusal.reason())
    };
    let steer = Ok(Action::Send(SendMessage {
        steer: true,
        run: 5,
        ..send("x")
    }));

    assert_eq!(
        press(&client, "x", false, false),
        Ok(Action::Send(send("x")))
    );
    assert_eq!(
        (
            press(&client, "x", true, false),
            press(&client, "x", false, true)
        ),
        (steer.clone(), steer)
    );
    assert_eq!(
        press(&watching(SessionState::default()), "x", true, false),
        Ok(Action::Send(send("x")))
    );
    assert_eq!(
        press(&client, "/Plan ", false, false),
        Ok(Action::SetPlanMode(SetPlanMode { enabled: true }))
    );
    assert_eq!(
        press(&client, "/plan x", false, false),
        Ok(Action::Send(SendMessage {
            plan_mode: true,
            ..send("x")
        }))
    );
    assert_eq!(press(&client, " ", true, false), Err(Reason::EmptyMessage));

    ["a", "b"]
        .iter()
        .for_each(|id| drop(type_in(&mut client, id, id)));
    assert_eq!(
        press(&client, "", true, false),
        Ok(Action::Steer(SteerItems {
            item_ids: vec!["a".into(), "b".into()],
            run: 5
        }))
    );
}

#[test]
fn a_moved_row_shows_in_its_new_place_at_once() {
    let mut client = watching(running());
    ["a", "b", "c"]
        .iter()
        .for_each(|id| drop(type_in(&mut client, id, id)));
    assert_eq!(
        (
            move_row("a", -1, &client.screen()),
            move_row("c", 1, &client.screen())
        ),
        (None, None)
    );

    for (id, row, by) in [("down", "a", 1), ("up", "c", -1)] {
        let action = move_row(row, by, &client.screen()).unwrap();
        submit(&mut client, id, action);
    }
    assert_eq!(
        client
            .screen()
            .queue
            .iter()
            .map(|row| &*row.text)
            .collect::<Vec<_>>(),
        ["b", "c", "a"]
    );
}

#[test]
fn a_session_that_was_opened_before_it_existed_is_asked_for_again() {
    let mut client = Client::default();
    client.connected();
    client.open("s");
    client.take_outputs();
    submit(
        &mut client,
        "make",
        Action::Create(CreateSession::default()),
    );
    hear(
        &mut client,
        Answer::Unavailable(Unavailable {
            session_id: "s".into(),
            refusal: Some(Refusal::default()),
        }),
    );
    receipt(&mut client, "make", None, None);

    let subscribe = Request::Subscribe(Subscribe {
        session_id: "s".into(),
        cursor: None,
    });
    assert!(client.take_outputs().contains(&Output::Send(ClientMessage {
        body: Some(subscribe)
    })));
}

fn info(revision: u32) -> Answer {
    Answer::Info(HostInfo {
        revision,
        ..Default::default()
    })
}

fn requests(client: &mut Client) -> Vec<Request> {
    let body = |output| {
        if let Output::Send(message) = output {
            message.body
        } else {
            None
        }
    };
    client.take_outputs().into_iter().filter_map(body).collect()
}

#[test]
fn a_greeting_is_the_subscription_unless_the_host_is_too_old_to_read_it() {
    for (revision, is_asked_again) in [(REVISION, false), (3, true)] {
        let mut client = Client::default();
        client.open("s");
        let greeting = client.greet().unwrap();
        client.connected();
        assert_eq!(requests(&mut client), []);

        hear(&mut client, info(revision));
        assert_eq!(
            requests(&mut client),
            Vec::from_iter(is_asked_again.then_some(Request::Subscribe(greeting)))
        );
    }
}

#[test]
fn a_session_that_is_opened_during_the_handshake_is_asked_for() {
    let mut client = Client::default();
    client.open("s");
    client.greet();
    client.open("other");
    client.connected();
    let expected = Subscribe {
        session_id: "other".into(),
        cursor: None,
    };
    assert_eq!(requests(&mut client), [Request::Subscribe(expected)]);
}

#[test]
fn old_rows_are_let_go_only_while_the_user_is_at_the_end() {
    for (is_following, rows) in [(true, 100..=200), (false, 500..=500)] {
        let mut client = watching(SessionState::default());
        client.is_following = is_following;
        for sequence in 11..511 {
            let item = InboxItem {
                id: sequence.to_string(),
                text: "Hello".into(),
                ..Default::default()
            };
            event(&mut client, sequence, Some(Kind::ItemClaimed(item)));
        }
        let screen = client.screen();
        assert!(rows.contains(&screen.rows.len()), "{}", screen.rows.len());
        assert!(screen.older_than.is_some() && screen.rows.last().unwrap().key.contains("510"));
    }
}

#[test]
fn a_run_of_reads_counts_as_the_one_row_that_it_shows_and_a_run_of_commands_is_let_go() {
    for (kind, oldest) in [(ToolKind::Read, 11..=11), (ToolKind::Shell, 300..=420)] {
        let mut client = watching(SessionState::default());
        client.is_following = true;
        for sequence in 11..511 {
            let call = Some(ToolCall {
                key: sequence.to_string(),
                kind: kind.into(),
                ..Default::default()
            });
            let finished = ToolFinished {
                call,
                outcome: ToolOutcome::Succeeded.into(),
                ..Default::default()
            };
            event(&mut client, sequence, Some(Kind::ToolFinished(finished)));
        }
        assert!(
            oldest.contains(&client.screen().older_than.unwrap()),
            "{kind:?}"
        );
    }
}

#[test]
fn a_new_attempt_changes_the_streaming_row() {
    let mut client = watching(running());
    let mut row_of = |attempt| {
        let delta = Delta {
            step: 9,
            attempt,
            text: "Text".into(),
            ..Default::default()
        };
        assert!(client.receive(HostMessage {
            body: Some(Answer::Delta(delta))
        }));
        client.screen().rows.pop().unwrap()
    };
    assert_ne!(row_of(0), row_of(1));
}
