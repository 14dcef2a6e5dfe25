//! The user can let the approved plan do without one of its checks, before or after its report.

use protocol::{CheckOutcome, Contract, Reason, Refusal, ToolKind, ToolOutcome};

use super::contract;
use super::terms::TermsError;
use crate::calls::{approvals, results};
use crate::transaction::Transaction;

/// Waives a check for good. If it is running, asking or waiting for its turn, it is cancelled.
pub(crate) fn waive(tx: &mut Transaction, command: &str) -> Result<(), Refusal> {
    let command = command.trim();
    let mut checks = tx.shared().contract.iter().flat_map(|plan| &plan.checks);
    if !checks.any(|check| check.command == command) {
        let error = TermsError::NoSuchCheck(command.to_owned());
        return Err(Refusal::new(Reason::NotFound, &error));
    }
    contract::update(tx, |contract| mark(contract, command));

    let mut calls = tx.agent().calls.iter().map(|open| &open.call);
    let open = calls.find(|call| call.kind() == ToolKind::Check && call.subject == command);
    if let Some(call) = open.cloned() {
        approvals::withdraw_for_call(tx, &call.key);
        let output = "The user waived this check.".to_owned();
        results::answer(tx, call, ToolOutcome::Cancelled, output);
    }
    Ok(())
}

/// A waived check speaks of no files, so it can never be out of date.
pub(super) fn mark(contract: &mut Contract, command: &str) {
    for check in &mut contract.checks {
        if check.command == command {
            check.set_outcome(CheckOutcome::Waived);
            check.tested = None;
        }
    }
}
