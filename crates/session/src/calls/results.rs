//! The one result that each call gets: the tool's own, a refusal, or a cancellation.

use policy::Denial;
use protocol::event::Kind;
use protocol::{Ask, Detail, Job, RunOutcome, ToolCall, ToolFinished, ToolOutcome};

use super::{approvals, forms, jobs, subagents};
use crate::checkpoints;
use crate::external::{self, hosted};
use crate::input::ToolReport;
use crate::plan::{amendments, contract};
use crate::state::{CallStage, OpenCall, State};
use crate::transaction::Transaction;

/// Takes a tool's own result, and looks at what changed in the workspace while it ran.
pub(crate) fn take_report(tx: &mut Transaction, call: ToolCall, report: ToolReport) {
    if report.summary.outcome() == ToolOutcome::Backgrounded {
        tx.emit(Kind::JobStarted(Job {
            id: call.key.clone(),
            command: call.subject.clone(),
            run: tx.shared().run,
        }));
    }

    let mut finished = report.summary;
    finished.call = Some(call.clone());
    let Some(scan) = report.scan else {
        finish(tx, finished, report.detail);
        return;
    };

    // The result's event clears this, so it is read first.
    let has_job_run_in_plan_mode = tx.session().checkpoints.has_job_run_in_plan_mode;
    finished.span = Some(scan.span.clone()).filter(|span| !span.after.is_empty());
    finished.overlaps.clone_from(&scan.overlaps);
    finished.is_trivial = scan.is_trivial;
    finish(tx, finished, report.detail);

    checkpoints::record_scan(tx, &scan);
    if has_job_run_in_plan_mode && tx.session().contract_in_force().is_none() {
        jobs::show_writes(tx, &scan);
    } else {
        amendments::raise_unplanned(tx, call, &scan);
    }
}

/// Gives a call a result that the rules have made.
pub(crate) fn answer(tx: &mut Transaction, call: ToolCall, outcome: ToolOutcome, output: String) {
    let finished = ToolFinished {
        call: Some(call),
        outcome: outcome.into(),
        ..ToolFinished::default()
    };
    finish(
        tx,
        finished,
        Detail {
            output,
            ..Detail::default()
        },
    );
}

/// Tells the model why the policy does not allow a call.
pub(crate) fn refuse(tx: &mut Transaction, call: ToolCall, denial: &Denial) {
    answer(tx, call, denial.outcome(), denial.to_string());
}

/// Gives every open call its result, and closes every card that the run waits for.
pub(crate) fn cancel_all(tx: &mut Transaction, cause: RunOutcome) {
    cancel_calls(tx, cause, |_, _| true);
    let cards: Vec<Ask> = tx.agent().past_amendments().cloned().collect();
    for ask in &cards {
        approvals::withdraw(tx, ask);
    }
}

/// Gives their results to the open calls for which `is_cancelled` holds.
pub(crate) fn cancel_calls(
    tx: &mut Transaction,
    cause: RunOutcome,
    is_cancelled: impl Fn(&State, &OpenCall) -> bool,
) {
    let mut calls = Vec::from_iter(tx.agent().open_calls().cloned());
    calls.retain(|open| is_cancelled(tx.session(), open));
    for open in calls {
        let (outcome, output) = cancellation(tx, &open, cause);
        approvals::withdraw_for_call(tx, &open.call.key);
        let left_behind = subagents::cut_off(tx, &open.call.key, cause);
        answer(tx, open.call, outcome, format!("{output}{left_behind}"));
    }
}

/// Returns the outcome of a call that is cancelled at this stage, and what the model is told.
fn cancellation(
    tx: &Transaction,
    open: &OpenCall,
    cause: RunOutcome,
) -> (ToolOutcome, &'static str) {
    if open.stage != CallStage::Started {
        return (ToolOutcome::Cancelled, "Not run: the turn ended first.");
    }
    match cause {
        RunOutcome::Interrupted => (
            ToolOutcome::Unknown,
            "Outcome unknown: the host stopped while this ran. Check what it did before you \
             repeat it.",
        ),
        RunOutcome::Finished | RunOutcome::Failed if open.call.is_hosted => (
            ToolOutcome::Cancelled,
            "The turn ended while this ran. It may be partly done.",
        ),
        RunOutcome::Finished | RunOutcome::Failed if tx.agent().runs_own_tools() => (
            ToolOutcome::Unknown,
            "Outcome unknown: the agent never said how this ended.",
        ),
        _ => (
            ToolOutcome::Cancelled,
            "The user pressed Stop while this ran. It may be partly done.",
        ),
    }
}

/// Ends a result with the arguments that had no effect, so that the model does not rely on them.
fn name_ignored(call: &ToolCall, output: &mut String) {
    if !call.ignored.is_empty() {
        *output += &format!(
            "\n[Ignored, since {} does not take them: `{}`.]",
            call.name,
            call.ignored.join("`, `")
        );
    }
}

fn finish(tx: &mut Transaction, finished: ToolFinished, mut detail: Detail) {
    if let Some(call) = &finished.call {
        name_ignored(call, &mut detail.output);
    }
    let key = finished.call.as_ref().map_or("", |call| &call.key);
    external::close_subagent(tx, key);
    forms::withdraw(tx, |form| form.key == key);
    let deferred = tx.agent().open_call(key).filter(|open| open.is_deferred);
    let notice = deferred
        .map(|open| hosted::result_in_words(&open.call, finished.outcome(), &detail.output));
    let sequence = tx.next_sequence();
    let output = detail.output.clone();
    tx.emit_with_detail(Kind::ToolFinished(finished.clone()), detail);
    if let Some(notice) = notice {
        tx.notice(notice);
    }
    contract::record_call(tx, &finished, sequence, &output);
}
