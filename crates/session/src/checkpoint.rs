//! When checkpoints are taken: before a turn, around each call that can change files, and for a report.

use protocol::event::Kind;
use protocol::{
    Access, Changes, CheckpointAsked, CheckpointCause, Checkpointed, Contract, Overlap, Restore,
    RunEnded, Span, ToolCall, ToolKind, Uncovered,
};

use crate::change::Change;
use crate::effect::ToolRun;
use crate::state::State;

/// Work on the files as a whole, named by the event that asked for it. One goes at a time, and no tool runs meanwhile.
#[derive(Clone, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
pub enum CheckpointJob {
    Checkpoint(u64, CheckpointAsked),
    Restore(u64, Restore),
}

impl CheckpointJob {
    pub(crate) fn sequence(&self) -> u64 {
        let (Self::Checkpoint(sequence, _) | Self::Restore(sequence, _)) = self;
        *sequence
    }
}

/// How to look at the workspace. It is settled when the work starts, so it is no part of an effect.
#[derive(Clone, Debug, Default)]
pub struct Watch {
    /// That of the plan which is being carried out.
    pub contract: Option<Contract>,
    /// The plan's. Its ignore rules decide what counts as a change.
    pub baseline: Option<String>,
    /// An earlier checkpoint to look for strays from, since a job has been running or a checkpoint has failed.
    pub since: Option<String>,
}

/// What the host saw.
#[derive(Clone, Debug, Default)]
pub struct WorkspaceScan {
    /// Its ids are empty if no checkpoint could be taken.
    pub span: Span,
    /// The same, or from `Watch::since`.
    pub watched: Span,
    /// The files that differ in `watched` and that the fence has a say in. Litter, a build's ignored output, new ignored
    /// files and what is known to be another session's work are not among them.
    pub changed: Vec<String>,
    /// Nothing that matters differs in `span`.
    pub is_trivial: bool,
    /// What other sessions did in `watched`.
    pub overlaps: Vec<Overlap>,
    /// All the litter that the plan's commands have made, and that is still there.
    pub litter: Vec<String>,
    pub uncovered: Uncovered,
    /// For a report: all that differs from the baseline. A file that the fence has no say in stands as changed.
    pub since_approval: Option<Changes>,
    /// For a report: why that cannot be known.
    pub unknown: String,
    /// For a report: the plan's checks whose files have changed since they ran, by their indexes.
    pub stale_checks: Vec<usize>,
    /// For a report: the plan's folders whose contents are not watched.
    pub unwatched: Vec<String>,
}

impl State {
    pub fn watch(&self) -> Watch {
        self.scan_options()
            .filter(|_| self.is_checking_cut_off_planning())
            .unwrap_or_else(|| self.watch_of_work())
    }

    fn is_checking_cut_off_planning(&self) -> bool {
        self.shared.abilities().runs_tools
            && self.in_plan_mode()
            && self.is_due(CheckpointCause::CutOff)
    }

    fn is_due(&self, cause: CheckpointCause) -> bool {
        matches!(self.chores.first(), Some(CheckpointJob::Checkpoint(_, asked)) if asked.cause() == cause)
    }

    pub(crate) fn watch_of_work(&self) -> Watch {
        let contract = self.watched_contract().cloned();
        let baseline = contract
            .as_ref()
            .map(|contract| contract.baseline.clone())
            .filter(|id| !id.is_empty());
        let is_unwatched = self.is_unwatched || self.has_job_run_in_plan_mode;
        let since = self
            .shared
            .span
            .as_ref()
            .filter(|_| is_unwatched)
            .map(|span| span.after.clone());
        Watch {
            contract,
            baseline,
            since,
        }
    }

    /// One that rests is still reported on after a rewind.
    fn watched_contract(&self) -> Option<&Contract> {
        let is_rewound = self.is_due(CheckpointCause::Rewound);
        self.contract_in_force()
            .or(self.shared.contract.as_ref().filter(|_| is_rewound))
    }

    /// Where the turn's checkpoint failed, others are not tried until the next turn, unless a fence needs them.
    pub fn is_watched(&self, run: &ToolRun) -> bool {
        (can_change_files(run.kind, run.access) || self.has_job_run_in_plan_mode)
            && run.folder == self.shared.workspace
            && (self.uncovered.error.is_empty() || self.watch().baseline.is_some())
    }
}

pub(crate) fn can_change_files(kind: ToolKind, access: Access) -> bool {
    use ToolKind::{Check, Edit, JobOutput, Mcp, Shell, Write};
    kind == JobOutput
        || (matches!(kind, Write | Edit | Shell | Check | Mcp)
            && !matches!(access, Access::ReadOnly | Access::Unspecified))
}

impl Change {
    pub(crate) fn ask_for_checkpoint(&mut self, cause: CheckpointCause, turn: u64) {
        self.emit(Kind::CheckpointAsked(CheckpointAsked {
            cause: cause.into(),
            turn,
        }));
    }

    pub(crate) fn take_checkpoint(&mut self, sequence: u64, sighting: WorkspaceScan) {
        let asked = match self.state().chores.first() {
            Some(CheckpointJob::Checkpoint(due, asked)) if *due == sequence => *asked,
            _ => return,
        };
        let (id, run, contract) = (
            sighting.span.after.clone(),
            self.shared().run,
            self.state().watched_contract().cloned(),
        );
        let was_planning = self.state().is_checking_cut_off_planning();
        let has_job_run_in_plan_mode = self.state().has_job_run_in_plan_mode;
        // Any other checkpoint ends a time in which the session changed nothing, unless a job did.
        let overlaps = if asked.cause() == CheckpointCause::CutOff {
            sighting.overlaps.clone()
        } else {
            Vec::new()
        };
        self.emit(Kind::Checkpointed(Checkpointed {
            asked: Some(asked),
            id: id.clone(),
            during_call: false,
            overlaps,
        }));
        self.note_sighting(&sighting);
        if was_planning {
            return self.raise_breach(ToolCall::default(), &sighting);
        }
        if has_job_run_in_plan_mode
            && contract
                .as_ref()
                .is_none_or(|contract| contract.baseline.is_empty())
        {
            self.show_jobs_writes(&sighting);
        }
        let Some(contract) = contract else { return };
        // A rewind may have brought another contract back meanwhile.
        let is_its_own = sighting
            .since_approval
            .iter()
            .flat_map(|changes| &changes.span)
            .all(|span| span.before == contract.baseline);
        match asked.cause() {
            // A later checkpoint still serves the fence, but what changed before it stays unknown.
            CheckpointCause::Turn if contract.baseline.is_empty() && id.is_empty() => {
                self.amend(|contract| contract.unknown.clone_from(&sighting.uncovered.error));
            }
            CheckpointCause::Turn if contract.baseline.is_empty() => {
                self.amend(|contract| contract.baseline = id)
            }
            CheckpointCause::CutOff | CheckpointCause::Rewound if run == 0 && is_its_own => {
                self.report(sighting)
            }
            CheckpointCause::Report if (1..sequence).contains(&run) => {
                let has_asked = self.raise_strays(ToolCall::default(), &sighting);
                if has_asked || self.has_steer() {
                    return;
                }
                if !sighting.stale_checks.is_empty() && !self.state().progress.is_rechecking {
                    return self.run_checks();
                }
                self.report(sighting);
                self.close_contract();
                self.emit(Kind::RunEnded(RunEnded::default()));
            }
            _ => {}
        }
    }

    /// Keeps what a sighting says of the workspace as a whole.
    pub(crate) fn note_sighting(&mut self, sighting: &WorkspaceScan) {
        if !sighting.span.after.is_empty() && self.session().contract_in_force().is_some() {
            self.amend(|contract| contract.litter.clone_from(&sighting.litter));
        }
        if sighting.uncovered != self.session().uncovered {
            self.acting_for(None, |change| {
                change.emit(Kind::Uncovered(sighting.uncovered.clone()))
            });
        }
    }
}
