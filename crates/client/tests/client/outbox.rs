//! Checks the order in which commands are sent, and how they show meanwhile.

use countersign_client::{Body, Client, Delivery};
use protocol::event::Kind;
use protocol::{InboxItem, SessionState};

use crate::host::{receive_event, receive_receipt, running, sent, type_in, watching};

#[test]
fn a_later_message_never_overtakes_a_stuck_one() {
    let mut client = watching(running());
    type_in(&mut client, "a", "one");
    type_in(&mut client, "b", "two");
    assert_eq!(sent(&mut client), ["a"]);

    client.disconnected();
    client.connected();
    assert_eq!(sent(&mut client), ["from 10", "a"]);

    receive_receipt(&mut client, "a", None, None);
    assert_eq!(sent(&mut client), ["b"]);
}

fn receipt_comes(client: &mut Client) {
    receive_receipt(client, "a", None, None);
}

fn event_comes(client: &mut Client) {
    let item = InboxItem {
        id: "a".into(),
        ..Default::default()
    };
    receive_event(client, 11, Some(Kind::ItemClaimed(item)));
}

fn assert_echo_keeps_its_row(arrivals: [fn(&mut Client); 2]) {
    let mut client = watching(SessionState::default());
    type_in(&mut client, "a", "one");
    let key = client.screen().rows[0].key.clone();

    for arrive in arrivals {
        arrive(&mut client);
        client.take_outputs();

        let rows = client.screen().rows;
        assert_eq!(rows.len(), 1);
        assert_eq!(rows[0].key, key);
    }

    let Body::Message(message) = &client.screen().rows[0].body else {
        panic!("no message")
    };
    assert_eq!(message.delivery, Delivery::WithModel);
}

#[test]
fn an_echo_keeps_its_row_when_the_receipt_comes_before_the_event() {
    assert_echo_keeps_its_row([receipt_comes, event_comes]);
}

#[test]
fn an_echo_keeps_its_row_when_the_event_comes_before_the_receipt() {
    assert_echo_keeps_its_row([event_comes, receipt_comes]);
}
