//! A session's state: what clients see, and the bookkeeping that only the rules need.

use std::collections::BTreeMap;

use protocol::event::Kind;
use protocol::{
    Approval, AskSettled, Call, Event, GatewayMarker, Grant, Offer, Plan, PlanMarked, PlanStatus,
    Reason, Refusal, Replied, RunEnded, SessionState, ToolCall, ToolKind, Uncovered,
};
use serde::{Deserialize, Serialize};

use crate::checkpoint::CheckpointJob;
use crate::guard::Guard;
use crate::progress::{Note, Progress};
use crate::sights::Sights;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct State {
    pub shared: SessionState,
    /// The newest run, active or not.
    pub(crate) last_run: u64,
    /// Whether that run plans.
    pub(crate) planning: bool,
    pub(crate) is_compacting: bool,
    pub(crate) guard: Guard,
    pub(crate) progress: Progress,
    pub(crate) notes: Vec<Note>,
    pub(crate) chores: Vec<CheckpointJob>,
    pub(crate) uncovered: Uncovered,
    /// Since the newest checkpoint, commands may have changed files unseen.
    pub(crate) is_unwatched: bool,
    /// Since the newest checkpoint, a job has been running while plan mode was on.
    pub(crate) has_job_run_in_plan_mode: bool,
    pub(crate) sights: Sights,
    /// The plan that was approved last, and the user's notes.
    pub(crate) approved: Option<(Plan, String)>,
    /// What is allowed for the rest of the session.
    pub(crate) grants: Vec<Grant>,
    /// The calls that have no result yet, in order.
    pub(crate) calls: Vec<OpenCall>,
    /// The newest reply, while nothing has followed it in the model's history.
    pub(crate) last_word: Option<Replied>,
    /// The `ExitPlanMode` call that waits for its result.
    pub(crate) plan_call: Option<ToolCall>,
    /// What happened to plans since the last model request.
    pub(crate) untold: Vec<News>,
    /// The user asked for a revision of the newest plan, and none has come yet.
    pub(crate) revising: bool,
    /// The run that last changed the task list.
    pub(crate) tasks_run: u64,
    /// How the newest run ended, if it has.
    pub(crate) ending: Option<RunEnded>,
    /// Those whose `Agent` call has no result yet, by its key.
    pub(crate) subagents: BTreeMap<String, State>,
    /// How many the newest run has started.
    pub(crate) subagents_started: usize,
    /// Of every approval and question.
    pub(crate) ask_statuses: BTreeMap<String, PlanStatus>,
    pub(crate) newest_approval: String,
    /// The event that opened `calls`.
    pub(crate) reply_sequence: u64,
    /// The step that sent the newest request.
    pub request: u64,
    /// The agent's own slash commands.
    pub commands: Vec<Offer>,
    /// If the agent keeps its history: the last event that it was told, and those that wait to be.
    pub(crate) heard: u64,
    pub(crate) unheard: Vec<u64>,
    /// The newest request says nothing but that the plan is approved as it was.
    pub(crate) is_bare_approval: bool,
    statuses: BTreeMap<String, PlanStatus>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct OpenCall {
    pub call: ToolCall,
    /// Empty when the log was replayed without details, until [`State::restore`].
    pub request: Call,
    pub stage: Stage,
    /// What the user last allowed it.
    pub approved: Option<Approval>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) enum Stage {
    Due,
    Asking,
    Started,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct News {
    pub plan: Plan,
    pub input: String,
    pub is_edited: bool,
}

impl State {
    /// A log may be replayed without details, if [`Self::restore`] follows.
    pub fn apply(&mut self, event: &Event) {
        match &event.kind {
            Some(Kind::AskSettled(settled)) => self.settle(settled),
            Some(Kind::AgentSet(new))
                if self
                    .shared
                    .agent
                    .iter()
                    .any(|old| old.conversation != new.conversation) =>
            {
                (self.heard, self.is_bare_approval) = (0, false);
            }
            _ => {}
        }
        self.shared.apply(event);
        self.track(event);
        self.sights.apply(event);
        if let Some((key, event)) = event.of_subagent() {
            self.subagents_started += usize::from(!self.subagents.contains_key(key));
            return self
                .subagents
                .entry(key.to_owned())
                .or_default()
                .apply(&event);
        }
        match &event.kind {
            Some(Kind::PlanModeSet(mode)) => self.revising &= mode.enabled,
            Some(Kind::RunStarted(started)) => {
                self.last_run = event.sequence;
                (self.planning, self.is_compacting) = (started.planning, started.compacting);
                (self.guard, self.ending, self.subagents_started) = (Guard::default(), None, 0);
            }
            Some(Kind::RunEnded(ended)) => self.ending = Some(ended.clone()),
            Some(Kind::Asked(ask)) => {
                self.ask_statuses
                    .insert(ask.id().to_owned(), PlanStatus::Pending);
                if ask.approval().is_some() {
                    self.newest_approval = ask.id().to_owned();
                }
                self.change_call(ask.key(), |open| open.stage = Stage::Asking);
            }
            Some(Kind::StepStarted(started)) if !started.continues => {
                (self.request, self.is_bare_approval) =
                    (event.sequence, self.has_only_an_approval_to_tell());
                self.untold.retain(|_| self.is_compacting);
            }
            Some(Kind::ItemClaimed(_) | Kind::Noticed(_)) => {
                self.last_word = None;
                self.unheard.extend(
                    self.shared
                        .abilities()
                        .keeps_history
                        .then_some(event.sequence),
                );
            }
            Some(Kind::Heard(heard)) => {
                self.heard = self.heard.max(heard.through);
                self.unheard.retain(|sequence| *sequence > heard.through);
            }
            Some(Kind::CommandsOffered(offered)) => self.commands.clone_from(&offered.commands),
            Some(Kind::Replied(replied)) => self.open_calls(replied, event),
            Some(Kind::ToolStarted(call)) => {
                self.change_call(&call.key, |open| {
                    (open.call, open.stage) = (call.clone(), Stage::Started)
                });
            }
            Some(Kind::ToolFinished(finished)) => {
                let key = finished.call.as_ref().map_or("", |call| &call.key);
                self.calls.retain(|open| open.call.key != key);
                self.plan_call.take_if(|call| call.key == key);
                self.subagents.remove(key);
                self.last_word.take_if(|_| !self.progress.is_concluding);
            }
            Some(Kind::PlanProposed(plan)) => self.register(plan),
            Some(Kind::PlanMarked(marked)) => self.mark(marked),
            Some(Kind::TasksSet(_)) => self.tasks_run = self.last_run,
            _ => {}
        }
    }

    pub fn exists(&self) -> bool {
        self.shared.sequence > 0
    }

    /// Whether it has work that ends with the host's process. A run that only waits for the user has none.
    pub fn is_active(&self) -> bool {
        self.shared.pause.is_some_and(|pause| pause.is_scheduled)
            || !self.chores.is_empty()
            || self
                .agents()
                .any(|(_, agent)| agent.is_working() || !agent.shared.jobs.is_empty())
    }

    /// The ids of its running jobs, its subagents' included.
    pub fn job_ids(&self) -> impl Iterator<Item = &str> {
        self.agents()
            .flat_map(|(_, agent)| &agent.shared.jobs)
            .map(|job| job.id.as_str())
    }

    /// The events whose details a run needs to go on.
    pub fn details_needed(&self) -> Vec<u64> {
        self.agents()
            .filter(|(_, agent)| !agent.calls.is_empty())
            .map(|(_, agent)| agent.reply_sequence)
            .collect()
    }

    /// Takes one of those events, with its detail.
    pub fn restore(&mut self, event: &Event) {
        if let Some((key, event)) = event.of_subagent() {
            return self
                .subagents
                .get_mut(key)
                .into_iter()
                .for_each(|subagent| subagent.restore(&event));
        }
        let requests = event
            .detail
            .iter()
            .flat_map(|detail| &detail.reply)
            .flat_map(|reply| reply.calls());
        let Some(Kind::Replied(replied)) = &event.kind else {
            return;
        };
        for (call, request) in replied.calls.iter().zip(requests) {
            let open = self.calls.iter_mut().find(|open| open.call.key == call.key);
            open.into_iter()
                .for_each(|open| open.request = request.clone());
        }
    }

    /// The session's own agent, and then each subagent with its key.
    pub(crate) fn agents(&self) -> impl Iterator<Item = (Option<&str>, &Self)> {
        [(None, self)].into_iter().chain(
            self.subagents
                .iter()
                .map(|(key, agent)| (Some(key.as_str()), agent)),
        )
    }

    pub(crate) fn open_call(&self, key: &str) -> Option<&OpenCall> {
        self.calls.iter().find(|open| open.call.key == key)
    }

    /// Whether the host is doing something for this very agent.
    pub(crate) fn is_working(&self) -> bool {
        self.shared.step != 0 || self.calls.iter().any(|open| self.is_in_hand(open))
    }

    /// While a subagent runs, its call only waits for it.
    pub(crate) fn is_in_hand(&self, open: &OpenCall) -> bool {
        let subagent = self
            .subagents
            .get(&open.call.key)
            .filter(|_| open.call.kind() == ToolKind::Agent);
        open.stage == Stage::Started && subagent.is_none_or(|subagent| subagent.ending.is_some())
    }

    pub fn missing(session_id: &str) -> Refusal {
        let id = protocol::shorten(session_id, 128);
        Refusal::new(
            Reason::NoSuchSession,
            format!("There is no session \"{id}\" on this host."),
        )
    }

    /// An empty id means the newest plan.
    pub(crate) fn marker(&self, plan_id: &str) -> Option<GatewayMarker> {
        if plan_id.is_empty() {
            return self.shared.plan.as_ref()?.marker.clone();
        }
        let status = self.statuses.get(plan_id)?;
        Some(GatewayMarker::new(plan_id, *status))
    }

    fn change_call(&mut self, key: &str, change: impl FnOnce(&mut OpenCall)) {
        let of_subagents = self
            .subagents
            .values_mut()
            .flat_map(|subagent| &mut subagent.calls);
        if let Some(open) = self
            .calls
            .iter_mut()
            .chain(of_subagents)
            .find(|open| open.call.key == key)
        {
            change(open);
        }
    }

    fn settle(&mut self, settled: &AskSettled) {
        let status = settled
            .marker
            .as_ref()
            .map_or(PlanStatus::Abandoned, GatewayMarker::status);
        self.ask_statuses.insert(settled.id().to_owned(), status);
        let Some(ask) = self
            .shared
            .asks
            .iter()
            .find(|ask| ask.id() == settled.id())
            .cloned()
        else {
            return;
        };
        self.note_revert(&ask, settled);
        self.note_denied_check(&ask, settled);
        let approved = ask
            .approval()
            .filter(|_| status == PlanStatus::Approved)
            .cloned();
        // What is allowed for the workspace is kept there alone, so that revoking it ends it.
        let lasting = approved
            .iter()
            .filter(|approved| approved.lasts && settled.granted.is_empty());
        self.grants
            .extend(lasting.flat_map(|approved| approved.grants.clone()));
        self.change_call(ask.key(), |open| {
            (open.stage, open.approved) = (Stage::Due, approved)
        });
    }

    fn open_calls(&mut self, replied: &Replied, event: &Event) {
        let open = |call: &ToolCall| OpenCall {
            call: call.clone(),
            request: Call::default(),
            stage: Stage::Due,
            approved: None,
        };
        self.calls.extend(replied.calls.iter().map(open));
        self.reply_sequence = event.sequence;
        self.restore(event);
        self.guard.observe(&replied.calls);
        self.last_word = Some(replied.clone());
    }

    fn register(&mut self, plan: &Plan) {
        self.statuses.insert(plan.id().to_owned(), plan.status());
        self.revising = false;
        if let Some(call) = &plan.call {
            self.calls.retain(|open| open.call != *call);
            self.plan_call = Some(call.clone());
        }
        if plan.status() == PlanStatus::SetAside {
            self.tell(String::new(), false);
        }
    }

    fn mark(&mut self, marked: &PlanMarked) {
        let Some(marker) = &marked.marker else { return };
        self.statuses
            .insert(marker.plan_id.clone(), marker.status());
        self.revising = marker.status() == PlanStatus::Revised;
        if let Some(plan) = self
            .shared
            .plan
            .as_ref()
            .filter(|_| marker.status() == PlanStatus::Approved)
        {
            self.approved = Some((plan.clone(), marked.input.clone()));
        }
        self.tell(marked.input.clone(), marked.edited.is_some());
    }

    /// Later news of a plan replaces earlier news of it.
    pub(crate) fn tell(&mut self, input: String, is_edited: bool) {
        let Some(plan) = self.shared.plan.clone() else {
            return;
        };
        self.untold.retain(|news| news.plan.id() != plan.id());
        self.untold.push(News {
            plan,
            input,
            is_edited,
        });
    }
}
