//! An agent that runs its own tools. One request to it lasts through many calls, and the rules record what it does.

mod directions;
mod requests;
mod watching;

use protocol::event::Kind;
use protocol::{
    AgentInfo, CommandsOffered, Heard, Offer, Reply, RunOutcome, StepStarted, Task, ToolCall,
};

pub use self::directions::{AgentControl, PermissionStatus, Settings};
pub use self::requests::Request;
use crate::calls::identify;
use crate::change::Change;
use crate::checkpoint::WorkspaceScan;
use crate::inbox::context_item;
use crate::input::{CallLabel, ToolReport};
use crate::state::{OpenCall, Stage, State};

const RETOLD: &str =
    "The agent could not resume its conversation, so it was given the messages so far.";

/// One thing that the agent did, or that was seen while it worked.
#[derive(Clone, Debug)]
pub enum AgentEvent {
    /// A message is complete, and more follows.
    Said(Reply),
    /// A call has appeared, after these words. It is the reply's one call.
    Called(Reply, CallLabel),
    /// The call with this id waits for leave.
    Asked(String, Request),
    /// Its label may have become more exact.
    Finished(String, CallLabel, ToolReport),
    /// It wants to leave plan mode and carry this out.
    Planned(Reply, String),
    EnteredPlanMode,
    /// Its whole to-do list.
    Listed(Vec<Task>),
    Described(AgentInfo),
    Offered(Vec<Offer>),
    Heard(u64),
    Seen(WorkspaceScan),
    /// The request is over.
    Ended(Reply),
}

impl State {
    /// By the agent's own id.
    fn call_named(&self, id: &str) -> Option<&OpenCall> {
        self.calls.iter().find(|open| open.request.id == id)
    }
}

impl Change {
    pub(crate) fn take_deed(&mut self, deed: AgentEvent) {
        match deed {
            AgentEvent::Said(reply) => self.go_on_after(reply, Vec::new()),
            AgentEvent::Called(reply, label) => {
                self.go_on_after(reply, vec![label]);
                let call = self.state().calls.last().map(|open| open.call.clone());
                call.into_iter()
                    .for_each(|call| self.emit(Kind::ToolStarted(call)));
            }
            AgentEvent::Asked(id, request) => {
                if let Some(open) = self.state().call_named(&id).cloned() {
                    self.weigh(open.call, request);
                }
            }
            AgentEvent::Finished(id, CallLabel { kind, subject, .. }, mut report) => {
                let Some(open) = self.state().call_named(&id).cloned() else {
                    return;
                };
                report.sighting.take_if(|sighting| self.is_stale(sighting));
                self.withdraw_ask(&open.call.key);
                self.take_report(
                    ToolCall {
                        kind: kind.into(),
                        subject,
                        ..open.call
                    },
                    report,
                );
            }
            AgentEvent::Planned(reply, markdown)
                if self.state().may_carry_out() == Some(markdown.trim()) =>
            {
                self.go_on_after(reply, Vec::new())
            }
            AgentEvent::Planned(reply, markdown) => {
                // Some agents say the plan before they ask about it.
                let from_step = if reply.text().trim() == markdown.trim() {
                    self.shared().step
                } else {
                    0
                };
                self.end_request(reply);
                self.take_plan(markdown, from_step);
            }
            AgentEvent::EnteredPlanMode if !self.state().planning => self.set_plan_mode(true),
            AgentEvent::EnteredPlanMode => {}
            AgentEvent::Listed(tasks) => self.replace_tasks(tasks),
            AgentEvent::Described(agent) => self.describe_agent(agent),
            AgentEvent::Offered(commands) if commands == self.state().commands => {}
            AgentEvent::Offered(commands) => {
                self.emit(Kind::CommandsOffered(CommandsOffered { commands }))
            }
            AgentEvent::Heard(through) => self.emit(Kind::Heard(Heard { through })),
            AgentEvent::Seen(sighting) => self.take_sighting(sighting),
            AgentEvent::Ended(reply) => self.end_request(reply),
        }
    }

    /// What the rules do while the agent works. False if there is nothing.
    pub(crate) fn attend(&mut self) -> bool {
        let state = self.state();
        if let Some(open) = state.calls.iter().find(|open| open.stage == Stage::Due) {
            self.let_through(open.call.clone());
            return true;
        }
        // While a call runs, no reply is half written.
        let is_listening = self.shared().abilities().steers
            && state.calls.iter().any(|open| state.is_in_hand(open));
        if !is_listening
            || !state.chores.is_empty()
            || (!self.has_steer() && state.notes.is_empty())
        {
            return false;
        }
        self.tell_notes();
        self.claim_waiting();
        true
    }

    fn go_on_after(&mut self, reply: Reply, labels: Vec<CallLabel>) {
        let calls = identify(self.shared().step, &reply, labels);
        self.note_reply(reply, calls);
        self.emit(Kind::StepStarted(StepStarted { continues: true }));
    }

    fn end_request(&mut self, reply: Reply) {
        // Before the reply, which has to stay the last word.
        self.cancel_calls(RunOutcome::Finished, |_, _| true);
        self.note_reply(reply, Vec::new());
    }

    fn describe_agent(&mut self, agent: AgentInfo) {
        let Some(known) = self.shared().agent.clone().filter(|known| *known != agent) else {
            return;
        };
        let has_forgotten = self.state().heard != 0
            && ![agent.conversation.as_str(), ""].contains(&known.conversation.as_str());
        self.emit(Kind::AgentSet(agent));
        if has_forgotten {
            self.claim(context_item(
                self.next_card_id(),
                "Countersign",
                RETOLD.to_owned(),
            ));
        }
    }
}
