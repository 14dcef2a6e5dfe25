//! The way of a tool call, from the model's reply to its result.
//!
//! [`identify`] gives each call of a reply a key. [`dispatch_next`] then takes the calls in turn,
//! and asks the policy about each. A call that is allowed is logged as started, which makes it an
//! effect for the host. One that needs the user waits on a card, and is then dispatched again.
//! Every call gets exactly one result.

pub(crate) mod approvals;
pub(crate) mod connections;
mod error;
pub(crate) mod forms;
pub(crate) mod jobs;
pub(crate) mod network_access;
pub(crate) mod questions;
pub(crate) mod results;
pub(crate) mod subagents;

use std::hash::{DefaultHasher, Hash, Hasher};

use policy::{Decision, Need, authorize, rules_of};
use protocol::event::Kind;
use protocol::{
    Access, Call, Reply, ToolCall, ToolDefinition, ToolEffect, ToolKind, ToolOutcome, shorten,
};

pub(crate) use self::error::CallError;
use crate::input::CallLabel;
use crate::plan::{access, drafts, proposal, requests, tasks};
use crate::state::{Agent, CallStage, OpenCall};
use crate::transaction::Transaction;

const NAME_CHARS: usize = 128;

/// Returns the tools that change only the session. The rules answer their calls themselves.
pub fn own_tools() -> Vec<ToolDefinition> {
    vec![
        questions::definition(),
        subagents::definition(),
        proposal::definition(),
        tasks::create_definition(),
        tasks::update_definition(),
        requests::definition(),
    ]
}

/// Returns what the row of a call to one of those tools shows.
pub fn own_subject(kind: ToolKind, call: &Call) -> Option<String> {
    match kind {
        ToolKind::Agent => subagents::subject(call),
        ToolKind::Amend => requests::subject(call),
        _ => None,
    }
}

/// Gives each of a reply's calls a key that is unique in the session, as providers' ids are not.
pub(crate) fn identify(request: u64, reply: &Reply, labels: Vec<CallLabel>) -> Vec<ToolCall> {
    let mut labels = labels.into_iter();
    let mut calls = Vec::new();
    for (index, call) in reply.calls().enumerate() {
        let label = labels.next().unwrap_or_default();
        let ignored = call.intent.as_ref().map(|intent| intent.ignored.clone());
        let call = &call.as_meant();
        calls.push(ToolCall {
            key: format!("{request}.{index}"),
            name: shorten(&call.name, NAME_CHARS),
            kind: label.kind.into(),
            rules: label.rules,
            subject: label.subject,
            server: label.server,
            fingerprint: fingerprint(call),
            access: Access::Unspecified.into(),
            is_hosted: false,
            ignored: ignored.unwrap_or_default(),
        });
    }
    calls
}

/// Starts the next call, asks about it, or answers it on the spot. It returns false if the next
/// call has to wait for another.
pub(crate) fn dispatch_next(tx: &mut Transaction) -> bool {
    let Some(open) = next_call(tx.agent()).cloned() else {
        return false;
    };
    dispatch(tx, open);
    true
}

/// Asks the policy about a call that is due, and does what it decides.
pub(crate) fn dispatch(tx: &mut Transaction, open: OpenCall) {
    let need = Need::StartCall {
        call: &open.call,
        request: &open.request,
    };
    let decision = authorize(&tx.policy_context(&open), need);
    if open.is_unsafe && !matches!(decision, Decision::Refuse(_)) {
        let error = CallError::NotUnderstood.to_string();
        results::answer(tx, open.call, ToolOutcome::Failed, error);
        return;
    }

    let is_own_tool = rules_of(&open.call).effect() == ToolEffect::ChangesSession;
    if is_own_tool && matches!(decision, Decision::Allow(_)) {
        if let Err(error) = run_own_tool(tx, &open) {
            results::answer(tx, open.call, ToolOutcome::Failed, error.to_string());
        }
    } else {
        follow(tx, open.call, decision);
    }
}

/// Does what the policy has decided for a call.
pub(crate) fn follow(tx: &mut Transaction, call: ToolCall, decision: Decision) {
    match decision {
        Decision::Allow(access) => start(tx, call, access),
        Decision::Ask(approval) => approvals::seek(tx, call, approval),
        Decision::Refuse(denial) => results::refuse(tx, call, &denial),
    }
}

fn start(tx: &mut Transaction, mut call: ToolCall, access: Access) {
    call.set_access(access);
    if access == Access::Unconfined && rules_of(&call).effect() == ToolEffect::RunsCommand {
        access::record_unconfined(tx, &call.key);
    }
    tx.emit(Kind::ToolStarted(call));
}

fn run_own_tool(tx: &mut Transaction, open: &OpenCall) -> Result<(), CallError> {
    match open.call.kind() {
        ToolKind::Plan if open.call.is_hosted => drafts::submit(tx, open),
        ToolKind::Plan => proposal::submit(tx, open),
        ToolKind::Amend => requests::ask(tx, open),
        ToolKind::Task => tasks::change(tx, open),
        ToolKind::Question => questions::ask(tx, open),
        ToolKind::Agent => subagents::delegate(tx, open),
        _ => Err(policy::Denial::UnknownTool(open.call.name.clone()).into()),
    }
}

/// Calls run one at a time and in order, but for subagents, which run side by side.
/// `ExitPlanMode` goes last, since it ends the run.
fn next_call(agent: &Agent) -> Option<&OpenCall> {
    let (due, begun): (Vec<&OpenCall>, Vec<&OpenCall>) = agent
        .open_calls()
        .partition(|open| open.stage == CallStage::Due);
    let before_plan = due.iter().find(|open| open.call.kind() != ToolKind::Plan);
    let next = *before_plan.or(due.first())?;

    let is_subagent = |open: &OpenCall| open.call.kind() == ToolKind::Agent;
    let may_join = is_subagent(next)
        && begun.iter().all(|open| is_subagent(open))
        && begun.len() < subagents::AT_ONCE;
    // An outside agent puts its calls in order itself.
    (begun.is_empty() || may_join || next.call.is_hosted).then_some(next)
}

/// The result is equal for calls with the same name and arguments.
fn fingerprint(call: &Call) -> u64 {
    let mut hasher = DefaultHasher::new();
    (&call.name, &call.arguments).hash(&mut hasher);
    hasher.finish()
}
