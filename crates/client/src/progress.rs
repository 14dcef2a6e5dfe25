//! How the work on a plan or a task list stands.

use protocol::{Report, TaskList};

use crate::row::{Body, PlanCard};
use crate::screen::Screen;

/// Of a plan that has been reported on, and that the user can continue or end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LooseEnds {
    pub is_in_force: bool,
    /// Resume already offers to go on.
    pub is_resumable: bool,
}

impl Screen {
    /// Whether a loaded row has the task list.
    pub fn has_checklist(&self) -> bool {
        let is_current =
            |list: &TaskList| self.tasks.as_ref().is_some_and(|tasks| tasks.id == list.id);
        self.rows.iter().rev().any(|row| match &row.body {
            Body::Tasks(list)
            | Body::Plan(PlanCard {
                tasks: Some(list), ..
            }) => is_current(list),
            Body::Report(report) => report.tasks.as_ref().is_some_and(is_current),
            _ => false,
        })
    }

    /// Whether the agent is working on this list right now.
    pub fn is_working_on(&self, list: &TaskList) -> bool {
        self.run != 0
            && !self.plan_mode
            && self
                .contract
                .iter()
                .all(|contract| contract.is_in_force || contract.plan_id != list.id)
            && self
                .tasks
                .as_ref()
                .is_some_and(|current| current.id == list.id)
    }

    pub fn loose_ends(&self, plan_id: &str, report: &Report) -> Option<LooseEnds> {
        let is_in_force = self
            .contract
            .as_ref()
            .filter(|contract| contract.plan_id == plan_id)?
            .is_in_force;
        let is_idle = self.run == 0 && !self.plan_mode && !self.is_acting;
        let is_resumable = self.pause.is_some_and(|pause| pause.unfinished);
        (is_idle && (is_in_force || !report.is_complete())).then_some(LooseEnds {
            is_in_force,
            is_resumable,
        })
    }
}
