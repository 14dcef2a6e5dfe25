//! The calls that an outside agent makes to the host's tools, over MCP.
//!
//! Such a call is authorised and run like one of the host's own agent, so it can decide nothing for
//! the user. The agent waits only a short while for the result. After that the call is *deferred*:
//! it stays open, also after the agent's turn, and its result goes to the agent as a notice.

use policy::Denial;
use protocol::event::Kind;
use protocol::{CallDeferred, Reply, ToolCall, ToolDefinition, ToolKind, ToolOutcome};

use super::record_and_go_on;
use crate::calls::{self, CallError, results};
use crate::input::CallLabel;
use crate::state::{CallStage, OpenCall};
use crate::transaction::Transaction;

/// What the agent is answered in place of a deferred call's result.
pub const DEFERRED_ANSWER: &str = "This has no result yet: it waits for the user, or is still \
    running. Do not repeat it, and do not assume its outcome. End your turn now, and you will be \
    told the result.";

/// The limit on hosted calls that have no result yet.
pub(crate) const OPEN_CALLS: usize = 16;

/// Each tool's name, and its description if that differs from the one for the host's own agent.
const TOOLS: [(&str, Option<&str>); 6] = [
    (
        "ExitPlanMode",
        Some(
            "Submit your plan to Countersign for the user's approval, with its files, checks and \
             access. In plan mode, always end with this tool, in place of any other way to \
             present a plan. Then end your turn; you will be told the decision.",
        ),
    ),
    (
        "TaskUpdate",
        Some(
            "Set the status of one of the approved plan's numbered steps, which the user watches: \
             in_progress when you start it, completed as soon as it is done.",
        ),
    ),
    ("AmendPlan", None),
    ("AskUserQuestion", None),
    ("CodeSearch", None),
    (
        "Bash",
        Some(
            "Have Countersign run a command. Use it only for a command that has to run outside \
             the sandbox, or in plan mode for a build or a test that writes: it then gets a \
             throwaway copy of the workspace. Use your own shell for everything else.",
        ),
    ),
];

/// Returns what the MCP server tells the agent's model about its tools.
pub fn hosted_instructions(has_index: bool) -> String {
    let mut instructions = include_str!("../../prompts/hosted.md").to_owned();
    if has_index {
        instructions += "\n";
        instructions += include_str!("../../prompts/code-search.md");
    }
    instructions
}

/// Returns the tools that an outside agent is served, given those of the host's own agent.
pub fn hosted_tools(built_in: &[ToolDefinition]) -> Vec<ToolDefinition> {
    let mut tools = Vec::new();
    for (name, description) in TOOLS {
        let Some(mut tool) = built_in.iter().find(|tool| tool.name == name).cloned() else {
            continue;
        };
        if let Some(description) = description {
            description.clone_into(&mut tool.description);
        }
        tools.push(tool);
    }
    tools
}

/// Logs a call as due, unless it is to a tool that is not served or is one too many.
pub(super) fn take_call(tx: &mut Transaction, reply: Reply, label: CallLabel) {
    let already_open = open_calls(tx).count();
    let mut calls = calls::identify(tx.shared().step, &reply, vec![label]);
    for call in &mut calls {
        call.is_hosted = true;
    }
    record_and_go_on(tx, reply, calls.clone());
    for call in calls {
        if TOOLS.iter().all(|(name, _)| *name != call.name) {
            let denial = Denial::UnknownTool(call.name.clone());
            results::refuse(tx, call, &denial);
        } else if already_open >= OPEN_CALLS {
            let error = CallError::TooManyHostedCalls.to_string();
            results::answer(tx, call, ToolOutcome::Failed, error);
        }
    }
}

/// Dispatches a call that is due, and says whether there was one. No call waits for another, but a
/// command waits while files are checkpointed or restored.
pub(super) fn dispatch_next(tx: &mut Transaction) -> bool {
    let may_run_commands = tx.session().checkpoints.due.is_empty();
    let next = open_calls(tx).find(|open| {
        open.stage == CallStage::Due && (may_run_commands || open.call.kind() != ToolKind::Shell)
    });
    let Some(open) = next.cloned() else {
        return false;
    };
    calls::dispatch(tx, open);
    true
}

/// Defers the call with this id. If its result has come just too late, that is told now.
pub(super) fn defer(tx: &mut Transaction, id: &str) {
    let open = open_calls(tx).find(|open| open.request.id == id && !open.is_deferred);
    if let Some(key) = open.map(|open| open.call.key.clone()) {
        tx.emit(Kind::CallDeferred(CallDeferred { key }));
        return;
    }
    let mut results = tx.session().outside.results.iter();
    if let Some(result) = results.find(|result| result.id == id).cloned() {
        let key = result.call.key.clone();
        tx.emit(Kind::CallDeferred(CallDeferred { key }));
        tx.notice(result_in_words(
            &result.call,
            result.outcome,
            &result.output,
        ));
    }
}

/// An agent that has ended its turn waits for nothing.
pub(super) fn defer_all(tx: &mut Transaction) {
    let awaited = open_calls(tx).filter(|open| !open.is_deferred);
    let keys: Vec<String> = awaited.map(|open| open.call.key.clone()).collect();
    for key in keys {
        tx.emit(Kind::CallDeferred(CallDeferred { key }));
    }
}

/// Says whether the agent is told that a call with this outcome went wrong.
pub(super) fn is_error(outcome: ToolOutcome) -> bool {
    !matches!(outcome, ToolOutcome::Succeeded | ToolOutcome::Backgrounded)
}

/// Returns the notice with a deferred call's result. The result is indented, so that a command's
/// output cannot pose as the host's own words.
pub(crate) fn result_in_words(call: &ToolCall, outcome: ToolOutcome, output: &str) -> String {
    let ending = if is_error(outcome) {
        "did not succeed"
    } else {
        "has ended"
    };
    let name = format!("{} {}", call.name, call.subject.replace('\n', " "));
    format!(
        "Your call to Countersign's {} {ending}. Carry on from its result:\n\
         <result>\n  {}\n</result>",
        name.trim_end(),
        output.replace('\n', "\n  ")
    )
}

fn open_calls(tx: &Transaction) -> impl Iterator<Item = &OpenCall> {
    tx.agent().open_calls().filter(|open| open.call.is_hosted)
}
