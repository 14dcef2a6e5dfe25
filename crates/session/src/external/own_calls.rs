//! The calls that an outside agent and its subagents run themselves. Each is named by the agent's
//! own id for it.

use policy::{Decision, Need, OutsideRequest, authorize};
use protocol::event::Kind;
use protocol::{Reply, RunOutcome, StepStarted};

use super::{record_and_go_on, scans};
use crate::calls::{self, approvals, results};
use crate::input::{CallLabel, ToolReport};
use crate::run::replies;
use crate::state::{CallStage, OpenCall};
use crate::transaction::Transaction;

/// A call is logged as started when it appears, since the agent need not ask.
pub(super) fn take_call(tx: &mut Transaction, reply: Reply, label: CallLabel) {
    let calls = calls::identify(tx.shared().step, &reply, vec![label]);
    record_and_go_on(tx, reply, calls.clone());
    for call in calls {
        tx.emit(Kind::ToolStarted(call));
    }
}

/// Logs what a subagent has said or called under the call that started it. Subagents go one level
/// deep, and end with their call, so anything else stands as the agent's own.
pub(super) fn take_from_subagent(
    tx: &mut Transaction,
    parent: &str,
    reply: Reply,
    label: Option<CallLabel>,
) {
    let Some(key) = subagent_for(tx, parent) else {
        match label {
            Some(label) => take_call(tx, reply, label),
            None => record_and_go_on(tx, reply, Vec::new()),
        }
        return;
    };
    tx.acting_for(Some(key), |tx| {
        // A reply and its calls are known by their request, so each needs one.
        tx.emit(Kind::StepStarted(StepStarted { continues: true }));
        let calls = calls::identify(tx.shared().step, &reply, Vec::from_iter(label));
        replies::record(tx, reply, calls.clone());
        for call in calls {
            tx.emit(Kind::ToolStarted(call));
        }
    });
}

/// A call that is allowed needs no event.
pub(super) fn take_request(tx: &mut Transaction, id: &str, request: OutsideRequest) {
    for_call(
        tx,
        |open| open.request.id == id,
        |tx, open| {
            let mut call = open.call.clone();
            call.set_kind(request.kind);
            match authorize(&tx.policy_context(&open), Need::OutsideCall(request)) {
                Decision::Allow(_) => {}
                decision => calls::follow(tx, call, decision),
            }
        },
    );
}

/// Answers a call that is due because the user has allowed it, and says whether there was one.
pub(super) fn answer_next(tx: &mut Transaction) -> bool {
    for_call(
        tx,
        |open| open.stage == CallStage::Due,
        |tx, open| {
            let need = Need::AllowedOutsideCall(open.call.kind());
            match authorize(&tx.policy_context(&open), need) {
                Decision::Allow(_) => tx.emit(Kind::ToolStarted(open.call)),
                decision => calls::follow(tx, open.call, decision),
            }
        },
    )
}

pub(super) fn take_result(
    tx: &mut Transaction,
    id: &str,
    label: CallLabel,
    mut report: ToolReport,
) {
    report.scan.take_if(|scan| scans::is_stale(tx, scan));
    for_call(
        tx,
        |open| open.request.id == id,
        |tx, open| {
            let mut call = open.call;
            call.set_kind(label.kind);
            call.subject = label.subject;
            approvals::withdraw_for_call(tx, &call.key);
            results::take_report(tx, call, report);
        },
    );
}

/// Closes the calls that a call's subagent has left open, before that call gets its result.
pub(crate) fn close_subagent(tx: &mut Transaction, key: &str) {
    let subagent = tx.session().subagents.get(key);
    if subagent.is_some_and(|subagent| subagent.runs_own_tools()) {
        tx.acting_for(Some(key.to_owned()), |tx| {
            results::cancel_calls(tx, RunOutcome::Finished, |_, _| true);
        });
    }
}

/// Returns the key under which the work of the open call with this id is logged.
fn subagent_for(tx: &Transaction, id: &str) -> Option<String> {
    let session = tx.session();
    let parent = session
        .agents_own_calls()
        .find(|open| open.request.id == id)?;
    let key = parent.call.key.as_str();
    let (subagent, _) = session
        .agents()
        .find(|(_, agent)| agent.open_call(key).is_some())?;
    Some(subagent.unwrap_or(key).to_owned())
}

/// Applies a rule to the first call that `is_meant`, for the agent that made it. It returns false
/// if there is no such call.
fn for_call(
    tx: &mut Transaction,
    is_meant: impl Fn(&OpenCall) -> bool,
    rule: impl FnOnce(&mut Transaction, OpenCall),
) -> bool {
    let found = tx.session().agents_own_calls().find(|open| is_meant(open));
    let Some(open) = found.cloned() else {
        return false;
    };
    let key = open.call.key.clone();
    tx.for_agent(|agent| agent.open_call(&key).is_some(), |tx| rule(tx, open));
    true
}
