//! The row of a tool call, or of a run of reads and searches that is folded into a count.

use std::sync::Arc;

use client::ToolRow;
use leptos::prelude::*;
use protocol::ToolKind;

use super::rows::{RowList, keyed_rows};
use super::tool_line::ToolLine;
use super::tool_output::{RunningOutput, ToolImages, ToolOutput};
use crate::text::t;
use crate::ui::Fold;

#[component]
pub fn ToolCalls(calls: Memo<Vec<Arc<ToolRow>>>) -> impl IntoView {
    let count = Memo::new(move |_| calls.read().len());
    let single_call = move || view! { <ToolCall calls index=0 /> };

    view! {
        <Show when=move || count.get() != 1 fallback=single_call>
            <Fold summary=move || view! { <span>{tally(&calls.read())}</span> }>
                <div class="nested">
                    <For each=move || 0..count.get() key=|index| *index let:index>
                        <ToolCall calls index />
                    </For>
                </div>
            </Fold>
        </Show>
    }
}

/// Counts the calls of a fold, as in "Read 2 files, 1 search".
fn tally(calls: &[Arc<ToolRow>]) -> String {
    let reads = calls
        .iter()
        .filter(|tool| tool.call.kind() == ToolKind::Read)
        .count();
    let searches = calls.len() - reads;

    let mut phrases = Vec::new();
    if reads > 0 {
        phrases.push(t!("read-files", count = reads));
    }
    if searches > 0 {
        phrases.push(t!("searches", count = searches));
    }
    phrases.join(&t!("comma"))
}

/// One call: a line that says what it did, and opens to its diff, its output or its subagent.
#[component]
fn ToolCall(calls: Memo<Vec<Arc<ToolRow>>>, index: usize) -> impl IntoView {
    let tool = Memo::new(move |_| calls.read().get(index).cloned().unwrap_or_default());
    let has_images = move || {
        tool.read()
            .finished
            .as_ref()
            .is_some_and(|finished| finished.images > 0)
    };
    let output = move || view! { <ToolOutput tool /> };

    view! {
        <Fold summary=move || view! { <ToolLine tool=tool.get() /> }>
            <Show when=move || !tool.read().subagent.is_empty() fallback=output>
                <SubagentTranscript tool />
            </Show>
        </Fold>
        <RunningOutput tool />
        <Show when=has_images>
            <ToolImages tool />
        </Show>
    }
}

#[component]
fn SubagentTranscript(tool: Memo<Arc<ToolRow>>) -> impl IntoView {
    let rows = keyed_rows(Memo::new(move |_| tool.read().subagent.clone()));

    view! {
        <div class="transcript subagent" role="group" aria-label=move || t!("subagent")>
            <RowList rows />
        </div>
    }
}
