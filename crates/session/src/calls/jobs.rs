//! Background commands. The model learns of a job's end through a context item.
//!
//! A job keeps the access that it started with. So when the session's access is tightened the user
//! is asked whether to keep it, and what it writes while plan mode is on is shown.

use protocol::event::Kind;
use protocol::{Approval, Ask, CheckpointCause, EndJob, Fence, Job, ToolCall, ToolKind, shorten};

use super::approvals;
use crate::checkpoints;
use crate::inbox::context_item;
use crate::input::WorkspaceScan;
use crate::plan::amendments;
use crate::transaction::Transaction;

const SOURCE_CHARS: usize = 60;

/// Ends a job, whichever agent started it. `report` completes the sentence "Job … ".
pub(crate) fn end(tx: &mut Transaction, job_id: &str, report: &str) {
    tx.for_agent(
        |agent| agent.shared.jobs.iter().any(|job| job.id == job_id),
        |tx| end_those(tx, |job| job.id == job_id, report),
    );
}

/// Ends a job because the user wants it. Their reason, if they gave one, goes to the session's own
/// agent, since a subagent may make no other request.
pub(crate) fn end_for_user(tx: &mut Transaction, job_id: &str, reason: &str) {
    end(tx, job_id, "was ended by the user.");
    if !reason.is_empty() {
        let id = format!("job-{}-{job_id}-reason", tx.session().shared().session_id);
        let text = format!("The user's reason for ending job {job_id}:\n{reason}");
        tx.emit_for_session(Kind::ItemAdded(context_item(id, "the user", text)));
    }
}

/// Ends the agent's jobs for which `is_ending` holds.
pub(crate) fn end_those(tx: &mut Transaction, is_ending: impl Fn(&Job) -> bool, report: &str) {
    let mut jobs = tx.shared().jobs.clone();
    jobs.retain(is_ending);
    for job in jobs {
        let id = format!("job-{}-{}", tx.shared().session_id, job.id);
        let text = format!("Job {} (`{}`) {report}", job.id, job.command);
        let item = context_item(id, &shorten(&job.command, SOURCE_CHARS), text);
        forget(tx, job.id);
        tx.emit(Kind::ItemAdded(item));
    }
}

/// Logs a job's end and closes its card, without telling the model.
pub(crate) fn forget(tx: &mut Transaction, job_id: String) {
    if let Some(ask) = card_of(tx, &job_id) {
        approvals::withdraw(tx, &ask);
    }
    tx.emit(Kind::JobEnded(EndJob { job_id }));
}

/// Opens a card for each running job that has none. No run waits for these cards.
pub(crate) fn ask_whether_to_keep(tx: &mut Transaction) {
    let agents = tx.session().agents();
    let jobs: Vec<Job> = agents
        .flat_map(|(_, agent)| agent.shared.jobs.clone())
        .collect();
    for job in jobs {
        if card_of(tx, &job.id).is_some() {
            continue;
        }
        let call = ToolCall {
            name: "Bash".to_owned(),
            kind: ToolKind::Shell.into(),
            ..ToolCall::default()
        };
        let approval = Approval {
            subject: job.command,
            job_id: job.id,
            ..Approval::default()
        };
        approvals::seek(tx, call, approval);
    }
}

/// Asks for a checkpoint if a job has run in plan mode, and this decision has ended a run or a job.
pub(crate) fn look_for_writes(tx: &mut Transaction) {
    let checkpoints = &tx.session().checkpoints;
    if checkpoints.has_job_run_in_plan_mode
        && checkpoints.due.is_empty()
        && tx.has_emitted(|kind| matches!(kind, Kind::RunEnded(_) | Kind::JobEnded(_)))
    {
        checkpoints::ask_for(tx, CheckpointCause::Job);
    }
}

/// Shows the user what has changed while a job ran in plan mode.
pub(crate) fn show_writes(tx: &mut Transaction, scan: &WorkspaceScan) {
    if let Some(mut changes) = amendments::changes_outside(scan, &Fence::default()) {
        changes.while_planning = true;
        tx.emit_for_session(Kind::Strayed(changes));
    }
}

fn card_of(tx: &Transaction, job_id: &str) -> Option<Ask> {
    let mut asks = tx.session().shared().asks.iter();
    asks.find(|ask| ask.job_id() == Some(job_id)).cloned()
}
