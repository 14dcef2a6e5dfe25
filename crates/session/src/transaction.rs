//! The events of one decision, while it is being made.
//!
//! Each event is applied to a copy of the state as it is emitted. So the next rule sees its
//! effect, and a refusal simply drops the copy.
//!
//! A subagent follows the same rules as the session's own agent. The transaction says which agent
//! the rules are acting for, and wraps a subagent's events in [`Delegated`].

use protocol::event::Kind;
use protocol::{
    Delegated, Detail, Event, GatewayMarker, Noticed, PlanStatus, RunEnded, SessionState, ToolCall,
};

use crate::input::Facts;
use crate::state::{Agent, OpenCall, State};

pub(crate) struct Transaction {
    pub facts: Facts,
    session: State,
    /// The key of the subagent that the rules are acting for, or `None` for the session's own
    /// agent.
    subagent: Option<String>,
    events: Vec<Event>,
}

impl Transaction {
    pub fn new(state: &State, facts: Facts) -> Self {
        Self {
            facts,
            session: state.clone(),
            subagent: None,
            events: Vec::new(),
        }
    }

    pub fn into_events(self) -> Vec<Event> {
        self.events
    }

    /// Returns the whole session. Plan mode, plans, permissions and cards belong to it.
    pub fn session(&self) -> &State {
        &self.session
    }

    /// Returns the agent that the rules are acting for.
    pub fn agent(&self) -> &Agent {
        self.subagent
            .as_ref()
            .and_then(|key| self.session.subagents.get(key))
            .unwrap_or(&self.session.main)
    }

    /// Returns what that agent's events add up to: its run, its inbox and its jobs.
    pub fn shared(&self) -> &SessionState {
        &self.agent().shared
    }

    /// Returns the key of the subagent that the rules are acting for, if it is one.
    pub fn subagent(&self) -> Option<&str> {
        self.subagent.as_deref()
    }

    /// Says whether plan mode holds for the agent that the rules are acting for.
    pub fn in_plan_mode(&self) -> bool {
        self.session.in_plan_mode_for(self.agent())
    }

    /// Returns what the policy needs to know to decide on one of that agent's calls.
    pub fn policy_context(&self, open: &OpenCall) -> policy::Context {
        let grants = self.facts.grants.clone();
        self.session
            .policy_context(&open.call.key, self.facts.sandbox, grants)
    }

    /// Applies a rule for a subagent, or with `None` for the session's own agent.
    pub fn acting_for(&mut self, subagent: Option<String>, rule: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.subagent, subagent);
        rule(self);
        self.subagent = outer;
    }

    /// Applies a rule for the first agent that `is_meant`. If there is none, nothing happens.
    pub fn for_agent(&mut self, is_meant: impl Fn(&Agent) -> bool, rule: impl FnOnce(&mut Self)) {
        let found = self.session.agents().find(|(_, agent)| is_meant(agent));
        if let Some(key) = found.map(|(key, _)| key.map(str::to_owned)) {
            self.acting_for(key, rule);
        }
    }

    /// Applies a rule for the agent that made this model request, if it still waits for the reply.
    pub fn for_request(&mut self, request: u64, rule: impl FnOnce(&mut Self)) {
        self.for_agent(
            |agent| agent.awaits_model() && agent.request == request,
            rule,
        );
    }

    /// Applies a rule for the agent that made this call, if the host is still working on it.
    pub fn for_running_call(&mut self, key: &str, rule: impl FnOnce(&mut Self, ToolCall)) {
        let Some(open) = self.session.open_call(key) else {
            return;
        };
        if self.session.is_running(open) {
            let call = open.call.clone();
            self.for_agent(|agent| agent.open_call(key).is_some(), |tx| rule(tx, call));
        }
    }

    /// Returns the sequence number that the next event will get.
    pub fn next_sequence(&self) -> u64 {
        self.session.shared().sequence + 1
    }

    /// Returns the id for a card that the next event opens.
    pub fn next_card_id(&self) -> String {
        format!(
            "{}-{}",
            self.session.shared().session_id,
            self.next_sequence()
        )
    }

    /// Makes a card's marker. If a user's command decided, it says who sent that and when.
    pub fn marker(&self, card_id: &str, status: PlanStatus, command_id: &str) -> GatewayMarker {
        let mut marker = GatewayMarker::new(card_id, status);
        if !command_id.is_empty() {
            marker.decided_at = self.facts.now;
            marker.decided_by.clone_from(&self.facts.sender);
        }
        marker
    }

    /// Emits an event of the agent that the rules are acting for.
    pub fn emit(&mut self, kind: Kind) {
        self.push(self.wrap(kind), None);
    }

    /// Emits an event with its bulky part, which the host stores apart.
    pub fn emit_with_detail(&mut self, kind: Kind, detail: Detail) {
        self.push(self.wrap(kind), Some(detail));
    }

    /// Emits an event of the whole session, even if the rules are acting for a subagent.
    pub fn emit_for_session(&mut self, kind: Kind) {
        self.push(kind, None);
    }

    /// Tells the model something that the user never sees.
    pub fn notice(&mut self, text: impl Into<String>) {
        self.emit(Kind::Noticed(Noticed { text: text.into() }));
    }

    /// Ends the agent's run as finished.
    pub fn end_run(&mut self) {
        self.emit(Kind::RunEnded(RunEnded::default()));
    }

    /// Says whether this decision has led to such an event so far.
    pub fn has_emitted(&self, is_meant: impl Fn(&Kind) -> bool) -> bool {
        self.events
            .iter()
            .filter_map(|event| event.kind.as_ref())
            .any(is_meant)
    }

    fn wrap(&self, kind: Kind) -> Kind {
        match &self.subagent {
            Some(key) => Delegated::wrap(key, kind),
            None => kind,
        }
    }

    fn push(&mut self, kind: Kind, detail: Option<Detail>) {
        let event = Event {
            sequence: self.next_sequence(),
            at: self.facts.now,
            detail,
            kind: Some(kind),
        };
        self.session.apply(&event);
        self.events.push(event);
    }
}
