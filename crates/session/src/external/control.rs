//! What the host should be telling an outside agent right now.

use std::ops::Range;
use std::sync::Arc;

use protocol::{Ask, Effort, Permissions};

use super::hosted;
use crate::state::{CallStage, HostedResult, OpenCall, ScanOptions, State};

/// All that the driver of an outside agent needs from the session. It is made anew after each
/// commit.
#[derive(Clone, Debug, Default)]
pub struct AgentControl {
    pub settings: AgentSettings,
    /// The agent's id for the conversation to go on with. It is empty for a new one.
    pub conversation: String,
    /// The events that the agent has yet to be told. If they start at 1, the earlier ones are
    /// retold as history.
    pub unheard: Range<u64>,
    /// The approved plan. A request to leave plan mode is granted if it is for this very text.
    pub approved: Option<String>,
    /// That approval is all that is unheard, so granting a request that still waits says
    /// everything.
    pub is_bare_approval: bool,
    /// How to scan the workspace while the agent works, or `None` if it need not or cannot be.
    pub scan_options: Option<ScanOptions>,
    calls: Vec<CallStatus>,
    hosted_calls: Vec<HostedCall>,
    hosted_results: Vec<Arc<HostedResult>>,
}

/// How far a call to one of the host's tools has come.
#[derive(Clone, Debug, PartialEq)]
pub enum HostedStatus {
    Running,
    /// The call, or a connection that its command makes, has a card open.
    WaitsForUser,
    Finished {
        output: String,
        is_error: bool,
    },
    /// There is no such call, or its result has gone to the agent as a notice.
    Unknown,
}

/// A hosted call that has no result yet.
#[derive(Clone, Debug)]
struct HostedCall {
    /// The id that the host made up for it.
    id: String,
    has_card: bool,
}

impl HostedCall {
    fn of(open: &OpenCall, asks: &[Ask]) -> Self {
        let mut connections = asks.iter().filter_map(Ask::connection);
        Self {
            id: open.request.id.clone(),
            has_card: open.stage == CallStage::Asking
                || connections.any(|held| held.key == open.call.key),
        }
    }
}

/// What the agent is to be set to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AgentSettings {
    pub planning: bool,
    pub permissions: Permissions,
    /// An empty model leaves the choice to the agent.
    pub model: String,
    pub effort: Effort,
}

/// The answer to the agent's request for permission.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PermissionStatus {
    Awaited,
    Given,
    Refused,
}

/// One of the agent's own calls that has no result yet.
#[derive(Clone, Debug)]
struct CallStatus {
    /// The agent's own id for it.
    id: String,
    key: String,
    permission: PermissionStatus,
}

impl CallStatus {
    fn of(open: &OpenCall) -> Self {
        Self {
            id: open.request.id.clone(),
            key: open.call.key.clone(),
            permission: match open.stage {
                CallStage::Started => PermissionStatus::Given,
                CallStage::Due | CallStage::Asking => PermissionStatus::Awaited,
            },
        }
    }
}

impl AgentControl {
    pub fn of(state: &State) -> Self {
        let shared = state.shared();
        let planning = state.in_plan_mode();
        let models = shared.models.clone().unwrap_or_default();
        let conversation = shared
            .agent
            .as_ref()
            .map(|agent| agent.conversation.clone());
        let hosted_calls = state.main.open_calls().filter(|open| open.call.is_hosted);
        let heard = state.outside.heard;
        let last_unheard = state.outside.unheard.last().copied().unwrap_or(heard);

        Self {
            settings: AgentSettings {
                planning,
                permissions: shared.permissions(),
                model: models.in_use(planning).to_owned(),
                effort: models.effort(),
            },
            conversation: conversation.unwrap_or_default(),
            unheard: heard + 1..last_unheard + 1,
            approved: approved_plan(state).map(str::to_owned),
            is_bare_approval: state.outside.is_bare_approval,
            scan_options: state.outside_scan_options(),
            calls: state.agents_own_calls().map(CallStatus::of).collect(),
            hosted_calls: hosted_calls
                .map(|open| HostedCall::of(open, &shared.asks))
                .collect(),
            hosted_results: state.outside.results.clone(),
        }
    }

    /// Returns the answer for a call whose request the rules have seen. A call that already has its
    /// result was refused.
    pub fn permission(&self, id: &str) -> PermissionStatus {
        self.call(id)
            .map_or(PermissionStatus::Refused, |call| call.permission)
    }

    /// Says how far the hosted call with this id has come.
    pub fn hosted(&self, id: &str) -> HostedStatus {
        if let Some(result) = self.hosted_results.iter().find(|result| result.id == id) {
            return HostedStatus::Finished {
                output: result.output.clone(),
                is_error: hosted::is_error(result.outcome),
            };
        }
        match self.hosted_calls.iter().find(|call| call.id == id) {
            Some(call) if call.has_card => HostedStatus::WaitsForUser,
            Some(_) => HostedStatus::Running,
            None => HostedStatus::Unknown,
        }
    }

    /// Returns our key for an open call.
    pub fn key(&self, id: &str) -> Option<&str> {
        self.call(id).map(|call| call.key.as_str())
    }

    fn call(&self, id: &str) -> Option<&CallStatus> {
        self.calls.iter().find(|call| call.id == id)
    }
}

/// Returns the text of the plan that the agent may carry out now, if there is one.
pub(super) fn approved_plan(state: &State) -> Option<&str> {
    if state.contract_in_force().is_none() || state.in_plan_mode() {
        return None;
    }
    let approved = state.plans.approved.as_ref()?;
    Some(approved.plan.markdown.trim())
}
