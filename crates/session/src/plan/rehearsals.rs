//! A plan's checks are tried on a throwaway copy while the plan waits, so that its card and its
//! report can tell what was already failing. Nothing waits for a rehearsal.

use protocol::event::Kind;
use protocol::{Plan, Rehearsal, RehearsalOutcome, Rehearsed};

use crate::transaction::Transaction;

/// Returns the entries that a plan's card starts with, one for each check.
pub(super) fn entries(plan: &Plan, has_overlays: bool) -> Vec<Rehearsal> {
    let mut entries = Vec::new();
    for command in &plan.checks {
        let uses = plan.uses.as_ref();
        let outcome = if uses.is_some_and(|uses| uses.has_command(command)) {
            RehearsalOutcome::NeedsAccess
        } else if has_overlays {
            RehearsalOutcome::Pending
        } else {
            RehearsalOutcome::NoCopy
        };
        entries.push(Rehearsal {
            command: command.clone(),
            outcome: outcome.into(),
        });
    }
    entries
}

/// Logs a check's result, unless its plan has been decided or it has one already.
pub(crate) fn take_result(tx: &mut Transaction, rehearsed: Rehearsed) {
    let Some((plan, result)) = tx
        .session()
        .plan_in_rehearsal()
        .zip(rehearsed.rehearsal.as_ref())
    else {
        return;
    };
    if plan.id() == rehearsed.plan_id
        && plan.rehearsal_of(&result.command) == RehearsalOutcome::Pending
        && result.outcome() != RehearsalOutcome::Pending
    {
        tx.emit(Kind::Rehearsed(rehearsed));
    }
}

/// Marks the checks that have no result as not tried, so that nothing starts them again.
pub(crate) fn drop_unfinished(tx: &mut Transaction) {
    let Some(plan) = tx.session().plan_in_rehearsal().cloned() else {
        return;
    };
    for entry in &plan.rehearsals {
        let result = Rehearsal {
            command: entry.command.clone(),
            outcome: RehearsalOutcome::NotTried.into(),
        };
        let rehearsed = Rehearsed {
            plan_id: plan.id().to_owned(),
            rehearsal: Some(result),
        };
        take_result(tx, rehearsed);
    }
}
