//! A tool call: one line that says what it did, and opens to its diff or output.

use std::sync::Arc;

use client::ToolRow;
use icondata_lu::{LuCheck, LuX};
use leptos::prelude::*;
use protocol::{Image, Styled, ToolCall, ToolFinished, ToolKind, ToolOutcome};

use super::{diff, keyed, list};
use crate::changes::{Scope, counts};
use crate::reactive::{Memo, effect, memo};
use crate::shell::use_page;
use crate::state::use_app;
use crate::text::{label, tr};
use crate::widgets::{Each, Fold, button, icon, live, named_icon, spinner, when};

pub fn tools(tools: Memo<Vec<Arc<ToolRow>>>) -> AnyView {
    let count = memo(move || tools.read().len());
    let nth = move |index: usize| tool(memo(move || tools.read().get(index).cloned()));
    let is_single = memo(move || count.get() == 1);
    let fold = move || {
        let summary = html! { <span>{live(move || tally(&tools.read()))}</span> }.into_any();
        html! { <Fold summary><div class="nested"><Each each=move || 0..count.get() key=|index| *index children=nth /></div></Fold> }
    };
    live(move || {
        if is_single.get() {
            nth(0)
        } else {
            fold().into_any()
        }
    })
}

fn tally(tools: &[Arc<ToolRow>]) -> String {
    let reads = tools
        .iter()
        .filter(|tool| tool.call.kind() == ToolKind::Read)
        .count();
    let parts = [
        (reads, tr!(read_file), tr!(read_files, reads)),
        (
            tools.len() - reads,
            tr!(one_search),
            tr!(searches, tools.len() - reads),
        ),
    ];
    let phrases = parts
        .iter()
        .filter(|(count, ..)| *count > 0)
        .map(|(count, one, many)| if *count == 1 { *one } else { many });
    phrases.collect::<Vec<&str>>().join(tr!(comma))
}

fn tool(tool: Memo<Option<Arc<ToolRow>>>) -> AnyView {
    let summary = live(move || tool.get().map(|tool| line(&tool)));
    let has_subagent = memo(move || {
        tool.read()
            .as_ref()
            .is_some_and(|tool| !tool.subagent.is_empty())
    });
    let inside = move || {
        let has_subagent = has_subagent.get();
        untrack(|| {
            if has_subagent {
                subagent(tool)
            } else {
                contents(tool)
            }
        })
    };
    let has_images = move || {
        tool.read()
            .as_ref()
            .and_then(|tool| tool.finished.as_ref())
            .is_some_and(|finished| finished.images > 0)
    };
    let app = use_app();
    let tail = memo(move || {
        let tool = tool.get().filter(|tool| tool.finished.is_none())?;
        app.screen
            .read()
            .outputs
            .iter()
            .find(|output| output.key == tool.call.key)?
            .tail
            .clone()
    });
    let tail = live(move || {
        tail.get()
            .map(|tail| html! { <pre class="output tail" tabindex="0">{coloured(&tail)}</pre> })
    });
    html! { <Fold summary>{live(inside)}</Fold> {tail} {when(has_images, move || images(tool))} }
        .into_any()
}

fn coloured(Styled { text, runs }: &Styled) -> Vec<AnyView> {
    let mut rest = text.as_str();
    let run = |run: &u32| {
        let (text, after) = rest.split_at(rest.floor_char_boundary(*run as usize / 32));
        rest = after;
        let colour = [
            "", "muted", "bad", "good", "wait", "accent", "keyword", "string", "",
        ]
        .get(*run as usize % 16)
        .unwrap_or(&"");
        html! { <span class=*colour class:bold=run & 16 != 0>{text.to_owned()}</span> }.into_any()
    };
    runs.iter().map(run).collect()
}

/// They show with the row closed.
fn images(tool: Memo<Option<Arc<ToolRow>>>) -> AnyView {
    load_detail(tool);
    let image = |image: &Image| html! { <img alt=label!(tool_image) src=format!("data:{};base64,{}", image.media_type, image.base64) /> };
    html! { <div class="images">{live(move || Some(tool.get()?.detail.as_ref()?.images.iter().map(image).collect_view()))}</div> }.into_any()
}

fn subagent(tool: Memo<Option<Arc<ToolRow>>>) -> AnyView {
    let rows = keyed(memo(move || {
        tool.get()
            .map(|tool| tool.subagent.clone())
            .unwrap_or_default()
    }));
    html! { <div class="transcript subagent" role="group" aria-label=label!(subagent)>{list(rows)}</div> }.into_any()
}

fn line(ToolRow { call, finished, .. }: &ToolRow) -> AnyView {
    let has_worked = finished
        .as_ref()
        .is_some_and(|finished| finished.outcome() == ToolOutcome::Succeeded);
    let has_run = finished
        .as_ref()
        .is_some_and(|finished| finished.exit_code.is_some());
    let verb = match call.kind() {
        ToolKind::Read => tr!(tool_read),
        ToolKind::Search => tr!(tool_search),
        ToolKind::Write if has_worked => tr!(tool_wrote),
        ToolKind::Write => tr!(tool_write),
        ToolKind::Edit if has_worked => tr!(tool_edited),
        ToolKind::Edit => tr!(tool_edit),
        ToolKind::Shell if has_run || has_worked => tr!(tool_ran),
        ToolKind::Shell => tr!(tool_run),
        ToolKind::Check => tr!(tool_check),
        ToolKind::JobOutput => tr!(tool_job_output),
        ToolKind::JobEnd => tr!(tool_job_end),
        ToolKind::Fetch if has_worked => tr!(tool_fetched),
        ToolKind::Fetch => tr!(tool_fetch),
        ToolKind::Agent => tr!(subagent),
        ToolKind::ToolSearch => tr!(tool_tool_search),
        ToolKind::McpManager => tr!(mcp_servers),
        ToolKind::Recall => tr!(tool_recall),
        ToolKind::Mcp => &call
            .name
            .trim_start_matches("mcp__")
            .replacen("__", " · ", 1),
        ToolKind::Plan
        | ToolKind::Task
        | ToolKind::Question
        | ToolKind::Other
        | ToolKind::Unknown => &call.name,
    };
    let subject = (!call.subject.is_empty()).then(|| match call.kind() {
        ToolKind::Agent => {
            html! { <span class="clip subject">{call.subject.clone()}</span> }.into_any()
        }
        _ => html! { <code class="clip subject">{call.subject.clone()}</code> }.into_any(),
    });
    (
        html! { <span class:clip=matches!(call.kind(), ToolKind::Mcp | ToolKind::Other) class="verb">{verb.to_owned()}</span> },
        subject,
        finished.as_ref().map_or_else(|| under_way(call), |finished| result(call.kind(), finished)),
    )
        .into_any()
}

/// A subagent that waits for the user does not spin.
fn under_way(call: &ToolCall) -> AnyView {
    let (app, call) = (use_app(), call.clone());
    let is_waiting = memo(move || {
        app.screen
            .read()
            .open_asks
            .iter()
            .any(|card| card.ask.subagent_key == call.key)
    });
    live(move || {
        if is_waiting.get() {
            html! { <span class="wait">{label!(waits_for_you)}</span> }.into_any()
        } else {
            spinner()
        }
    })
}

fn result(kind: ToolKind, finished: &ToolFinished) -> AnyView {
    let seconds = (finished.duration_ms >= 1000)
        .then(|| html! { <span>{tr!(seconds, (finished.duration_ms + 500) / 1000)}</span> });
    let word = |class: &'static str, text: &'static str| {
        html! { <span class=class>{text}</span> }.into_any()
    };
    match finished.outcome() {
        ToolOutcome::Succeeded
            if matches!(
                kind,
                ToolKind::Shell
                    | ToolKind::Check
                    | ToolKind::Agent
                    | ToolKind::Mcp
                    | ToolKind::Other
            ) =>
        {
            (
                named_icon(icon(LuCheck), "row good", label!(succeeded)),
                seconds,
            )
                .into_any()
        }
        ToolOutcome::Succeeded => counts(finished.lines_added, finished.lines_removed),
        ToolOutcome::Failed => {
            let cause = finished
                .exit_code
                .map_or(tr!(failed).to_owned(), |code| tr!(exit_code, code));
            (
                html! { <span class="row bad">{icon(LuX)} {cause}</span> },
                seconds,
            )
                .into_any()
        }
        ToolOutcome::Refused => word("wait", tr!(refused)),
        ToolOutcome::Denied => word("bad", tr!(denied)),
        ToolOutcome::Cancelled => word("", tr!(cancelled)),
        ToolOutcome::Unknown => word("wait", tr!(outcome_unknown)),
        ToolOutcome::Backgrounded => word("", tr!(in_background)),
    }
}

fn load_detail(tool: Memo<Option<Arc<ToolRow>>>) {
    let app = use_app();
    effect(move || {
        if let Some(tool) = tool
            .get()
            .filter(|tool| tool.finished.is_some() && tool.detail.is_none() && app.is_online())
        {
            app.update(|client| client.load_detail(tool.sequence));
        }
    });
}

/// Fetched from the host when the row is opened.
fn contents(tool: Memo<Option<Arc<ToolRow>>>) -> AnyView {
    let (app, page) = (use_app(), use_page());
    load_detail(tool);
    let view = move || {
        let tool = tool.get()?;
        let command = matches!(tool.call.kind(), ToolKind::Shell | ToolKind::Check)
            .then(|| html! { <b>"$ "{tool.call.subject.clone()}"\n"</b> });
        let text = match &tool.detail {
            Some(protocol::Detail {
                styled: Some(styled),
                ..
            }) => {
                return Some(
                    html! { <pre class="output" tabindex="0">{command}{coloured(styled)}</pre> }
                        .into_any(),
                );
            }
            Some(protocol::Detail {
                diff: Some(change), ..
            }) => {
                let span = tool
                    .finished
                    .as_ref()
                    .and_then(|finished| finished.span.clone())
                    .filter(|span| change.omitted > 0 && !span.is_empty());
                let whole = span.map(|span| {
                    button("plain whole-diff", None, label!(whole_diff), move || {
                        page.changes.set(Some(Scope::Span(span.clone(), None)))
                    })
                });
                return Some((diff(change), whole).into_any());
            }
            Some(detail) => &detail.output,
            None if !app.is_online() => tr!(unreachable),
            None if tool.finished.is_some() => tr!(loading),
            None => tr!(working),
        };
        Some(html! { <pre class="output" tabindex="0">{command}{text.to_owned()}</pre> }.into_any())
    };
    let file = memo(move || tool.get()?.file(&app.screen.read().workspace));
    let open = move || {
        button("small open-file", None, label!(open_file), move || {
            page.file.set(file.get().map(|path| (path, 1)))
        })
    };
    (live(view), when(move || file.read().is_some(), open)).into_any()
}
