//! The model's text, as blocks of Markdown. While it streams, only the last blocks are ever
//! redrawn.

use std::sync::Arc;

use client::ReplyRow;
use client::decoration::{decorate, decoration_query, file_of};
use client::markdown::{self, Blocks, OPEN_BLOCKS};
use gloo_timers::callback::Timeout;
use icondata_lu::{LuCopy, LuGitFork, LuList};
use leptos::ev::MouseEvent;
use leptos::html::Div;
use leptos::prelude::*;
use protocol::command::Action;
use protocol::inspect::Query;
use protocol::inspected::Answer;
use protocol::{Decorated, Rights, UseAsPlan};
use web_sys::{Element, Node};

use crate::browser;
use crate::state::{Page, use_app, use_drawn, use_page};
use crate::text::t;
use crate::ui::{Button, IconButton};

/// A Copy button says "Copied" for this long.
const COPIED_MS: u32 = 2000;

/// Where a block stands in a reply that may still be growing.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    Last,
    /// A later block has begun, but more text could still change this one.
    Open,
    /// No more text can change it.
    Frozen,
}

#[component]
pub fn Reply(reply: Memo<ReplyRow>) -> impl IntoView {
    let app = use_app();
    let parser = StoredValue::new(Blocks::default());
    let blocks = Memo::new(move |_| match &reply.read().text {
        Some(text) => markdown::blocks(text),
        None => parser.write_value().update(&app.partial.read()),
    });
    let count = Memo::new(move |_| blocks.read().len());

    let use_as_plan = move || {
        let step = reply.read().step;
        app.submit(Action::UseAsPlan(UseAsPlan { step }));
    };

    view! {
        <div class="reply" tabindex="-1">
            <div class="markdown">
                <For each=move || 0..count.get() key=|index| *index let:index>
                    <ReplyBlock index reply blocks count />
                </For>
            </div>
            <Show when=move || reply.read().cut_short>
                <small>{move || t!("cut-short")}</small>
            </Show>
            <Show when=move || reply.read().can_become_plan>
                <Button
                    class="plain"
                    icon=LuList
                    label=move || t!("use-as-plan")
                    on_click=use_as_plan
                />
            </Show>
            <Show when=move || reply.read().sequence != 0>
                <ReplyTools reply />
            </Show>
        </div>
    }
}

#[component]
fn ReplyTools(reply: Memo<ReplyRow>) -> impl IntoView {
    let app = use_app();
    let copy = move || browser::copy(&reply.get().text.unwrap_or_default());
    let fork = move || app.fork_session(reply.get().sequence + 1, None);

    view! {
        <div class="row-tools">
            <Show when=browser::can_copy>
                <IconButton icon=LuCopy label=move || t!("copy-reply") on_click=copy />
            </Show>
            <Show when=move || app.has_rights(Rights::Approve)>
                <IconButton icon=LuGitFork label=move || t!("fork-here") on_click=fork />
            </Show>
        </div>
    }
}

/// Follows one block of a reply.
///
/// A frozen block stops listening to the stream, so a delta costs the same however long the reply
/// is. It still listens to `reply`, which changes when a retry starts the text again or it is
/// final.
#[component]
fn ReplyBlock(
    index: usize,
    reply: Memo<ReplyRow>,
    blocks: Memo<Vec<Arc<str>>>,
    count: Memo<usize>,
) -> impl IntoView {
    let position = Memo::new(move |_| {
        reply.with(|_| ());
        if count.get_untracked() > index + OPEN_BLOCKS {
            Position::Frozen
        } else if count.get() > index + 1 {
            Position::Open
        } else {
            Position::Last
        }
    });
    let html = Memo::new(move |_| {
        reply.with(|_| ());
        let blocks = match position.get() {
            Position::Frozen => blocks.read_untracked(),
            Position::Open | Position::Last => blocks.read(),
        };
        blocks.get(index).cloned().unwrap_or_default()
    });
    let is_whole =
        Memo::new(move |_| position.get() != Position::Last || reply.read().text.is_some());

    view! { <DecoratedHtml html is_whole /> }
}

/// Draws a block. Once it is whole, its figures are drawn, its code gets colours and the names of
/// files become buttons.
#[component]
fn DecoratedHtml(html: Memo<Arc<str>>, is_whole: Memo<bool>) -> impl IntoView {
    let page = use_page();
    let node = NodeRef::<Div>::new();
    let drawn = StoredValue::new(String::new());
    let inspection = use_app().inspect(move || {
        if !is_whole.get() {
            return None;
        }
        decoration_query(&html.read()).map(Query::Decorate)
    });

    let whole_html = use_drawn(move || {
        if is_whole.get() {
            html.read().to_string()
        } else {
            String::new()
        }
    });

    Effect::new(move || {
        let decorations = match inspection.answer.get() {
            Some(Answer::Decorated(decorations)) => decorations,
            _ => Decorated::default(),
        };
        let Some(element) = node.get() else {
            return;
        };
        let copy_label = browser::can_copy().then(|| t!("copy"));
        let decorated = if is_whole.get() {
            decorate(&whole_html.read(), &decorations, copy_label.as_deref())
        } else {
            decorate(&html.read(), &decorations, copy_label.as_deref())
        };
        if decorated == *drawn.read_value() {
            return;
        }

        // Drawing would take the user's selection away, so it waits until the selection moves.
        if !drawn.read_value().is_empty() && has_selection(page, &element) {
            page.selection_changed.track();
        } else {
            element.set_inner_html(&decorated);
            drawn.set_value(decorated);
        }
    });

    let on_click = move |event: MouseEvent| {
        if let Ok(Some(button)) = event_target::<Element>(&event).closest("button") {
            press(page, button);
        }
    };

    view! { <div node_ref=node on:click=on_click></div> }
}

fn has_selection(page: Page, node: &Node) -> bool {
    page.has_selection.get_value()
        && browser::selection().is_some_and(|selection| {
            selection.contains_node_with_allow_partial_containment(node, true) == Ok(true)
        })
}

/// Handles a button that `decorate` wrote: Copy before a block of code, or the name of a file.
fn press(page: Page, button: Element) {
    if button.class_name() == "copy"
        && let Some(code) = button.next_element_sibling()
    {
        browser::copy(
            code.text_content()
                .unwrap_or_default()
                .trim_end_matches('\n'),
        );
        button.set_text_content(Some(&t!("copied")));
        Timeout::new(COPIED_MS, move || {
            button.set_text_content(Some(&t!("copy")))
        })
        .forget();
    } else {
        let words = button.text_content().unwrap_or_default();
        let (path, line) = file_of(&words);
        page.open_file(path, line);
    }
}
