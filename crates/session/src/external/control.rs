//! What the host should be telling an outside agent right now.

use std::ops::Range;

use protocol::{Effort, Permissions};

use crate::state::{CallStage, OpenCall, ScanOptions, State};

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
    /// How to scan the workspace while the agent works, or `None` if there are no checkpoints.
    pub scan_options: Option<ScanOptions>,
    calls: Vec<CallStatus>,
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

/// A call that has no result yet.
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
            calls: state.main.calls.iter().map(CallStatus::of).collect(),
        }
    }

    /// Returns the answer for a call whose request the rules have seen. A call that already has its
    /// result was refused.
    pub fn permission(&self, id: &str) -> PermissionStatus {
        self.call(id)
            .map_or(PermissionStatus::Refused, |call| call.permission)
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
