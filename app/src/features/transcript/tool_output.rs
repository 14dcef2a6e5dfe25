//! What a tool call put out: text, coloured text, a diff, or images.

use std::sync::Arc;

use client::ToolRow;
use leptos::prelude::*;
use protocol::{Detail, Diff, Styled, ToolKind};

use crate::state::{ChangesScope, use_app, use_page};
use crate::text::t;
use crate::ui::{Button, DiffView};

/// The class for each colour of a `Styled` run.
const COLOUR_CLASSES: [&str; 8] = [
    "", "muted", "bad", "good", "wait", "accent", "keyword", "string",
];

/// The inside of a call's fold. The host sends it only when it is opened.
#[component]
pub fn ToolOutput(tool: Memo<Arc<ToolRow>>) -> impl IntoView {
    let app = use_app();
    let page = use_page();
    load_detail(tool);

    let output = move || {
        let tool = tool.get();
        let text = match &tool.detail {
            Some(Detail {
                styled: Some(styled),
                ..
            }) => coloured(styled).into_any(),
            Some(Detail {
                diff: Some(diff), ..
            }) => {
                return view! { <ToolDiff diff=diff.clone() tool=tool.clone() /> }.into_any();
            }
            Some(detail) => detail.output.clone().into_any(),
            None if !app.is_online() => t!("unreachable").into_any(),
            None if tool.finished.is_some() => t!("loading").into_any(),
            None => t!("working").into_any(),
        };
        let is_command = matches!(tool.call.kind(), ToolKind::Shell | ToolKind::Check);
        let command = is_command.then(|| view! { <b>{format!("$ {}\n", tool.call.subject)}</b> });
        view! { <pre class="output" tabindex="0">{command} {text}</pre> }.into_any()
    };

    let path = Memo::new(move |_| tool.read().file(&app.screen.read().workspace));
    let open_file = move || {
        if let Some(path) = path.get() {
            page.open_file(&path, 1);
        }
    };

    view! {
        {output}
        <Show when=move || path.read().is_some()>
            <Button class="small open-file" label=move || t!("open-file") on_click=open_file />
        </Show>
    }
}

/// The diff of a call. If it was cut short, a button opens the whole of it in the Changes panel.
#[component]
fn ToolDiff(diff: Diff, tool: Arc<ToolRow>) -> impl IntoView {
    let page = use_page();
    let span = tool
        .finished
        .as_ref()
        .and_then(|finished| finished.span.clone());
    let whole = match span {
        Some(span) if diff.omitted > 0 && !span.is_empty() => {
            Some(ChangesScope::Span { span, path: None })
        }
        _ => None,
    };

    view! {
        <DiffView diff />
        <ShowLet some=whole let:scope>
            <Button
                class="plain whole-diff"
                label=move || t!("whole-diff")
                on_click=move || page.changes.set(Some(scope.clone()))
            />
        </ShowLet>
    }
}

/// The last lines of a command that is still running. They show with the row closed.
#[component]
pub fn RunningOutput(tool: Memo<Arc<ToolRow>>) -> impl IntoView {
    let app = use_app();
    let tail = Memo::new(move |_| {
        let tool = tool.read();
        if tool.finished.is_some() {
            return None;
        }
        let screen = app.screen.read();
        let output = screen
            .outputs
            .iter()
            .find(|output| output.key == tool.call.key)?;
        output.tail.clone()
    });

    view! {
        <Show when=move || tail.read().is_some()>
            <pre class="output tail" tabindex="0">{move || tail.read().as_ref().map(coloured)}</pre>
        </Show>
    }
}

/// The images that a call returned. They show with the row closed.
#[component]
pub fn ToolImages(tool: Memo<Arc<ToolRow>>) -> impl IntoView {
    load_detail(tool);
    let images = move || {
        let tool = tool.get();
        let images = tool.detail.iter().flat_map(|detail| &detail.images);
        let urls = images.map(|image| format!("data:{};base64,{}", image.media_type, image.base64));
        urls.map(|url| view! { <img alt=move || t!("tool-image") src=url /> })
            .collect_view()
    };

    view! { <div class="images">{images}</div> }
}

/// Asks the host for a call's output, once the call has finished.
fn load_detail(tool: Memo<Arc<ToolRow>>) {
    let app = use_app();
    Effect::new(move || {
        let tool = tool.get();
        if tool.finished.is_some() && tool.detail.is_none() && app.is_online() {
            app.update_client(|client| client.load_detail(tool.sequence));
        }
    });
}

/// Draws text with a terminal's colours.
///
/// Each run is its length in bytes times 32, plus 16 if it is bold, plus its colour.
fn coloured(styled: &Styled) -> Vec<AnyView> {
    let mut rest = styled.text.as_str();
    let mut spans = Vec::new();
    for &run in &styled.runs {
        let length = run as usize / 32;
        let is_bold = run & 16 != 0;
        let class = COLOUR_CLASSES
            .get(run as usize % 16)
            .copied()
            .unwrap_or_default();

        let (text, after) = rest.split_at(rest.floor_char_boundary(length));
        rest = after;
        spans.push(
            view! { <span class=class class:bold=is_bold>{text.to_owned()}</span> }.into_any(),
        );
    }
    spans
}
