//! The model's text. Only the block that is still being written is ever redrawn.

use std::sync::Arc;

use client::ReplyRow;
use client::decoration::{decorate, file_of, wishes};
use client::markdown::{self, Blocks, OPEN_BLOCKS};
use gloo_timers::callback::Timeout;
use icondata_lu::{LuCopy, LuGitFork, LuList};
use leptos::html::Div;
use leptos::prelude::*;
use protocol::command::Action;
use protocol::inspect::Query;
use protocol::inspected::Answer;
use protocol::{Decorated, Rights, UseAsPlan};

use crate::js;
use crate::reactive::{Memo, effect, memo};
use crate::shell::use_page;
use crate::state::use_app;
use crate::text::{label, tr};
use crate::widgets::{Each, button, icon_button, when};

const COPIED_MS: u32 = 2000;

pub fn reply(reply: Memo<ReplyRow>) -> AnyView {
    let (app, streaming) = (use_app(), StoredValue::new(Blocks::default()));
    let blocks = memo(move || match &reply.read().text {
        Some(text) => markdown::blocks(text),
        None => streaming.write_value().update(&app.partial.read()),
    });
    let count = memo(move || blocks.read().len());
    let block = move |index: usize| {
        // A frozen block does not listen to the stream, so a delta costs the same however long the reply is.
        let place = memo(move || {
            let is_frozen = count.get_untracked() > index + OPEN_BLOCKS;
            (
                if is_frozen {
                    OPEN_BLOCKS + 1
                } else {
                    count.get().saturating_sub(index)
                },
                reply.get(),
            )
        });
        let all = move || {
            if place.read().0 > OPEN_BLOCKS {
                blocks.read_untracked()
            } else {
                blocks.read()
            }
        };
        block(
            memo(move || all().get(index).cloned().unwrap_or_default()),
            memo(move || place.with(|(from_end, reply)| *from_end > 1 || reply.text.is_some())),
        )
    };
    let tools = move || {
        let copy = js::can_copy().then(|| {
            icon_button(LuCopy, label!(copy_reply), move || {
                js::copy(&reply.get().text.unwrap_or_default())
            })
        });
        let fork = app.may(Rights::Approve).then(|| {
            icon_button(LuGitFork, label!(fork_here), move || {
                app.fork(reply.get().sequence + 1, None)
            })
        });
        html! { <div class="row-tools">{copy} {fork}</div> }.into_any()
    };
    let use_as_plan = move || {
        app.act(Action::UseAsPlan(UseAsPlan {
            step: reply.get_untracked().step,
        }))
    };
    html! {
        <div class="reply" tabindex="-1">
            <div class="markdown"><Each each=move || 0..count.get() key=|index| *index children=block /></div>
            {when(move || reply.read().cut_short, || html! { <small>{label!(cut_short)}</small> }.into_any())}
            {when(move || reply.read().can_become_plan, move || button("plain", Some(LuList), label!(use_as_plan), use_as_plan))}
            {when(move || reply.read().sequence != 0, tools)}
        </div>
    }
    .into_any()
}

/// Its code and paths are dressed once it is whole.
fn block(html: Memo<Arc<str>>, is_whole: Memo<bool>) -> AnyView {
    let (page, node, drawn) = (
        use_page(),
        NodeRef::<Div>::new(),
        StoredValue::new(String::new()),
    );
    let asked = use_app().inspect(move || {
        is_whole
            .get()
            .then(|| wishes(&html.read()))?
            .map(Query::Decorate)
    });
    effect(move || {
        let known = if let Some(Answer::Decorated(known)) = asked.answer.get() {
            known
        } else {
            Decorated::default()
        };
        let (node, dressed) = (
            node.get()?,
            decorate(&html.read(), &known, js::can_copy().then(|| tr!(copy))),
        );
        if dressed == *drawn.read_value() {
            return None;
        }
        // Drawing would take the user's selection away, so it waits.
        let selection = window().get_selection().ok()??;
        if !drawn.read_value().is_empty()
            && !selection.is_collapsed()
            && selection
                .contains_node_with_allow_partial_containment(&node, true)
                .ok()?
        {
            page.selection.track();
        } else {
            node.set_inner_html(&dressed);
            drawn.set_value(dressed);
        }
        Some(())
    });
    let on_click = move |event: leptos::ev::MouseEvent| {
        let button = event_target::<web_sys::Element>(&event)
            .closest("button")
            .ok()??;
        match button
            .next_element_sibling()
            .filter(|_| button.class_name() == "copy")
        {
            Some(code) => {
                js::copy(code.text_content()?.trim_end_matches('\n'));
                button.set_text_content(Some(tr!(copied)));
                Timeout::new(COPIED_MS, move || button.set_text_content(Some(tr!(copy)))).forget();
            }
            None => page.file.set(
                button
                    .text_content()
                    .as_deref()
                    .map(file_of)
                    .map(|(path, line)| (path.to_owned(), line)),
            ),
        }
        Some(())
    };
    html! { <div node_ref=node on:click=move |event| on_click(event).unwrap_or_default()></div> }
        .into_any()
}
