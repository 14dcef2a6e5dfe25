//! Which checkpoints and restores are due, and how the workspace is to be scanned for them.

use policy::can_change_files;
use protocol::event::Kind;
use protocol::{
    Access, CheckpointAsked, CheckpointCause, Contract, Event, Restore, ToolEffect, Uncovered,
};
use serde::{Deserialize, Serialize};

use super::{State, finished_call};

/// Work on the files as a whole, with the sequence number of the event that asked for it.
///
/// One job runs at a time, and no tool runs meanwhile.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub enum CheckpointJob {
    Checkpoint(u64, CheckpointAsked),
    Restore(u64, Restore),
}

impl CheckpointJob {
    pub(crate) fn sequence(&self) -> u64 {
        match self {
            Self::Checkpoint(sequence, _) | Self::Restore(sequence, _) => *sequence,
        }
    }
}

/// How to scan the workspace. It is settled when the work starts, so it is no part of an effect.
#[derive(Clone, Debug, Default)]
pub struct ScanOptions {
    /// The contract of the plan that is being carried out.
    pub contract: Option<Contract>,
    /// The checkpoint at that plan's approval. Its ignore rules decide what counts as a change.
    pub baseline: Option<String>,
    /// An earlier checkpoint to look for unplanned changes from, because a job has been running or
    /// a checkpoint has failed.
    pub since: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Checkpoints {
    /// The checkpoints and restores that are due, in order.
    pub due: Vec<CheckpointJob>,
    /// What the checkpoints lack.
    pub uncovered: Uncovered,
    /// Since the newest checkpoint, commands may have changed files unseen.
    pub(super) may_have_missed_changes: bool,
    /// Since the newest checkpoint, a background job has been running while plan mode was on.
    pub has_job_run_in_plan_mode: bool,
}

impl Checkpoints {
    /// `has_jobs` says whether any background job is running.
    pub(super) fn apply(&mut self, event: &Event, has_jobs: bool, plan_mode: bool) {
        if let Some(finished) = finished_call(event) {
            if finished.span.is_some() {
                self.may_have_missed_changes = false;
                self.has_job_run_in_plan_mode = false;
            }
            self.may_have_missed_changes |= has_jobs;
        }

        match &event.kind {
            Some(Kind::CheckpointAsked(asked)) => {
                self.due
                    .push(CheckpointJob::Checkpoint(event.sequence, *asked));
            }
            Some(Kind::Checkpointed(taken)) => {
                self.has_job_run_in_plan_mode = false;
                if taken.asked.is_some() {
                    if !self.due.is_empty() {
                        self.due.remove(0);
                    }
                    self.may_have_missed_changes = taken.id.is_empty() || has_jobs;
                }
            }
            Some(Kind::Rewound(rewound)) => {
                if let Some(restore) = &rewound.restore {
                    self.due
                        .push(CheckpointJob::Restore(event.sequence, restore.clone()));
                }
            }
            Some(Kind::Restored(restored)) => {
                self.due.retain(|job| job.sequence() != restored.sequence);
            }
            Some(Kind::Uncovered(uncovered)) => {
                self.may_have_missed_changes |= !uncovered.error.is_empty();
                self.uncovered = uncovered.clone();
            }
            _ => {}
        }

        self.has_job_run_in_plan_mode |= has_jobs && plan_mode;
    }

    /// Says whether the next job is a checkpoint with this cause.
    fn is_due(&self, cause: CheckpointCause) -> bool {
        matches!(
            self.due.first(),
            Some(CheckpointJob::Checkpoint(_, asked)) if asked.cause() == cause
        )
    }

    fn have_failed(&self) -> bool {
        !self.uncovered.error.is_empty()
    }
}

impl State {
    /// Returns how to scan the workspace for the checkpoint or the call that starts now.
    pub fn scan_options(&self) -> ScanOptions {
        if self.is_checking_cut_off_planning()
            && let Some(options) = self.outside_scan_options()
        {
            return options;
        }
        let mut options = self.working_scan_options();
        // A hosted call must not hide what the agent's own calls have changed just before it.
        if self.main.runs_own_tools() && self.main.awaits_model() && self.checkpoints.due.is_empty()
        {
            options.since = self.newest_checkpoint();
        }
        options
    }

    /// Says whether a call with this effect and access, in this folder, gets checkpoints around it.
    ///
    /// Where the turn's checkpoint failed, others are not tried until the next turn, unless a
    /// plan's fence needs them.
    pub fn needs_checkpoints(&self, effect: ToolEffect, access: Access, folder: &str) -> bool {
        let may_change =
            can_change_files(effect, access) || self.checkpoints.has_job_run_in_plan_mode;
        may_change
            && folder == self.shared().workspace
            && (!self.checkpoints.have_failed() || self.scan_options().baseline.is_some())
    }

    /// Returns how to scan while an outside agent works: always from the newest checkpoint. It is
    /// `None` if there are no checkpoints, and while a confined agent plans: any change is then the
    /// user's own.
    pub(crate) fn outside_scan_options(&self) -> Option<ScanOptions> {
        let cannot_write = self.shared().abilities().is_confined && self.main.run.is_planning();
        if cannot_write || self.checkpoints.have_failed() {
            return None;
        }
        let newest = self.newest_checkpoint()?;
        let mut options = if self.is_planning_unconfined() {
            ScanOptions {
                baseline: Some(newest.clone()),
                ..ScanOptions::default()
            }
        } else {
            self.working_scan_options()
        };
        options.since = Some(newest);
        Some(options)
    }

    /// Says whether the due checkpoint follows an outside agent's planning run that ended early.
    pub(crate) fn is_checking_cut_off_planning(&self) -> bool {
        self.is_planning_unconfined() && self.checkpoints.is_due(CheckpointCause::CutOff)
    }

    /// Returns the contract that a scan is for. One that rests is still reported on after a rewind.
    pub(crate) fn scanned_contract(&self) -> Option<&Contract> {
        if self.checkpoints.is_due(CheckpointCause::Rewound) {
            self.shared().contract.as_ref()
        } else {
            self.contract_in_force()
        }
    }

    fn working_scan_options(&self) -> ScanOptions {
        let mut options = ScanOptions::default();
        if let Some(contract) = self.scanned_contract() {
            options.contract = Some(contract.clone());
            if !contract.baseline.is_empty() {
                options.baseline = Some(contract.baseline.clone());
            }
        }
        if self.checkpoints.may_have_missed_changes || self.checkpoints.has_job_run_in_plan_mode {
            options.since = self.newest_checkpoint();
        }
        options
    }

    fn newest_checkpoint(&self) -> Option<String> {
        self.shared().span.as_ref().map(|span| span.after.clone())
    }
}
