//! The events of one decision in the making. Each is applied to a copy of the state as it is emitted, so the next
//! rule sees its effect, and a refusal simply drops the lot.
//!
//! A subagent follows the same rules as the session's own agent: they only have to be pointed at it.

use protocol::event::Kind;
use protocol::{Delegated, Detail, Event, GatewayMarker, Noticed, PlanStatus, SessionState};

use crate::input::Facts;
use crate::state::State;

pub(crate) struct Change {
    pub facts: Facts,
    session: State,
    /// The key of the subagent that the rules are pointed at.
    subagent: Option<String>,
    events: Vec<Event>,
}

impl Change {
    pub fn new(state: &State, facts: Facts) -> Self {
        Self {
            facts,
            session: state.clone(),
            subagent: None,
            events: Vec::new(),
        }
    }

    /// Plan mode, permissions and cards belong to the whole session.
    pub fn session(&self) -> &State {
        &self.session
    }

    /// Of the agent that the rules are pointed at.
    pub fn state(&self) -> &State {
        self.subagent
            .as_ref()
            .and_then(|key| self.session.subagents.get(key))
            .unwrap_or(&self.session)
    }

    pub fn shared(&self) -> &SessionState {
        &self.state().shared
    }

    pub fn subagent(&self) -> Option<&str> {
        self.subagent.as_deref()
    }

    /// Points the rules at a subagent, or with `None` at the session's own agent.
    pub fn acting_for<T>(
        &mut self,
        subagent: Option<String>,
        rule: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = std::mem::replace(&mut self.subagent, subagent);
        let result = rule(self);
        self.subagent = outer;
        result
    }

    /// Points the rules at whichever agent is meant. An outcome that is meant for none is dropped.
    pub fn acting_for_owner(
        &mut self,
        is_owner: impl Fn(&State) -> bool,
        rule: impl FnOnce(&mut Self),
    ) {
        let owner = self
            .session
            .agents()
            .find(|(_, agent)| is_owner(agent))
            .map(|(key, _)| key.map(str::to_owned));
        if let Some(owner) = owner {
            self.acting_for(owner, rule);
        }
    }

    /// The sequence number that the next event will get.
    pub fn next_sequence(&self) -> u64 {
        self.session.shared.sequence + 1
    }

    /// For a card that the next event opens.
    pub fn next_card_id(&self) -> String {
        format!(
            "{}-{}",
            self.session.shared.session_id,
            self.next_sequence()
        )
    }

    /// A marker that says who decided and when, if the user's command did.
    pub fn marker(
        &self,
        card_id: &str,
        status: PlanStatus,
        command_id: &str,
    ) -> Option<GatewayMarker> {
        let marker = GatewayMarker::new(card_id, status);
        let (decided_at, decided_by) = (self.facts.now, self.facts.sender.clone());
        Some(if command_id.is_empty() {
            marker
        } else {
            GatewayMarker {
                decided_at,
                decided_by,
                ..marker
            }
        })
    }

    pub fn emit(&mut self, kind: Kind) {
        self.emit_with(kind, None);
    }

    pub fn emit_with(&mut self, kind: Kind, detail: Option<Detail>) {
        let kind = match &self.subagent {
            Some(key) => Delegated::wrap(key, kind),
            None => kind,
        };
        let event = Event {
            sequence: self.next_sequence(),
            at: self.facts.now,
            detail,
            kind: Some(kind),
        };
        self.session.apply(&event);
        self.events.push(event);
    }

    /// Tells the model something that the user never sees.
    pub fn notice(&mut self, text: impl Into<String>) {
        self.emit(Kind::Noticed(Noticed { text: text.into() }));
    }

    /// Whether this decision has led to such an event so far.
    pub fn has_emitted(&self, is_meant: impl Fn(&Kind) -> bool) -> bool {
        self.events
            .iter()
            .filter_map(|event| event.kind.as_ref())
            .any(is_meant)
    }

    pub fn into_events(self) -> Vec<Event> {
        self.events
    }
}
