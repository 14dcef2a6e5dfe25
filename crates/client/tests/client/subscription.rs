//! Checks when a client subscribes, and subscribes again.

use countersign_client::{Body, Client};
use protocol::client_message::Body as Request;
use protocol::command::Action;
use protocol::host_message::Body as Answer;
use protocol::{CreateSession, Delta, HostInfo, REVISION, Refusal, Subscribe, Unavailable};

use crate::host::{
    receive, receive_event, receive_receipt, requests, running, sent, submit, watching,
};

fn subscribe_without_cursor(session_id: &str) -> Request {
    Request::Subscribe(Subscribe {
        session_id: session_id.into(),
        cursor: None,
    })
}

#[test]
fn a_gap_in_events_or_deltas_asks_again_and_a_repeat_is_ignored() {
    let mut client = watching(running());

    for (offset, text) in [(0, "He"), (0, "He"), (1, "ello"), (9, "!")] {
        let delta = Delta {
            step: 9,
            offset,
            text: text.into(),
            ..Default::default()
        };
        receive(&mut client, Answer::Delta(delta));
    }
    assert_eq!(client.partial().unwrap().text, "Hello");
    assert_eq!(sent(&mut client), ["from 10"]);

    for sequence in [11, 11, 13] {
        receive_event(&mut client, sequence, None);
    }
    let rows = client.screen().rows;
    let placeholders = rows.iter().filter(|row| row.body == Body::Unknown);
    assert_eq!(placeholders.count(), 1);
    assert_eq!(sent(&mut client), ["from 11"]);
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

    let unavailable = Unavailable {
        session_id: "s".into(),
        refusal: Some(Refusal::default()),
    };
    receive(&mut client, Answer::Unavailable(unavailable));
    receive_receipt(&mut client, "make", None, None);

    assert!(requests(&mut client).contains(&subscribe_without_cursor("s")));
}

#[test]
fn an_initial_subscription_is_not_sent_again_after_the_handshake() {
    let mut client = Client::default();
    client.open("s");
    assert_eq!(client.take_initial_subscription().unwrap().session_id, "s");

    client.connected();
    assert_eq!(requests(&mut client), []);

    let info = HostInfo {
        revision: REVISION,
        ..Default::default()
    };
    receive(&mut client, Answer::Info(info));
    assert_eq!(requests(&mut client), []);
}

#[test]
fn a_session_that_is_opened_during_the_handshake_is_asked_for() {
    let mut client = Client::default();
    client.open("s");
    client.take_initial_subscription();
    client.open("other");
    client.connected();

    assert_eq!(requests(&mut client), [subscribe_without_cursor("other")]);
}
