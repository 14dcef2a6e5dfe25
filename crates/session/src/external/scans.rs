//! The host scans the workspace while an outside agent works, since it runs its own tools. A change
//! that an unconfined agent makes in plan mode is a *violation*, which the user can have put back.

use protocol::event::Kind;
use protocol::{Amendment, Approval, Ask, Checkpointed, Fence, ToolCall};

use crate::calls::approvals;
use crate::checkpoints;
use crate::input::WorkspaceScan;
use crate::plan::{amendments, contract};
use crate::transaction::Transaction;

/// The limit on open cards about violations. A program that writes all the time would otherwise
/// fill the page with them.
const OPEN_CARDS: usize = 10;

/// Says whether a revert has come in between, which would pass for the agent's work.
pub(super) fn is_stale(tx: &Transaction, scan: &WorkspaceScan) -> bool {
    let newest = tx.shared().span.as_ref().map_or("", |span| &span.after);
    !scan.span.after.is_empty() && (scan.watched.before != newest || tx.shared().restoring > 0)
}

/// Takes a scan that no call's end and no event asked for.
pub(super) fn take_scan(tx: &mut Transaction, scan: &WorkspaceScan) {
    if is_stale(tx, scan) {
        return;
    }
    checkpoints::record_scan(tx, scan);
    if scan.span.is_empty() {
        return;
    }

    tx.emit(Kind::Checkpointed(Checkpointed {
        asked: None,
        id: scan.span.after.clone(),
        during_call: !tx.agent().calls.is_empty(),
        overlaps: scan.overlaps.clone(),
    }));
    if !scan.is_trivial {
        contract::forget_checks(tx);
    }
    amendments::raise_unplanned(tx, ToolCall::default(), scan);
}

/// Opens a card for the scan's changes that no open card has yet.
pub(crate) fn raise_violation(tx: &mut Transaction, call: ToolCall, scan: &WorkspaceScan) {
    let open: Vec<&Amendment> = tx
        .session()
        .main
        .violations()
        .filter_map(Ask::amendment)
        .collect();
    if open.len() >= OPEN_CARDS {
        return;
    }
    let known = Fence {
        paths: open.iter().flat_map(|open| open.paths.clone()).collect(),
        patterns: Vec::new(),
    };
    if let Some(mut changes) = amendments::changes_outside(scan, &known) {
        changes.while_planning = true;
        approvals::seek(tx, call, Approval::of(changes));
    }
}

/// Closes the cards about violations once work starts. Reverting later would take along whatever
/// work has been done on those files since.
pub(crate) fn withdraw_violations(tx: &mut Transaction) {
    let cards: Vec<Ask> = tx.agent().violations().cloned().collect();
    for ask in &cards {
        approvals::withdraw(tx, ask);
    }
}
