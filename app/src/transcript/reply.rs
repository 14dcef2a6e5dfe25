//! The model's text. Only the block that is still being written is ever redrawn.

use std::sync::Arc;

use client::ReplyRow;
use client::markdown::{self, Blocks};
use icondata_lu::LuList;
use leptos::prelude::*;
use protocol::UseAsPlan;
use protocol::command::Action;

use crate::reactive::memo;
use crate::state::use_app;
use crate::text::label;
use crate::widgets::{button, when};

pub fn reply(reply: Memo<ReplyRow>) -> AnyView {
    let (app, streaming) = (use_app(), StoredValue::new(Blocks::default()));
    let blocks = memo(move || match &reply.read().text {
        Some(text) => markdown::blocks(text),
        None => streaming.write_value().update(&app.partial.read()),
    });
    let block = move |index: usize| {
        let html: Memo<Arc<str>> = memo(move || blocks.read().get(index).cloned().unwrap_or_default());
        html! { <div inner_html=move || html.read().to_string()></div> }
    };
    let count = memo(move || blocks.read().len());
    let use_as_plan = move || app.act(Action::UseAsPlan(UseAsPlan { step: reply.get_untracked().step }));
    html! {
        <div class="reply">
            <div class="markdown"><For each=move || 0..count.get() key=|index| *index children=block /></div>
            {when(move || reply.read().cut_short, || html! { <small>{label!(cut_short)}</small> }.into_any())}
            {when(move || reply.read().can_become_plan, move || button("plain", Some(LuList), label!(use_as_plan), use_as_plan))}
        </div>
    }
    .into_any()
}
