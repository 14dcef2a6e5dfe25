//! Tells how the work on a plan or a task list stands.

use protocol::{CheckOutcome, Report, RunOutcome, SessionStatus, TaskList};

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

/// Counts the checks that a report's verdict has to mention.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CheckTally {
    /// These passed before the work began, and fail now.
    pub broken: usize,
    pub already_failing: usize,
    /// These fail, and were not tried before the work began.
    pub failed: usize,
    pub waived: usize,
}

impl CheckTally {
    pub fn of(report: &Report) -> Self {
        let mut tally = Self::default();
        for check in &report.checks {
            match report.outcome_of(check) {
                CheckOutcome::Failed if check.is_broken_by_work() => tally.broken += 1,
                CheckOutcome::Failed if check.was_already_failing() => tally.already_failing += 1,
                CheckOutcome::Failed => tally.failed += 1,
                CheckOutcome::Waived => tally.waived += 1,
                _ => {}
            }
        }
        tally
    }
}

/// Whether the user can let a plan do without one of its checks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Waiver {
    Offered,
    /// The waiver is on its way to the host.
    Sending,
    /// The check has passed or been waived, or its plan is not the one that was approved last.
    Unavailable,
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

    /// Says whether Stop has cut the last turn off, and nothing else offers to go on with it.
    pub fn can_continue_stopped_turn(&self) -> bool {
        let last_body = self.rows.last().map(|row| &row.body);
        let was_stopped = matches!(
            last_body,
            Some(Body::CutOff {
                outcome: RunOutcome::Stopped,
                ..
            })
        );
        let is_idle = self.status == SessionStatus::Idle && self.queue.is_empty();
        was_stopped && is_idle && self.pause.is_none() && self.open_plan.is_none()
    }

    /// Says whether the user can waive this check of this plan.
    pub fn waiver(&self, plan_id: &str, command: &str) -> Waiver {
        let contract = self
            .contract
            .iter()
            .filter(|contract| contract.plan_id == plan_id);
        let is_open = contract.flat_map(|contract| &contract.checks).any(|check| {
            check.command == command
                && check.outcome() != CheckOutcome::Passed
                && !check.is_waived()
        });

        if !is_open {
            Waiver::Unavailable
        } else if self.waiving.iter().any(|waived| waived == command) {
            Waiver::Sending
        } else {
            Waiver::Offered
        }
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
