//! A user's message, from local echo to given to the model.

use client::{Delivery, Message};
use icondata_lu::{LuCheck, LuCheckCheck, LuClock, LuCornerDownRight, LuGitFork, LuPencil};
use leptos::prelude::*;
use protocol::command::Action;
use protocol::rewind::Target;
use protocol::{Rewind, Rights, WithdrawItem, shorten};

use super::chip;
use crate::reactive::{Memo, memo};
use crate::shell::use_page;
use crate::state::use_app;
use crate::text::label;
use crate::widgets::{button, icon, icon_button, live, named_icon, when};

pub fn bubble(message: Memo<Message>) -> AnyView {
    let app = use_app();
    let (text, delivery) = (
        memo(move || message.read().text.clone()),
        memo(move || message.read().delivery),
    );
    let is_steer = move || message.read().is_steer;
    let is_pending = move || is_steer() && delivery.get() != Delivery::WithModel;
    let title = move || {
        let text = if is_pending() {
            label!(pending_steer)
        } else {
            label!(interjection)
        };
        is_steer()
            .then(|| html! { <div class="row caption accent">{icon(LuCornerDownRight)} <span>{text}</span></div> })
    };
    let withdraw = move || {
        app.act(Action::Withdraw(WithdrawItem {
            item_id: message.get_untracked().id.to_string(),
        }))
    };
    let (page, is_logged) = (use_page(), move || {
        message.read().sequence != 0 && app.may(Rights::Approve)
    });
    let edit = move || {
        let Message { turn, text, .. } = message.get();
        let rewind = Rewind {
            target: Some(Target::Turn(turn)),
            files: true,
            conversation: true,
            ..Rewind::default()
        };
        page.rewind.set(Some((rewind, shorten(&text, 100))));
    };
    let tools = move || {
        let edit = (message.read().turn != 0)
            .then(|| icon_button(LuPencil, label!(edit_and_resend), edit));
        let fork = icon_button(LuGitFork, label!(fork_here), move || {
            app.fork(message.get().fork_point(), Some(&message.get()))
        });
        html! { <div class="row-tools">{edit} {fork}</div> }.into_any()
    };
    let attachments = memo(move || message.read().attachments.clone());
    html! {
        <div class="message" tabindex="-1" class:steer=is_steer class:pending=is_pending>
            {live(title)}
            <div class="chips">{live(move || attachments.get().into_iter().map(chip).collect_view())}</div>
            <p hidden=move || text.read().is_empty() tabindex=move || (text.read().len() > 400 || text.read().lines().nth(10).is_some()).then_some("0")>{live(move || with_quotes(&text.read()))}</p>
            <div class="row caption receipt" class:done=move || delivery.get() == Delivery::WithModel>
                {when(is_pending, move || button("small", None, label!(withdraw), withdraw))}
                {live(move || receipt(delivery.get(), true))}
            </div>
            {when(is_logged, tools)}
        </div>
    }
    .into_any()
}

/// A comment starts with a quote of what it is about.
fn with_quotes(text: &str) -> Vec<AnyView> {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let runs = lines.chunk_by(|a, b| a.starts_with("> ") == b.starts_with("> "));
    let draw = |run: &[&str]| {
        match run[0].starts_with("> ") {
        true => html! { <span class="quote">{run.iter().map(|line| &line[2..]).collect::<String>()}</span> }.into_any(),
        false => run.concat().into_any(),
    }
    };
    runs.map(draw).collect()
}

/// How far a message got. Once it has arrived, an icon is enough.
pub fn receipt(delivery: Delivery, has_room: bool) -> AnyView {
    let (picture, text) = match delivery {
        Delivery::Saving => (LuClock, label!(saving)),
        Delivery::OnDevice => (LuClock, label!(on_device)),
        Delivery::OnHost => (LuCheck, label!(on_host)),
        Delivery::WithModel => (LuCheckCheck, label!(with_model)),
    };
    if has_room && delivery != Delivery::WithModel {
        (icon(picture), text).into_any()
    } else {
        named_icon(icon(picture), "row muted", text)
    }
}
