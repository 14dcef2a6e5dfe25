//! Plays the host and the user, for a session whose id is "s".

use countersign_client::composer::{Gesture, compose};
use countersign_client::{Client, Output};
use protocol::client_message::Body as Request;
use protocol::command::Action;
use protocol::event::Kind;
use protocol::host_message::Body as Answer;
use protocol::{
    Command, Event, GatewayMarker, HostMessage, OutboxEntry, Plan, PlanStatus, Reason, Receipt,
    Refusal, SessionState, Snapshot, Update,
};

/// Returns a marker for the plan "p".
pub fn marker(status: PlanStatus) -> Option<GatewayMarker> {
    Some(GatewayMarker::new("p", status))
}

pub fn with_pending_plan() -> SessionState {
    let plan = Plan {
        marker: marker(PlanStatus::Pending),
        ..Default::default()
    };
    SessionState {
        plan: Some(plan),
        ..Default::default()
    }
}

/// Returns the state during run 5, which waits for the reply to request 9.
pub fn running() -> SessionState {
    SessionState {
        run: 5,
        step: 9,
        ..Default::default()
    }
}

/// Returns a snapshot whose last event is 10.
pub fn snapshot(state: SessionState) -> Answer {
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

/// Returns a client that has subscribed to a session in this state.
pub fn watching(state: SessionState) -> Client {
    let mut client = Client::default();
    client.open("s");
    client.connected();
    client.take_outputs();
    receive(&mut client, snapshot(state));
    client
}

/// Returns whether the screen may have changed.
pub fn receive(client: &mut Client, answer: Answer) -> bool {
    client.receive(HostMessage { body: Some(answer) })
}

pub fn receive_event(client: &mut Client, sequence: u64, kind: Option<Kind>) {
    let event = Event {
        sequence,
        kind,
        ..Default::default()
    };
    let update = Update {
        session_id: "s".into(),
        events: vec![event],
        partial: None,
    };
    receive(client, Answer::Update(update));
}

/// Answers a command, whose events end at 11.
pub fn receive_receipt(
    client: &mut Client,
    id: &str,
    reason: Option<Reason>,
    marker: Option<GatewayMarker>,
) {
    let receipt = Receipt {
        command_id: id.into(),
        session_id: "s".into(),
        refusal: reason.map(|reason| Refusal::new(reason, "no")),
        sequence: 11,
        marker,
    };
    receive(client, Answer::Receipt(receipt));
}

/// Submits a command and stores it.
pub fn submit(client: &mut Client, id: &str, action: Action) -> OutboxEntry {
    let command = Command {
        id: id.into(),
        session_id: "s".into(),
        action: Some(action),
    };
    let entry = client.submit(command, 0);
    client.saved(id);
    entry
}

/// Types a message and presses Enter.
pub fn type_in(client: &mut Client, id: &str, text: &str) -> OutboxEntry {
    let action = compose(text, Vec::new(), Gesture::Queue, &client.screen()).unwrap();
    submit(client, id, action)
}

/// Takes what the client wants to send.
pub fn requests(client: &mut Client) -> Vec<Request> {
    let mut requests = Vec::new();
    for output in client.take_outputs() {
        if let Output::Send(message) = output {
            requests.extend(message.body);
        }
    }
    requests
}

/// Takes what the client wants to send: a command as its id, and a subscription as "from CURSOR".
pub fn sent(client: &mut Client) -> Vec<String> {
    let mut sent = Vec::new();
    for request in requests(client) {
        match request {
            Request::Command(command) => sent.push(command.id),
            Request::Subscribe(subscribe) => {
                sent.push(format!("from {}", subscribe.cursor.unwrap().sequence))
            }
            _ => {}
        }
    }
    sent
}
