//! The one line that says what a tool call did, and how it ended.

use std::sync::Arc;

use client::ToolRow;
use icondata_lu::{LuCheck, LuX};
use leptos::prelude::*;
use protocol::{ToolFinished, ToolKind, ToolOutcome};

use crate::state::use_app;
use crate::text::t;
use crate::ui::{Icon, LabelledIcon, LineCounts, Spinner};

#[component]
pub fn ToolLine(tool: Arc<ToolRow>) -> impl IntoView {
    let kind = tool.call.kind();
    let has_foreign_name = matches!(kind, ToolKind::Mcp | ToolKind::Other);

    let subject = tool.call.subject.clone();
    let subject = if subject.is_empty() {
        ().into_any()
    } else if matches!(kind, ToolKind::Agent | ToolKind::Amend) {
        view! { <span class="clip subject">{subject}</span> }.into_any()
    } else {
        view! { <code class="clip subject">{subject}</code> }.into_any()
    };
    let status = match tool.finished.clone() {
        Some(finished) => view! { <Outcome kind finished /> }.into_any(),
        None => view! { <InProgress call_key=tool.call.key.clone() /> }.into_any(),
    };

    view! {
        <span class="verb" class:clip=has_foreign_name>{move || verb(&tool)}</span>
        {subject}
        {status}
    }
}

/// Names what a call does, in the past tense once it has done it.
fn verb(tool: &ToolRow) -> String {
    let finished = tool.finished.as_ref();
    let has_succeeded =
        finished.is_some_and(|finished| finished.outcome() == ToolOutcome::Succeeded);
    let has_exited = finished.is_some_and(|finished| finished.exit_code.is_some());

    match tool.call.kind() {
        ToolKind::Read => t!("tool-read"),
        ToolKind::Search => t!("tool-search"),
        ToolKind::Write if has_succeeded => t!("tool-wrote"),
        ToolKind::Write => t!("tool-write"),
        ToolKind::Edit if has_succeeded => t!("tool-edited"),
        ToolKind::Edit => t!("tool-edit"),
        ToolKind::Shell if has_exited || has_succeeded => t!("tool-ran"),
        ToolKind::Shell => t!("tool-run"),
        ToolKind::Check => t!("tool-check"),
        ToolKind::JobOutput => t!("tool-job-output"),
        ToolKind::JobEnd => t!("tool-job-end"),
        ToolKind::Fetch if has_succeeded => t!("tool-fetched"),
        ToolKind::Fetch => t!("tool-fetch"),
        ToolKind::Agent => t!("subagent"),
        ToolKind::ToolSearch => t!("tool-tool-search"),
        ToolKind::McpManager => t!("servers"),
        ToolKind::Recall => t!("tool-recall"),
        ToolKind::Amend => t!("tool-amend"),
        ToolKind::Mcp => tool
            .call
            .name
            .trim_start_matches("mcp__")
            .replacen("__", " · ", 1),
        ToolKind::Plan
        | ToolKind::Task
        | ToolKind::Question
        | ToolKind::Other
        | ToolKind::Unknown => tool.call.name.clone(),
    }
}

/// A spinner, unless the call is a subagent or a command that waits for the user.
#[component]
fn InProgress(call_key: String) -> impl IntoView {
    let app = use_app();
    let is_waiting = move || {
        app.screen.read().open_asks.iter().any(|card| {
            let is_held = card
                .ask
                .connection()
                .is_some_and(|held| held.key == call_key || held.is_from_agent());
            is_held || card.ask.subagent_key == call_key
        })
    };

    view! {
        <Show when=is_waiting fallback=Spinner>
            <span class="wait">{move || t!("waits-for-you")}</span>
        </Show>
    }
}

#[component]
fn Outcome(kind: ToolKind, finished: ToolFinished) -> impl IntoView {
    let runs_something = matches!(
        kind,
        ToolKind::Shell | ToolKind::Check | ToolKind::Agent | ToolKind::Mcp | ToolKind::Other
    );
    let milliseconds = u64::from(finished.duration_ms);
    let exit_code = finished.exit_code;
    let failure = move || match exit_code {
        Some(code) => t!("exit-code", code = code),
        None => t!("failed"),
    };

    match finished.outcome() {
        ToolOutcome::Succeeded if runs_something => view! {
            <LabelledIcon class="row good" label=move || t!("succeeded")>
                <Icon icon=LuCheck />
            </LabelledIcon>
            <Duration milliseconds />
        }
        .into_any(),
        ToolOutcome::Succeeded => {
            view! { <LineCounts added=finished.lines_added removed=finished.lines_removed /> }
                .into_any()
        }
        ToolOutcome::Failed => view! {
            <span class="row bad"><Icon icon=LuX /> {failure}</span>
            <Duration milliseconds />
        }
        .into_any(),
        ToolOutcome::Refused => {
            view! { <span class="wait">{move || t!("refused")}</span> }.into_any()
        }
        ToolOutcome::Denied => view! { <span class="bad">{move || t!("denied")}</span> }.into_any(),
        ToolOutcome::Cancelled => view! { <span>{move || t!("cancelled")}</span> }.into_any(),
        ToolOutcome::Unknown => {
            view! { <span class="wait">{move || t!("outcome-unknown")}</span> }.into_any()
        }
        ToolOutcome::Backgrounded => {
            view! { <span>{move || t!("in-background")}</span> }.into_any()
        }
    }
}

/// Says how long a call took, to the nearest second, if that was a second or more.
#[component]
fn Duration(milliseconds: u64) -> impl IntoView {
    let seconds = (milliseconds + 500) / 1000;
    (milliseconds >= 1000).then(|| view! { <span>{move || t!("seconds", count = seconds)}</span> })
}
