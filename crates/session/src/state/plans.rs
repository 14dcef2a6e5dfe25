//! What the rules remember of a session's plans. The newest plan itself is in the shared state.

use std::collections::BTreeMap;

use protocol::event::Kind;
use protocol::{Conversation, Event, GatewayMarker, Plan, PlanMarked, PlanStatus, ToolCall};
use serde::{Deserialize, Serialize};

use super::Agent;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Plans {
    /// The status of every plan that the session has had, by its id.
    statuses: BTreeMap<String, PlanStatus>,
    /// The plan that was approved last.
    pub approved: Option<ApprovedPlan>,
    /// The `ExitPlanMode` call that waits for its result.
    pub waiting_call: Option<ToolCall>,
    /// What has happened to plans since the last model request.
    pub untold: Vec<PlanNews>,
    /// The user has asked for a revision of the newest plan, and none has come yet.
    pub awaits_revision: bool,
    /// The run that last changed the task list.
    pub tasks_run: u64,
    /// The titles of the newest plan's steps, as it was proposed.
    proposed_steps: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct ApprovedPlan {
    pub plan: Plan,
    /// What the user wrote with their approval.
    pub notes: String,
}

/// A change of a plan's status that the model has not been told of.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct PlanNews {
    pub plan: Plan,
    /// The user's notes, feedback or reason.
    pub input: String,
    /// The user has edited the plan.
    pub is_edited: bool,
    /// The titles of the steps that the user has taken out of it.
    pub struck: Vec<String>,
}

impl Plans {
    pub(super) fn marker(&self, plan_id: &str) -> Option<GatewayMarker> {
        let status = self.statuses.get(plan_id)?;
        Some(GatewayMarker::new(plan_id, *status))
    }

    /// Says whether the model has yet to hear that its plan is approved.
    pub(super) fn is_approval_untold(&self) -> bool {
        let Some(approved) = &self.approved else {
            return false;
        };
        self.untold.iter().any(|news| news.plan == approved.plan)
    }

    /// Says whether the only news is that the plan is approved just as it was, with nothing to be
    /// held to.
    pub(super) fn has_only_an_approval_to_tell(&self) -> bool {
        let [news] = self.untold.as_slice() else {
            return false;
        };
        let plan = &news.plan;
        let has_terms = !plan.files.is_empty() || !plan.checks.is_empty() || plan.uses.is_some();
        plan.status() == PlanStatus::Approved
            && news.input.is_empty()
            && !news.is_edited
            && !has_terms
    }

    /// `agent` is the session's own, and has the event already.
    pub(super) fn apply(&mut self, event: &Event, agent: &Agent) {
        let newest = agent.shared.plan.as_ref();
        let Some(kind) = &event.kind else {
            return;
        };
        match kind {
            Kind::PlanProposed(plan) => self.register(plan),
            Kind::PlanMarked(marked) => self.mark(marked, newest),
            Kind::PlanModeSet(mode) if !mode.enabled => self.awaits_revision = false,
            Kind::StepStarted(started) if !started.continues && !agent.run.is_compacting() => {
                self.untold.clear();
            }
            Kind::ToolFinished(finished) => {
                let key = finished.call.as_ref().map_or("", |call| &call.key);
                self.waiting_call.take_if(|call| call.key == key);
            }
            Kind::ContextCleared(_) => self.waiting_call = None,
            Kind::TasksSet(_) => self.tasks_run = agent.run.id,
            Kind::Rewound(rewound) => {
                if let Some(conversation) = &rewound.conversation {
                    self.go_back(conversation.clone(), newest);
                }
            }
            _ => {}
        }
    }

    fn register(&mut self, plan: &Plan) {
        self.statuses.insert(plan.id().to_owned(), plan.status());
        self.awaits_revision = false;
        self.proposed_steps = step_titles(plan);
        if plan.call.is_some() {
            self.waiting_call.clone_from(&plan.call);
        }
        if plan.status() == PlanStatus::SetAside {
            self.add_news(plan, String::new(), false);
        }
    }

    fn mark(&mut self, marked: &PlanMarked, newest: Option<&Plan>) {
        let Some(marker) = &marked.marker else {
            return;
        };
        self.statuses
            .insert(marker.plan_id.clone(), marker.status());
        self.awaits_revision = marker.status() == PlanStatus::Revised;

        let Some(plan) = newest else {
            return;
        };
        if marker.status() == PlanStatus::Approved {
            self.approved = Some(ApprovedPlan {
                plan: plan.clone(),
                notes: marked.input.clone(),
            });
        }
        self.add_news(plan, marked.input.clone(), marked.edited.is_some());
    }

    fn go_back(&mut self, conversation: Conversation, newest: Option<&Plan>) {
        let notes = conversation.notes;
        self.approved = conversation
            .approved
            .map(|plan| ApprovedPlan { plan, notes });
        self.waiting_call = conversation.plan_call;
        self.awaits_revision = false;
        self.untold.clear();
        if let Some(input) = conversation.untold
            && let Some(plan) = newest
        {
            self.add_news(plan, input, false);
        }
    }

    /// Later news of a plan replaces earlier news of it.
    fn add_news(&mut self, plan: &Plan, input: String, is_edited: bool) {
        self.untold.retain(|news| news.plan.id() != plan.id());
        self.untold.push(PlanNews {
            plan: plan.clone(),
            input,
            is_edited,
            struck: if is_edited {
                self.struck_from(plan)
            } else {
                Vec::new()
            },
        });
    }

    /// If the user has written steps of their own, a missing one may only have been reworded. Then
    /// none counts as struck out.
    fn struck_from(&self, edited: &Plan) -> Vec<String> {
        let kept = step_titles(edited);
        if !kept.iter().all(|title| self.proposed_steps.contains(title)) {
            return Vec::new();
        }
        let mut struck = self.proposed_steps.clone();
        struck.retain(|title| !kept.contains(title));
        struck
    }
}

fn step_titles(plan: &Plan) -> Vec<String> {
    let steps = outline::steps(&plan.markdown).into_iter();
    steps.map(|step| step.title).collect()
}
