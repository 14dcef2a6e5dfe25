//! The events of one decision in the making. Each is applied to a copy of the state as it is emitted, so the next
//! rule sees its effect, and a refusal simply drops the lot.

use protocol::event::Kind;
use protocol::{Detail, Event, Noticed, SessionState};

use crate::state::State;

pub(crate) struct Change {
    state: State,
    now: i64,
    events: Vec<Event>,
}

impl Change {
    pub fn new(state: &State, now: i64) -> Self {
        Self { state: state.clone(), now, events: Vec::new() }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn shared(&self) -> &SessionState {
        &self.state.shared
    }

    /// The sequence number that the next event will get.
    pub fn next_sequence(&self) -> u64 {
        self.state.shared.sequence + 1
    }

    pub fn emit(&mut self, kind: Kind) {
        self.emit_with(kind, None);
    }

    pub fn emit_with(&mut self, kind: Kind, detail: Option<Detail>) {
        let event = Event { sequence: self.next_sequence(), at: self.now, detail, kind: Some(kind) };
        self.state.apply(&event);
        self.events.push(event);
    }

    /// Tells the model something that the user never sees.
    pub fn notice(&mut self, text: impl Into<String>) {
        self.emit(Kind::Noticed(Noticed { text: text.into() }));
    }

    pub fn into_events(self) -> Vec<Event> {
        self.events
    }
}
