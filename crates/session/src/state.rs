//! A session's state: what clients see, and the bookkeeping that only the rules need.

use std::collections::BTreeMap;

use protocol::event::Kind;
use protocol::{
    Call, Event, GatewayMarker, Plan, PlanMarked, PlanStatus, Reason, Refusal, Replied, SessionState, ToolCall,
};

use crate::guard::Guard;

#[derive(Clone, Debug, Default)]
pub struct State {
    pub shared: SessionState,
    /// The newest run, active or not.
    pub(crate) last_run: u64,
    /// Whether that run plans.
    pub(crate) planning: bool,
    pub(crate) guard: Guard,
    /// The calls of the newest reply that have no result yet, in order.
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
    statuses: BTreeMap<String, PlanStatus>,
}

#[derive(Clone, Debug)]
pub(crate) struct OpenCall {
    pub call: ToolCall,
    /// Empty when the log was replayed without details. Such calls are only ever cancelled.
    pub request: Call,
    pub started: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct News {
    pub plan: Plan,
    pub input: String,
}

impl State {
    /// Needs an event's detail only if its run is to go on.
    pub fn apply(&mut self, event: &Event) {
        self.shared.apply(event);
        match &event.kind {
            Some(Kind::PlanModeSet(mode)) => self.revising &= mode.enabled,
            Some(Kind::RunStarted(started)) => {
                self.last_run = event.sequence;
                self.planning = started.planning;
                self.guard = Guard::default();
            }
            Some(Kind::StepStarted(_)) => self.untold.clear(),
            Some(Kind::ItemClaimed(_) | Kind::Noticed(_)) => self.last_word = None,
            Some(Kind::Replied(replied)) => self.open_calls(replied, event),
            Some(Kind::ToolStarted(call)) => {
                self.calls.iter_mut().filter(|open| open.call.key == call.key).for_each(|open| open.started = true);
            }
            Some(Kind::ToolFinished(finished)) => {
                self.calls.retain(|open| Some(&open.call) != finished.call.as_ref());
                self.plan_call.take_if(|call| Some(&*call) == finished.call.as_ref());
                self.last_word = None;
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

    /// Whether it has work that ends with the host's process.
    pub fn is_active(&self) -> bool {
        self.shared.run != 0 || !self.shared.jobs.is_empty()
    }

    pub fn missing(session_id: &str) -> Refusal {
        let id = protocol::shorten(session_id, 128);
        Refusal::new(Reason::NoSuchSession, format!("There is no session \"{id}\" on this host."))
    }

    /// An empty id means the newest plan.
    pub(crate) fn marker(&self, plan_id: &str) -> Option<GatewayMarker> {
        if plan_id.is_empty() {
            return self.shared.plan.as_ref()?.marker.clone();
        }
        let status = self.statuses.get(plan_id)?;
        Some(GatewayMarker { plan_id: plan_id.to_owned(), status: (*status).into() })
    }

    fn open_calls(&mut self, replied: &Replied, event: &Event) {
        let reply = event.detail.as_ref().and_then(|detail| detail.reply.as_ref());
        let mut requests = reply.into_iter().flat_map(|reply| reply.calls().cloned());
        let open = |call: &ToolCall| OpenCall {
            call: call.clone(),
            request: requests.next().unwrap_or_default(),
            started: false,
        };
        self.calls = replied.calls.iter().map(open).collect();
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
            self.tell(String::new());
        }
    }

    fn mark(&mut self, marked: &PlanMarked) {
        let Some(marker) = &marked.marker else { return };
        self.statuses.insert(marker.plan_id.clone(), marker.status());
        self.revising = marker.status() == PlanStatus::Revised;
        self.tell(marked.input.clone());
    }

    /// Later news of a plan replaces earlier news of it.
    fn tell(&mut self, input: String) {
        let Some(plan) = self.shared.plan.clone() else { return };
        self.untold.retain(|news| news.plan.id() != plan.id());
        self.untold.push(News { plan, input });
    }
}
