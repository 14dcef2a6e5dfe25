//! What an outside agent knows. It keeps its own history, so the host sends it only new events.

use std::sync::Arc;

use policy::AgentConnections;
use protocol::event::Kind;
use protocol::{
    AgentInfo, Detail, Event, Offer, SessionState, TaskList, ToolCall, ToolFinished, ToolOutcome,
    Verdict,
};
use serde::{Deserialize, Serialize};

use super::OpenCall;

/// The host takes a hosted call's result at once, so only the newest few have to be kept.
const KEPT_RESULTS: usize = 32;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct OutsideConversation {
    /// The sequence number of the last event that the agent was told.
    pub heard: u64,
    /// The sequence numbers of the messages and notices that wait to be told.
    pub unheard: Vec<u64>,
    /// The newest request says nothing but that the plan is approved as it was.
    pub is_bare_approval: bool,
    /// The agent's own slash commands.
    pub commands: Vec<Offer>,
    /// The approved plan's steps, while the agent's own to-do list is shown in their place.
    pub displaced_steps: Option<TaskList>,
    pub connections: AgentConnections,
    /// The newest results of the request's hosted calls. They are of use only while the agent waits
    /// for them, so they need not outlast the host's process.
    #[serde(skip)]
    pub results: Vec<Arc<HostedResult>>,
}

/// The result of a hosted call that the agent was still waiting for.
#[derive(Debug)]
pub(crate) struct HostedResult {
    /// The id that the host made up for the call.
    pub id: String,
    pub call: ToolCall,
    pub output: String,
    pub outcome: ToolOutcome,
}

impl OutsideConversation {
    /// An agent that has begun another conversation knows nothing of the earlier one.
    pub(super) fn switch(&mut self, old: Option<&AgentInfo>, new: &AgentInfo) {
        if old.is_some_and(|old| old.conversation != new.conversation) {
            self.heard = 0;
            self.is_bare_approval = false;
        }
    }

    /// Keeps the plan's steps if `new` is about to take their place.
    pub(super) fn replace_tasks(&mut self, shared: &SessionState, new: &TaskList) {
        let (Some(_), Some(contract)) = (&shared.agent, &shared.contract) else {
            return;
        };
        if new.id == contract.plan_id {
            self.displaced_steps = None;
        } else if shared
            .tasks
            .as_ref()
            .is_some_and(|old| old.id == contract.plan_id)
        {
            self.displaced_steps.clone_from(&shared.tasks);
        }
    }

    /// Keeps a call's result, if the agent is waiting for it.
    pub(super) fn keep_result(
        &mut self,
        open: &OpenCall,
        finished: &ToolFinished,
        detail: Option<&Detail>,
    ) {
        let Some(detail) = detail.filter(|_| open.call.is_hosted && !open.is_deferred) else {
            return;
        };
        if self.results.len() == KEPT_RESULTS {
            self.results.remove(0);
        }
        self.results.push(Arc::new(HostedResult {
            id: open.request.id.clone(),
            call: open.call.clone(),
            output: detail.output.clone(),
            outcome: finished.outcome(),
        }));
    }

    /// Records the verdict on the card for one of the agent's own connections.
    pub(super) fn settle_connection(&mut self, domain: &str, verdict: Verdict) {
        self.connections.settled += 1;
        match verdict {
            Verdict::AllowOnce => self.connections.allowed.push(domain.to_owned()),
            Verdict::Deny => self.connections.denied.push(domain.to_owned()),
            _ => {}
        }
    }

    /// An agent that is no preset cannot work without the domains that it has asked for.
    fn forget_connections(&mut self, shared: &SessionState) {
        self.connections.denied.clear();
        self.connections.settled = 0;
        if shared.agent.as_ref().is_some_and(|agent| agent.is_preset) {
            self.connections.allowed.clear();
        }
    }

    pub(super) fn apply(&mut self, event: &Event, shared: &SessionState) {
        match &event.kind {
            Some(Kind::ItemClaimed(_) | Kind::Noticed(_)) if shared.abilities().keeps_history => {
                self.unheard.push(event.sequence);
            }
            Some(Kind::RunStarted(_) | Kind::RunEnded(_)) => self.forget_connections(shared),
            Some(Kind::StepStarted(started)) if !started.continues => self.results.clear(),
            Some(Kind::CallDeferred(deferred)) => self
                .results
                .retain(|result| result.call.key != deferred.key),
            Some(Kind::Heard(heard)) => {
                self.heard = self.heard.max(heard.through);
                self.unheard.retain(|sequence| *sequence > heard.through);
            }
            Some(Kind::Rewound(rewound)) if rewound.conversation.is_some() => self.unheard.clear(),
            Some(Kind::CommandsOffered(offered)) => self.commands.clone_from(&offered.commands),
            _ => {}
        }
    }
}
