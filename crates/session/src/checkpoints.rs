//! When checkpoints are asked for, and what follows from each.
//!
//! One is taken before each turn, after a run that was cut off, and for a report. The host also
//! takes them around each call that can change files, and those come with the call's result.

use protocol::event::Kind;
use protocol::{CheckpointAsked, CheckpointCause, Checkpointed, Contract, ToolCall};

use crate::calls::jobs;
use crate::external;
use crate::input::WorkspaceScan;
use crate::plan::{completion, contract, report};
use crate::state::CheckpointJob;
use crate::transaction::Transaction;

/// Asks the host for a checkpoint. No tool runs until it has been taken.
pub(crate) fn ask_for(tx: &mut Transaction, cause: CheckpointCause) {
    tx.emit(Kind::CheckpointAsked(CheckpointAsked {
        cause: cause.into(),
        turn: 0,
    }));
}

/// Asks for the checkpoint before the turn that starts with the event numbered `turn`.
pub(crate) fn ask_before_turn(tx: &mut Transaction, turn: u64) {
    tx.emit(Kind::CheckpointAsked(CheckpointAsked {
        cause: CheckpointCause::Turn.into(),
        turn,
    }));
}

/// Takes the checkpoint that the event numbered `sequence` asked for, if that is the one due.
pub(crate) fn take_checkpoint(tx: &mut Transaction, sequence: u64, scan: WorkspaceScan) {
    let session = tx.session();
    let asked = match session.checkpoints.due.first() {
        Some(CheckpointJob::Checkpoint(due, asked)) if *due == sequence => *asked,
        _ => return,
    };
    // The checkpoint's own event changes these, so they are read first.
    let contract = session.scanned_contract().cloned();
    let follows_cut_off_planning = session.is_checking_cut_off_planning();
    let earlier = session.shared().span.as_ref();
    let have_files_changed = earlier.is_some_and(|span| span.after != scan.span.after);
    let has_job_run_in_plan_mode = session.checkpoints.has_job_run_in_plan_mode;

    let mut taken = Checkpointed {
        asked: Some(asked),
        id: scan.span.after.clone(),
        ..Checkpointed::default()
    };
    // Any other checkpoint ends a time in which the session changed nothing, unless a job did.
    if asked.cause() == CheckpointCause::CutOff {
        taken.overlaps.clone_from(&scan.overlaps);
    }
    tx.emit(Kind::Checkpointed(taken));
    record_scan(tx, &scan);

    if follows_cut_off_planning {
        external::raise_violation(tx, ToolCall::default(), &scan);
        return;
    }
    let has_baseline = contract
        .as_ref()
        .is_some_and(|contract| !contract.baseline.is_empty());
    if has_job_run_in_plan_mode && !has_baseline {
        jobs::show_writes(tx, &scan);
    }
    if let Some(contract) = contract {
        if have_files_changed && !has_baseline && asked.cause() == CheckpointCause::Turn {
            contract::forget_rehearsals(tx);
        }
        use_for_contract(tx, &contract, asked.cause(), sequence, scan);
    }
}

/// Keeps what a scan says of the workspace as a whole.
pub(crate) fn record_scan(tx: &mut Transaction, scan: &WorkspaceScan) {
    if !scan.span.after.is_empty() && tx.session().contract_in_force().is_some() {
        contract::update(tx, |contract| contract.litter.clone_from(&scan.litter));
    }
    if scan.uncovered != tx.session().checkpoints.uncovered {
        tx.emit_for_session(Kind::Uncovered(scan.uncovered.clone()));
    }
}

fn use_for_contract(
    tx: &mut Transaction,
    contract: &Contract,
    cause: CheckpointCause,
    asked_at: u64,
    scan: WorkspaceScan,
) {
    let run = tx.shared().run;
    match cause {
        CheckpointCause::Turn if contract.baseline.is_empty() => contract::set_baseline(tx, &scan),
        CheckpointCause::CutOff | CheckpointCause::Rewound => {
            // A rewind may have brought another contract back meanwhile.
            let span = scan
                .since_approval
                .as_ref()
                .and_then(|changes| changes.span.as_ref());
            let is_for_this_contract = span.is_none_or(|span| span.before == contract.baseline);
            if run == 0 && is_for_this_contract {
                report::emit(tx, scan);
            }
        }
        // The run that asked for it may have been stopped, and another started.
        CheckpointCause::Report if (1..asked_at).contains(&run) => completion::conclude(tx, scan),
        CheckpointCause::Turn | CheckpointCause::Report | CheckpointCause::Job => {}
    }
}
