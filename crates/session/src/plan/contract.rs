//! An approved plan as a contract: how it starts, and the host's own record of the work on it.

use i18n::message;
use protocol::event::Kind;
use protocol::limits::FILES;
use protocol::{
    Amendments, Check, CheckOutcome, ContextCleared, ContinuePlan, Contract, Fence, Launch,
    Permissions, Plan, Reason, Refusal, RehearsalOutcome, Review, SetPermissions, ToolFinished,
    ToolKind, ToolOutcome,
};

use super::{access, evidence, news, tasks};
use crate::input::WorkspaceScan;
use crate::landing::at_end;
use crate::run::{self, Opening, models, pause};
use crate::transaction::Transaction;

/// Makes a contract of the plan that has just been approved, with the user's options for it.
pub(super) fn launch(tx: &mut Transaction, launch: Launch, review: &Review) {
    let plan = tx.shared().plan.clone().unwrap_or_default();
    let since = tx.next_sequence();
    tx.emit(Kind::TasksSet(tasks::list_of(
        plan.id(),
        &step_titles(&plan),
    )));

    let amendments = match (launch.amendments(), tx.facts.amendments) {
        (Amendments::Unspecified, Amendments::Unspecified) => Amendments::Ask,
        (Amendments::Unspecified, default) => default,
        (chosen, _) => chosen,
    };
    let checks = plan.checks.iter().map(|command| Check {
        command: command.clone(),
        before: plan.rehearsal_of(command).into(),
        ..Check::default()
    });
    let mut contract = Contract {
        plan_id: plan.id().to_owned(),
        fence: Some(Fence {
            patterns: plan.files.clone(),
            paths: Vec::new(),
        }),
        checks: checks.collect(),
        is_in_force: true,
        since,
        amendments: amendments.into(),
        at_end: review.at_end,
        ..Contract::default()
    };
    if let Some(uses) = &plan.uses {
        access::add(&mut contract, uses, review.consent.as_ref(), &tx.facts);
    }
    tx.emit(Kind::ContractSet(contract));

    if launch.permissions() != Permissions::Unspecified {
        tx.emit(Kind::PermissionsSet(SetPermissions {
            permissions: launch.permissions,
        }));
    }
    if let Some(choice) = launch.models {
        models::change(tx, choice);
    }
    if launch.fresh_context {
        tx.emit(Kind::ContextCleared(ContextCleared {}));
    }
}

/// Takes the first checkpoint after the approval as the one that changes are measured from.
pub(crate) fn set_baseline(tx: &mut Transaction, scan: &WorkspaceScan) {
    update(tx, |contract| {
        if scan.span.after.is_empty() {
            // A later checkpoint still serves the fence, but what changed before it stays unknown.
            contract.unknown.clone_from(&scan.uncovered.error);
            contract
                .unknown_translation
                .clone_from(&scan.uncovered.error_translation);
        } else {
            contract.baseline.clone_from(&scan.span.after);
        }
    });
}

/// The files changed while the plan waited, so its rehearsals cannot say whom a failure is due to.
pub(crate) fn forget_rehearsals(tx: &mut Transaction) {
    update(tx, |contract| {
        for check in &mut contract.checks {
            check.set_before(RehearsalOutcome::NotTried);
        }
    });
}

/// Carries on with the approved plan after its run has ended, or lifts its fence, checks and
/// access.
pub(crate) fn continue_plan(tx: &mut Transaction, request: &ContinuePlan) -> Result<(), Refusal> {
    let contract = tx.shared().contract.as_ref();
    let is_newest = contract
        .is_some_and(|contract| request.plan_id.is_empty() || contract.plan_id == request.plan_id);
    if !is_newest {
        return Err(Refusal::new(
            Reason::NoSuchPlan,
            message!("session-not-the-approved-plan"),
        ));
    }
    if tx.agent().is_in_run() {
        return Err(Refusal::new(
            Reason::Busy,
            message!("session-agent-is-working"),
        ));
    }
    if request.end {
        at_end::cancel(tx);
        rest(tx);
        return Ok(());
    }
    if tx.shared().plan_mode {
        return Err(Refusal::new(
            Reason::Invalid,
            message!("session-plan-mode-is-on"),
        ));
    }

    let mut renewed = tx.shared().contract.clone().unwrap_or_default();
    renewed.is_in_force = true;
    access::renew(&mut renewed, &tx.facts);
    update(tx, |contract| *contract = renewed);
    pause::lift(tx);
    tasks::bring_back_steps(tx);
    let approved = tx.session().plans.approved.as_ref();
    let plan = approved
        .map(|approved| news::obligations(tx, &approved.plan))
        .unwrap_or_default();
    let tasks = tasks::in_words(tx);
    let notice =
        format!("The user wants the approved plan finished. Carry on with it.\n\n{plan}{tasks}");
    run::start_turn(tx, Opening::Notice(notice));
    Ok(())
}

/// Frees the next run of the plan, and ends the plan's access.
pub(super) fn rest(tx: &mut Transaction) {
    update(tx, |contract| {
        contract.is_in_force = false;
        contract.current_grants = None;
    });
}

/// Keeps the host's own record of a call that has ended. The report rests on this, and not on what
/// the model says.
///
/// The call's result is the event with this sequence number, and `output` is its text.
pub(crate) fn record_call(
    tx: &mut Transaction,
    finished: &ToolFinished,
    sequence: u64,
    output: &str,
) {
    if let Some(call) = &finished.call
        && call.kind() == ToolKind::Check
    {
        record_check(tx, &call.subject, finished, output);
        return;
    }
    evidence::record_screenshots(tx, finished, sequence);

    // A subagent with a worktree of its own does not write in the workspace.
    let is_in_workspace = tx.subagent().is_none() || tx.shared().workspace.is_empty();
    let has_saved_file = is_in_workspace && finished.lines_added + finished.lines_removed > 0;
    if has_saved_file || finished.has_changed_files() {
        forget_checks(tx);
        update(tx, |contract| {
            contract.is_out_of_date |= !contract.reported.is_empty() && !contract.checks.is_empty();
        });
    }

    // A save that no checkpoint shows still belongs in the report.
    let is_in_checkpoints = finished.span.as_ref().is_some_and(|span| !span.is_empty());
    if has_saved_file
        && !is_in_checkpoints
        && !finished.path.is_empty()
        && tx.session().contract_in_force().is_some()
    {
        update(tx, |contract| {
            for path in [&finished.path].into_iter().chain(&finished.other_paths) {
                add_path(&mut contract.unseen, path);
            }
        });
    }
}

/// Changes the contract, if there is one, and logs it if that made a difference.
pub(crate) fn update(tx: &mut Transaction, change: impl FnOnce(&mut Contract)) {
    let Some(old) = &tx.session().shared().contract else {
        return;
    };
    let mut new = old.clone();
    change(&mut new);
    if new != *old {
        tx.emit_for_session(Kind::ContractSet(new));
    }
}

/// Marks every check but the waived ones as not run, because files have changed.
pub(crate) fn forget_checks(tx: &mut Transaction) {
    update(tx, |contract| {
        for check in &mut contract.checks {
            if !check.is_waived() {
                check.set_outcome(CheckOutcome::NotRun);
                check.exit_code = None;
                check.tested = None;
                check.output.clear();
            }
        }
    });
}

/// Adds to one of a contract's lists of paths. The list travels in every snapshot, so it stops
/// growing at a limit. A path that is not on it is only raised again.
pub(super) fn add_path(list: &mut Vec<String>, path: &str) {
    if list.len() < 2 * FILES && !list.iter().any(|known| known == path) {
        list.push(path.to_owned());
    }
}

fn record_check(tx: &mut Transaction, command: &str, finished: &ToolFinished, output: &str) {
    let outcome = match finished.outcome() {
        ToolOutcome::Succeeded => CheckOutcome::Passed,
        ToolOutcome::Failed => CheckOutcome::Failed,
        ToolOutcome::Denied | ToolOutcome::Refused => CheckOutcome::Denied,
        ToolOutcome::Cancelled | ToolOutcome::Unknown | ToolOutcome::Backgrounded => {
            CheckOutcome::NotRun
        }
    };

    update(tx, |contract| {
        let mut checks = contract.checks.iter_mut();
        if let Some(check) = checks.find(|check| check.command == command && !check.is_waived()) {
            check.set_outcome(outcome);
            check.exit_code = finished.exit_code;
            check.tested.clone_from(&finished.span);
            check.output = match outcome {
                CheckOutcome::Failed => evidence::end_of_output(output),
                _ => String::new(),
            };
        }
    });
}

fn step_titles(plan: &Plan) -> Vec<String> {
    let steps = outline::steps(&plan.markdown);
    // With no step to leave open, the report would call any ending complete.
    if steps.is_empty() {
        return vec![outline::title(&plan.markdown).to_owned()];
    }
    steps.into_iter().map(|step| step.title).collect()
}
