//! What a session's events add up to. Nothing here decides: it only records what events say.
//!
//! Clients fold the same events into a [`SessionState`]. This adds the bookkeeping that only the
//! rules need, with a part for each concern.

mod agent;
mod cards;
mod checkpoints;
mod commands;
mod fold;
mod guard;
mod listing;
mod notes;
mod outside;
mod plans;
mod run;
mod saved;
mod seen_files;

use std::collections::{BTreeMap, HashMap};

use policy::{FileSet, Grants, Role};
use protocol::{
    Amendments, Contract, Fence, GatewayMarker, LandingStage, Offer, Plan, Reason, Refusal,
    RehearsalOutcome, SandboxKind, SessionState, ToolKind, Uses, shorten,
};
use serde::{Deserialize, Serialize};

pub(crate) use self::agent::{Agent, CallStage, OpenCall};
pub(crate) use self::cards::{AskKind, Cards};
pub use self::checkpoints::{CheckpointJob, ScanOptions};
pub(crate) use self::commands::SandboxedCommand;
pub(crate) use self::fold::finished_call;
pub(crate) use self::guard::GuardVerdict;
pub(crate) use self::outside::HostedResult;
pub(crate) use self::plans::PlanNews;
pub(crate) use self::run::{EMPTY_REPLY_REMINDER, OPEN_STEPS_REMINDER, TEXT_CALL_REMINDER};

use self::checkpoints::Checkpoints;
use self::listing::Listing;
use self::outside::OutsideConversation;
use self::plans::Plans;

/// A session's state.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct State {
    /// The session's own agent.
    pub(crate) main: Agent,
    /// The subagents whose `Agent` call has no result yet, by that call's key.
    pub(crate) subagents: BTreeMap<String, Agent>,
    /// The commands and jobs that are running in the sandbox, by their keys.
    pub(crate) commands: BTreeMap<String, SandboxedCommand>,
    pub(crate) plans: Plans,
    pub(crate) cards: Cards,
    pub(crate) checkpoints: Checkpoints,
    pub(crate) outside: OutsideConversation,
    pub(crate) listing: Listing,
}

impl State {
    /// Returns the part of the state that clients see too.
    pub fn shared(&self) -> &SessionState {
        &self.main.shared
    }

    /// Gives up all but that part.
    pub fn into_shared(self) -> SessionState {
        self.main.shared
    }

    /// Says whether the session has been created.
    pub fn exists(&self) -> bool {
        self.shared().sequence > 0
    }

    /// Makes the refusal for a session that does not exist.
    pub fn missing(session_id: &str) -> Refusal {
        let id = shorten(session_id, 128);
        Refusal::new(
            Reason::NoSuchSession,
            format!("There is no session \"{id}\" on this host."),
        )
    }

    /// Says whether the session has work that would end with the host's process. A run that only
    /// waits for the user has none.
    pub fn is_active(&self) -> bool {
        self.has_work()
            || self.plan_in_rehearsal().is_some()
            || self.shared().wanted_branch().is_some()
    }

    /// Says whether the session has any such work but a rehearsal, for which nothing waits.
    pub(crate) fn has_work(&self) -> bool {
        self.shared().pause.is_some_and(|pause| pause.is_scheduled)
            || !self.checkpoints.due.is_empty()
            || self.shared().running_landing().is_some()
            || self.has_jobs()
            || self.shared().running_set_up().is_some()
            || self.agents().any(|(_, agent)| self.is_working(agent))
    }

    /// Returns the id of the newest model request of the session's own agent.
    pub fn newest_request(&self) -> u64 {
        self.main.request
    }

    /// Returns the slash commands of the session's outside agent.
    pub fn agent_commands(&self) -> &[Offer] {
        &self.outside.commands
    }

    /// Returns the ids of the running jobs, the subagents' included.
    pub fn job_ids(&self) -> impl Iterator<Item = &str> {
        self.agents()
            .flat_map(|(_, agent)| &agent.shared.jobs)
            .map(|job| job.id.as_str())
    }

    /// Returns what the policy needs to know to decide on the call with this key.
    /// `workspace_grants` is what is always allowed in the session's workspace.
    pub fn policy_context(
        &self,
        key: &str,
        sandbox: SandboxKind,
        workspace_grants: Vec<protocol::Grant>,
    ) -> policy::Context {
        let (subagent, agent) = self.caller(key).unwrap_or((None, &self.main));
        let open = agent.open_call(key);
        policy::Context {
            role: Role {
                planning: self.in_plan_mode_for(agent),
                is_subagent: subagent.is_some(),
                has_plan: self.plan_with_access().is_some(),
                sandbox,
            },
            permissions: self.shared().permissions(),
            grants: Grants {
                for_call: open.and_then(|open| open.approved.clone()),
                for_plan: self.plan_grants(),
                for_session: self.cards.session_grants.clone(),
                for_workspace: workspace_grants,
            },
            fence: self.fence(),
            access: open.map(|open| open.call.access()).unwrap_or_default(),
            listed: self
                .plan_with_access()
                .and_then(|contract| contract.uses.clone())
                .unwrap_or_default(),
            connections: policy::ConnectionCards::default(),
            is_agent_confined: self.shared().abilities().is_confined,
        }
    }

    /// Returns the version of each file that the agent which made this call has seen whole.
    pub fn seen_by_caller(&self, key: &str) -> HashMap<String, u64> {
        self.caller(key)
            .map(|(_, agent)| agent.seen_files.whole_files())
            .unwrap_or_default()
    }

    /// Returns the files that may be changed unasked. `None` means all of them.
    pub fn fence(&self) -> Option<FileSet> {
        if self.contract_in_force()?.amendments() != Amendments::Ask {
            return None;
        }
        self.planned_files().map(FileSet::new)
    }

    /// Returns the contract whose report could go out of date unseen, while the session rests.
    pub fn reported_contract(&self) -> Option<&Contract> {
        if self.shared().run != 0 || !self.checkpoints.due.is_empty() {
            return None;
        }
        // A merge brings the base's files in, and runs the checks on them itself.
        let is_merged = self.shared().landing_stage() == LandingStage::Merged;
        if is_merged || self.shared().running_landing().is_some() {
            return None;
        }
        let contract = self.shared().contract.as_ref();
        contract.filter(|contract| !contract.reported.is_empty())
    }

    /// Returns the approved plan that the newest run is held to, if any.
    pub(crate) fn contract_in_force(&self) -> Option<&Contract> {
        if !self.main.run.is_working() {
            return None;
        }
        let contract = self.shared().contract.as_ref();
        contract.filter(|contract| contract.is_in_force)
    }

    /// Returns the approved plan that can hold grants now. Its jobs go on between runs, so unlike
    /// [`Self::contract_in_force`] this does not depend on what the last run was for.
    pub(crate) fn plan_with_access(&self) -> Option<&Contract> {
        let contract = self.shared().contract.as_ref();
        contract.filter(|contract| contract.is_in_force && !self.is_planning_now())
    }

    /// Returns what the approved plan may use now with no card.
    pub(crate) fn plan_grants(&self) -> Uses {
        self.plan_with_access()
            .and_then(|contract| contract.current_grants.clone())
            .unwrap_or_default()
    }

    /// Says whether plan mode is on, or a run that began in it has yet to end.
    pub(crate) fn is_planning_now(&self) -> bool {
        self.shared().plan_mode || (self.main.is_in_run() && self.main.run.is_planning())
    }

    /// Returns the open plan, if one of its checks has yet to be tried.
    pub(crate) fn plan_in_rehearsal(&self) -> Option<&Plan> {
        let plan = self.shared().plan.as_ref()?;
        let mut rehearsals = plan.rehearsals.iter();
        let is_pending = rehearsals.any(|entry| entry.outcome() == RehearsalOutcome::Pending);
        (is_pending && !plan.status().is_settled()).then_some(plan)
    }

    /// Returns the files of the plan that is in force, if it lists any.
    pub(crate) fn planned_files(&self) -> Option<&Fence> {
        let fence = self.contract_in_force()?.fence.as_ref();
        fence.filter(|fence| !fence.patterns.is_empty())
    }

    /// Returns the marker of a plan. An empty id means the newest plan.
    pub(crate) fn plan_marker(&self, plan_id: &str) -> Option<GatewayMarker> {
        if plan_id.is_empty() {
            return self.shared().plan.as_ref()?.marker.clone();
        }
        self.plans.marker(plan_id)
    }

    /// A run that began in plan mode stays in it, and turning plan mode on holds at once.
    pub(crate) fn in_plan_mode(&self) -> bool {
        self.main.run.is_planning() || self.shared().plan_mode
    }

    /// Says whether an outside agent is in plan mode with nothing to keep it from writing.
    pub(crate) fn is_planning_unconfined(&self) -> bool {
        let abilities = self.shared().abilities();
        abilities.runs_tools && !abilities.is_confined && self.in_plan_mode()
    }

    /// A subagent that began in plan mode stays in it too.
    pub(crate) fn in_plan_mode_for(&self, agent: &Agent) -> bool {
        agent.run.is_planning() || self.in_plan_mode()
    }

    /// Returns the session's own agent, and then each subagent with its key.
    pub(crate) fn agents(&self) -> impl Iterator<Item = (Option<&str>, &Agent)> {
        let subagents = self
            .subagents
            .iter()
            .map(|(key, agent)| (Some(key.as_str()), agent));
        std::iter::once((None, &self.main)).chain(subagents)
    }

    /// Returns the folder that an agent works in: its own worktree, or else the workspace.
    pub(crate) fn folder_of<'a>(&'a self, agent: &'a Agent) -> &'a str {
        if agent.shared.workspace.is_empty() {
            &self.shared().workspace
        } else {
            &agent.shared.workspace
        }
    }

    pub(crate) fn has_jobs(&self) -> bool {
        self.job_ids().next().is_some()
    }

    /// Returns the call with this key, whichever agent made it, if it has no result yet.
    pub(crate) fn open_call(&self, key: &str) -> Option<&OpenCall> {
        self.agents().find_map(|(_, agent)| agent.open_call(key))
    }

    /// Returns the open calls that an outside agent and its subagents run themselves.
    pub(crate) fn agents_own_calls(&self) -> impl Iterator<Item = &OpenCall> {
        self.agents()
            .flat_map(|(_, agent)| agent.open_calls().filter(|open| agent.runs_itself(open)))
    }

    /// Says whether the host is doing something for this very agent.
    pub(crate) fn is_working(&self, agent: &Agent) -> bool {
        agent.awaits_model() || agent.calls.iter().any(|open| self.is_running(open))
    }

    /// Says whether the host is working on a call. While a subagent runs, its call only waits.
    pub(crate) fn is_running(&self, open: &OpenCall) -> bool {
        let subagent = self.subagents.get(&open.call.key);
        let waits_for_subagent = open.call.kind() == ToolKind::Agent
            && subagent.is_some_and(|subagent| subagent.run.ending().is_none());
        open.stage == CallStage::Started && !waits_for_subagent
    }

    fn caller(&self, key: &str) -> Option<(Option<&str>, &Agent)> {
        self.agents()
            .find(|(_, agent)| agent.open_call(key).is_some())
    }
}
