//! Tells how the work on a plan or a task list stands.

use protocol::{Report, TaskList};

use crate::row::Body;
use crate::screen::Screen;

/// The state of a plan that has been reported on, and that the user can continue or end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UnfinishedPlan {
    /// Whether the next run is still held to the plan's files and checks.
    pub is_in_force: bool,
    /// Whether Resume already offers to go on.
    pub is_resumable: bool,
}

impl Screen {
    /// Says whether a loaded row shows the session's current task list.
    pub fn has_checklist(&self) -> bool {
        self.rows
            .iter()
            .rev()
            .filter_map(|row| task_list_in(&row.body))
            .any(|list| self.is_current(list))
    }

    /// Says whether the agent is working on this list right now.
    pub fn is_working_on(&self, list: &TaskList) -> bool {
        let is_of_ended_plan = self
            .contract
            .as_ref()
            .is_some_and(|contract| contract.plan_id == list.id && !contract.is_in_force);

        self.run != 0 && !self.plan_mode && !is_of_ended_plan && self.is_current(list)
    }

    /// Returns the state of a reported plan, if the user can continue or end it now.
    pub fn unfinished_plan(&self, plan_id: &str, report: &Report) -> Option<UnfinishedPlan> {
        let contract = self.contract.as_ref()?;
        let is_idle = self.run == 0 && !self.plan_mode && !self.is_acting;
        if contract.plan_id != plan_id || !is_idle {
            return None;
        }
        if !contract.is_in_force && report.is_complete() {
            return None;
        }

        Some(UnfinishedPlan {
            is_in_force: contract.is_in_force,
            is_resumable: self.pause.is_some_and(|pause| pause.unfinished),
        })
    }

    fn is_current(&self, list: &TaskList) -> bool {
        self.tasks
            .as_ref()
            .is_some_and(|current| current.id == list.id)
    }
}

fn task_list_in(body: &Body) -> Option<&TaskList> {
    match body {
        Body::Tasks(list) => Some(list),
        Body::Plan(card) => card.tasks.as_deref(),
        Body::Report(report) => report.tasks.as_ref(),
        _ => None,
    }
}
