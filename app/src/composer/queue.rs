//! The queue's rows: edit, move, remove and steer now.

use std::sync::Arc;

use client::composer::{move_row, steer_rows};
use client::{Delivery, Message};
use icondata_lu::{
    LuArrowDown, LuArrowUp, LuChevronRight, LuCornerDownRight, LuEllipsis, LuPaperclip, LuPencil,
    LuTrash2,
};
use leptos::prelude::*;
use protocol::command::Action;
use protocol::limits::check_message;
use protocol::{EditItem, SessionStatus, WithdrawItem, shorten};

use crate::reactive::{Memo, memo};
use crate::state::{Beside, use_app};
use crate::text::{label, tr};
use crate::transcript::receipt;
use crate::widgets::{Each, Field, button, icon, icon_button, live, named_icon, when};

/// More than fits on a line.
const PREVIEW_CHARS: usize = 300;

#[component]
pub fn Queue() -> impl IntoView {
    let (app, is_unfolded) = (use_app(), RwSignal::new(false));
    let queue = app.watch(|screen| screen.queue.clone());
    // A row is being edited for as long as it has a draft.
    let edited = memo(move || app.ids_with_drafts(Beside::QueuedRow));
    let has_many = move || queue.read().len() > 1;
    let ids = move || {
        let shown = if has_many() && !is_unfolded.get() {
            0
        } else {
            usize::MAX
        };
        let mut ids: Vec<Arc<str>> = queue
            .read()
            .iter()
            .take(shown)
            .map(|row| row.id.clone())
            .collect();
        // A row that is sent while it is being edited stays, so that the edit is not lost.
        for id in edited.get().into_iter().map(Arc::from) {
            if !ids.contains(&id) {
                ids.insert(0, id);
            }
        }
        ids
    };
    let count = move || {
        html! {
            <button type="button" class="count" aria-expanded=move || is_unfolded.get().to_string() on:click=move |_| is_unfolded.set(!is_unfolded.get())>
                {icon(LuChevronRight)} {live(move || tr!(queued_count, queue.read().len()))}
            </button>
        }
        .into_any()
    };
    let is_held = move || {
        !queue.read().is_empty()
            && app
                .screen
                .with(|screen| screen.status == SessionStatus::Waiting && screen.run == 0)
    };
    let cannot_steer = move || !queue.read().is_empty() && !app.screen.read().can_steer();
    html! {
        {when(is_held, || html! { <small class="row dock-note">{label!(queue_holds)}</small> }.into_any())}
        {when(cannot_steer, || html! { <small class="row dock-note">{label!(cannot_steer)}</small> }.into_any())}
        {when(has_many, count)}
        <Each each=ids key=Arc::clone children=move |id| row(id, queue, edited) />
    }
}

fn row(id: Arc<str>, queue: Memo<Vec<Message>>, edited: Memo<Vec<String>>) -> AnyView {
    let id = StoredValue::new(id);
    let message = memo(move || {
        queue
            .read()
            .iter()
            .find(|row| row.id == *id.read_value())
            .cloned()
    });
    let is_edited = memo(move || {
        edited
            .read()
            .iter()
            .any(|edited| **edited == **id.read_value())
    });
    let contents = move || {
        let is_edited = is_edited.get();
        untrack(|| {
            if is_edited {
                editor(id)
            } else {
                summary(id, message)
            }
        })
    };
    html! { <div class="queued" role="group" aria-label=label!(queued)>{live(contents)}</div> }
        .into_any()
}

fn summary(id: StoredValue<Arc<str>>, message: Memo<Option<Message>>) -> AnyView {
    let (app, has_options) = (use_app(), RwSignal::new(false));
    let steer = move |class: &'static str| {
        let text = memo(move || {
            if app.screen.read().status == SessionStatus::Paused {
                tr!(send_now)
            } else {
                tr!(steer_now)
            }
        });
        let act = move || {
            app.act(
                app.screen
                    .with_untracked(|screen| steer_rows([&*id.get_value()], screen)),
            )
        };
        when(
            move || app.screen.read().can_steer(),
            move || button(class, Some(LuCornerDownRight), text.into(), act),
        )
    };
    let shift = move |by: isize| {
        let action = move || {
            app.screen
                .with(|screen| move_row(&id.read_value(), by, screen))
        };
        let (picture, text) = if by < 0 {
            (LuArrowUp, label!(move_up))
        } else {
            (LuArrowDown, label!(move_down))
        };
        when(
            move || action().is_some(),
            move || {
                icon_button(picture, text, move || {
                    untrack(action)
                        .into_iter()
                        .for_each(|action| app.act(action))
                })
            },
        )
    };
    let remove = move || {
        app.act(Action::Withdraw(WithdrawItem {
            item_id: id.read_value().to_string(),
        }))
    };
    let edit = move || {
        if let Some(Message { id, text, .. }) = message.get_untracked() {
            app.set_draft(&app.key_beside(Beside::QueuedRow, &id), text.to_string());
        }
    };
    let options = move || {
        html! {
            <div class="row options">
                {steer("phone")}
                {icon_button(LuPencil, label!(edit), edit)}
                {shift(-1)} {shift(1)}
                {icon_button(LuTrash2, label!(remove), remove)}
            </div>
        }
        .into_any()
    };
    html! {
        <div class="row dock-row">
            <small aria-hidden="true">{label!(queued)}</small>
            <span class="grow">{live(move || message.get().map(|message| shorten(&message.text, PREVIEW_CHARS)))}</span>
            {live(move || message.get().filter(|message| !message.attachments.is_empty()).map(|_| named_icon(icon(LuPaperclip), "row muted", label!(attachment))))}
            {live(move || receipt(message.get().map_or(Delivery::OnHost, |message| message.delivery), false))}
            {steer("desktop")}
            <button type="button" class="square" aria-label=label!(more) aria-expanded=move || has_options.get().to_string() on:click=move |_| has_options.set(!has_options.get())>
                {icon(LuEllipsis)}
            </button>
        </div>
        {when(move || has_options.get(), options)}
    }
    .into_any()
}

fn editor(id: StoredValue<Arc<str>>) -> AnyView {
    let app = use_app();
    let (key, text) = app.field_beside(Beside::QueuedRow, &id.read_value());
    let save = move || {
        let edit = EditItem {
            item_id: id.get_value().to_string(),
            text: text.get_untracked(),
            ..EditItem::default()
        };
        app.try_on_draft(
            &key.get_value(),
            check_message(&edit.text).map(|()| Action::Edit(edit)),
        );
    };
    let cancel = move || app.discard_draft(&key.get_value());
    html! {
        <div class="row editor">
            <Field
                label=label!(edit_label)
                placeholder=label!(edit_label)
                text
                on_input=Callback::new(move |typed| app.set_draft(&key.read_value(), typed))
                on_enter=Callback::new(move |_| save())
                on_escape=Callback::new(move |()| cancel())
            />
            {button("plain", None, label!(cancel), cancel)}
            {button("primary", None, label!(save), save)}
        </div>
    }
    .into_any()
}
