//! `Agent`: a subagent has a history of its own, and its parent's plan mode and permissions.

use i18n::Message;
use policy::{Decision, Need, ToolSpec, authorize, parse_arguments};
use protocol::event::Kind;
use protocol::{
    Access, Call, InboxItem, RunOutcome, RunStarted, SessionCreated, Sharing, ToolCall,
    ToolCallers, ToolDefinition, ToolEffect, ToolKind, ToolModes, ToolOutcome, shorten,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{CallError, follow, results};
use crate::run::{self, ending};
use crate::state::{Agent, OpenCall};
use crate::transaction::Transaction;

/// This many subagents run side by side, and further calls wait for their turn.
pub(crate) const AT_ONCE: usize = 4;
pub(super) const IN_ONE_RUN: usize = 50;
const SUBJECT_CHARS: usize = 80;
const REPORT_CHARS: usize = 30_000;

const SPEC: ToolSpec = ToolSpec {
    name: "Agent",
    description: "Hand a self-contained job, such as a wide search, to a subagent, and get its \
        report. It sees only your prompt, and may do only what you may. Up to 4 consecutive calls \
        in one reply run side by side.",
    kind: ToolKind::Agent,
    effect: ToolEffect::ChangesSession,
    modes: ToolModes::Both,
    callers: ToolCallers::MainAgent,
    sharing: Sharing::Redacted,
};

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// The whole job, and what to report.
    prompt: String,
    /// A few words for the user.
    description: Option<String>,
    /// Work on a new branch from HEAD, in a git worktree of its own. Not in plan mode.
    worktree: Option<bool>,
}

pub(super) fn definition() -> ToolDefinition {
    SPEC.definition::<Arguments>()
}

pub(super) fn subject(call: &Call) -> Option<String> {
    let arguments: Arguments = parse_arguments(call).ok()?;
    let description = arguments.description.filter(|text| !text.trim().is_empty());
    let text = description.unwrap_or(arguments.prompt);
    Some(shorten(text.trim().lines().next()?, SUBJECT_CHARS))
}

/// Starts a call's subagent. One that wants a worktree starts when the host has made that.
pub(super) fn delegate(tx: &mut Transaction, open: &OpenCall) -> Result<(), CallError> {
    let arguments: Arguments = parse_arguments(&open.request)?;
    if arguments.prompt.trim().is_empty() {
        return Err(CallError::EmptyPrompt);
    }
    if tx.agent().run.subagents_started >= IN_ONE_RUN {
        return Err(CallError::TooManySubagents);
    }

    if arguments.worktree == Some(true) {
        let need = Need::AddWorktree {
            job: &open.call.subject,
        };
        let decision = authorize(&tx.policy_context(open), need);
        follow(tx, open.call.clone(), decision);
    } else {
        super::start(tx, open.call.clone(), Access::Unspecified);
        start(tx, &open.call.key, String::new());
    }
    Ok(())
}

/// Starts a subagent in the worktree that the host has made for it.
pub(crate) fn enter_worktree(
    tx: &mut Transaction,
    call: ToolCall,
    worktree: Result<String, Message>,
) {
    if tx.session().subagents.contains_key(&call.key) {
        return;
    }
    match worktree {
        Ok(path) => start(tx, &call.key, path),
        Err(error) => results::answer(tx, call, ToolOutcome::Failed, error.to_string()),
    }
}

/// Gives their results to the calls whose subagents have ended. One with a worktree waits until the
/// host has tidied that, if the host may.
pub(crate) fn collect_reports(tx: &mut Transaction) {
    let keys: Vec<String> = tx
        .agent()
        .open_calls()
        .filter(|open| tx.session().subagents.contains_key(&open.call.key))
        .map(|open| open.call.key.clone())
        .collect();
    for key in keys {
        let session = tx.session();
        let Some((subagent, open)) = session.subagents.get(&key).zip(session.open_call(&key))
        else {
            continue;
        };
        if subagent.run.ending().is_none() {
            continue;
        }
        let has_worktree = !subagent.shared.workspace.is_empty();
        if has_worktree && may_remove_worktree(tx, open) {
            continue;
        }
        let note = worktree_note(subagent);
        report_back(tx, open.call.clone(), &note);
    }
}

/// Gives a call its subagent's report. `note` says what is left of the worktree.
pub(crate) fn report_back(tx: &mut Transaction, call: ToolCall, note: &str) {
    let Some(subagent) = tx.session().subagents.get(&call.key) else {
        return;
    };
    let ending = subagent.run.ending().cloned().unwrap_or_default();
    let report = match (ending.outcome(), &subagent.last_reply) {
        (RunOutcome::Finished, Some(reply)) => shorten(&reply.text, REPORT_CHARS),
        (RunOutcome::Finished, None) => "The subagent finished with no report.".to_owned(),
        (RunOutcome::Looping, _) => {
            "The subagent went round in circles, and was stopped.".to_owned()
        }
        _ => format!(
            "The subagent failed, maybe with its job partly done: {}",
            ending.error
        ),
    };
    let outcome = if ending.outcome() == RunOutcome::Finished {
        ToolOutcome::Succeeded
    } else {
        ToolOutcome::Failed
    };
    results::answer(tx, call, outcome, format!("{report}{note}"));
}

/// Ends the call's subagent, if it has one. It returns what the model must know of the subagent's
/// report and worktree.
pub(super) fn cut_off(tx: &mut Transaction, key: &str, cause: RunOutcome) -> String {
    let Some(subagent) = tx.session().subagents.get(key) else {
        return String::new();
    };
    let note = worktree_note(subagent);
    if subagent.run.ending().is_none() {
        tx.acting_for(Some(key.to_owned()), |tx| ending::cut_off(tx, cause));
        return note;
    }
    match &subagent.last_reply {
        Some(reply) => {
            let report = shorten(&reply.text, REPORT_CHARS);
            format!("\n\nThe subagent had already reported:\n{report}{note}")
        }
        None => note,
    }
}

fn may_remove_worktree(tx: &Transaction, open: &OpenCall) -> bool {
    let decision = authorize(&tx.policy_context(open), Need::RemoveWorktree);
    matches!(decision, Decision::Allow(_))
}

/// With an empty `worktree`, the subagent works in the session's workspace.
fn start(tx: &mut Transaction, key: &str, worktree: String) {
    let open = tx.agent().open_call(key);
    let arguments = open.and_then(|open| parse_arguments::<Arguments>(&open.request).ok());
    let prompt = arguments
        .map(|arguments| arguments.prompt)
        .unwrap_or_default();
    let planning = tx.in_plan_mode();

    tx.acting_for(Some(key.to_owned()), |tx| {
        tx.emit(Kind::Created(SessionCreated {
            workspace: worktree,
            ..SessionCreated::default()
        }));
        tx.emit(Kind::RunStarted(RunStarted {
            planning,
            compacting: false,
        }));
        tx.emit(Kind::ItemClaimed(InboxItem {
            id: key.to_owned(),
            text: prompt,
            ..InboxItem::default()
        }));
        run::start_request(tx);
    });
}

fn worktree_note(subagent: &Agent) -> String {
    match subagent.shared.workspace.as_str() {
        "" => String::new(),
        path => format!("\n\n[Its worktree is still at {path}.]"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_model_is_told_the_real_number_that_run_side_by_side() {
        assert!(SPEC.description.contains(&format!("Up to {AT_ONCE} ")));
    }
}
