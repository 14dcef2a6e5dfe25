//! The messages that wait in the queue, which can be edited, moved, removed or sent at once.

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

use crate::features::transcript::DeliveryIcon;
use crate::state::{DraftField, use_app};
use crate::text::t;
use crate::ui::{Button, Field, Icon, IconButton, IconData, LabelledIcon};

/// This is more than fits on a line.
const PREVIEW_CHARS: usize = 300;

/// Lists the queue. Several messages are folded into a count until the user opens it.
#[component]
pub fn Queue() -> impl IntoView {
    let app = use_app();
    let queue = app.select(|screen| screen.queue.clone());
    let is_unfolded = RwSignal::new(false);
    // A row is being edited for as long as it has a draft.
    let edited_ids = Memo::new(move |_| app.ids_with_drafts(DraftField::QueuedRow));

    let has_any = move || !queue.read().is_empty();
    let has_several = move || queue.read().len() > 1;
    let waits_for_plan =
        move || app.screen.read().status == SessionStatus::Waiting && !app.is_running();
    let shown_ids = move || {
        let mut ids = Vec::new();
        if !has_several() || is_unfolded.get() {
            ids.extend(queue.read().iter().map(|message| message.id.to_string()));
        }
        // A row that is sent while it is being edited stays, so that the edit is not lost.
        for id in edited_ids.get() {
            if !ids.contains(&id) {
                ids.insert(0, id);
            }
        }
        ids
    };

    view! {
        <Show when=move || has_any() && waits_for_plan()>
            <small class="row dock-note">{move || t!("queue-holds")}</small>
        </Show>
        <Show when=move || has_any() && !app.screen.read().can_steer()>
            <small class="row dock-note">{move || t!("cannot-steer")}</small>
        </Show>
        <Show when=has_several>
            <button
                type="button"
                class="count"
                aria-expanded=move || is_unfolded.get().to_string()
                on:click=move |_| is_unfolded.set(!is_unfolded.get())
            >
                <Icon icon=LuChevronRight />
                {move || t!("queued-count", count = queue.read().len())}
            </button>
        </Show>
        <For each=shown_ids key=String::clone let:id>
            <QueuedRow id queue edited_ids />
        </For>
    }
}

#[component]
fn QueuedRow(
    id: String,
    queue: Memo<Vec<Message>>,
    edited_ids: Memo<Vec<String>>,
) -> impl IntoView {
    let id = StoredValue::new(id);
    let message = Memo::new(move |_| {
        queue
            .read()
            .iter()
            .find(|message| *message.id == **id.read_value())
            .cloned()
    });
    let is_edited = move || edited_ids.read().contains(&id.read_value());

    view! {
        <div class="queued" role="group" aria-label=move || t!("queued")>
            <Show when=is_edited fallback=move || view! { <QueuedSummary id message /> }>
                <QueuedEditor id />
            </Show>
        </div>
    }
}

#[component]
fn QueuedSummary(id: StoredValue<String>, message: Memo<Option<Message>>) -> impl IntoView {
    let app = use_app();
    let shows_options = RwSignal::new(false);

    let preview = move || {
        message
            .get()
            .map(|message| shorten(&message.text, PREVIEW_CHARS))
    };
    let has_attachments = move || {
        message
            .get()
            .is_some_and(|message| !message.attachments.is_empty())
    };
    let delivery = move || {
        message
            .get()
            .map_or(Delivery::OnHost, |message| message.delivery)
    };
    let edit = move || {
        if let Some(message) = message.get() {
            let key = app.draft_key(DraftField::QueuedRow, &message.id);
            app.set_draft(&key, message.text.to_string());
        }
    };
    let remove = move || {
        app.submit(Action::Withdraw(WithdrawItem {
            item_id: id.get_value(),
        }))
    };

    view! {
        <div class="row dock-row">
            <small aria-hidden="true">{move || t!("queued")}</small>
            <span class="grow">{preview}</span>
            <Show when=has_attachments>
                <LabelledIcon class="row muted" label=move || t!("attachment")>
                    <Icon icon=LuPaperclip />
                </LabelledIcon>
            </Show>
            {move || view! { <DeliveryIcon delivery=delivery() /> }}
            <SteerButton class="desktop" id />
            <button
                type="button"
                class="square"
                aria-label=move || t!("more")
                aria-expanded=move || shows_options.get().to_string()
                on:click=move |_| shows_options.set(!shows_options.get())
            >
                <Icon icon=LuEllipsis />
            </button>
        </div>
        <Show when=move || shows_options.get()>
            <div class="row options">
                <SteerButton class="phone" id />
                <IconButton icon=LuPencil label=move || t!("edit") on_click=edit />
                <MoveButton id offset=-1 icon=LuArrowUp label=move || t!("move-up") />
                <MoveButton id offset=1 icon=LuArrowDown label=move || t!("move-down") />
                <IconButton icon=LuTrash2 label=move || t!("remove") on_click=remove />
            </div>
        </Show>
    }
}

/// Gives a queued message to the agent at once, if the agent can be steered.
#[component]
fn SteerButton(class: &'static str, id: StoredValue<String>) -> impl IntoView {
    let app = use_app();
    let is_paused = app.select(|screen| screen.status == SessionStatus::Paused);
    let steer = move || {
        let action = steer_rows([id.get_value().as_str()], &app.screen.read());
        app.submit(action);
    };

    view! {
        <Show when=move || app.screen.read().can_steer()>
            <Button
                class
                icon=LuCornerDownRight
                label=move || if is_paused.get() { t!("send-now") } else { t!("steer-now") }
                on_click=steer
            />
        </Show>
    }
}

/// Moves a row one place up (-1) or down (1). It does not show at that end of the queue.
#[component]
fn MoveButton(
    id: StoredValue<String>,
    offset: isize,
    icon: IconData,
    #[prop(into)] label: Signal<String>,
) -> impl IntoView {
    let app = use_app();
    let action = move || move_row(&id.read_value(), offset, &app.screen.read());
    let on_click = move || {
        if let Some(action) = action() {
            app.submit(action);
        }
    };

    view! {
        <Show when=move || action().is_some()>
            <IconButton icon label on_click />
        </Show>
    }
}

#[component]
fn QueuedEditor(id: StoredValue<String>) -> impl IntoView {
    let draft = use_app().field_draft(DraftField::QueuedRow, &id.read_value());
    let cancel = move || draft.discard();
    let save = move || {
        let edit = EditItem {
            item_id: id.get_value(),
            text: draft.text.get(),
            ..EditItem::default()
        };
        draft.try_submit(check_message(&edit.text).map(|()| Action::Edit(edit)));
    };

    view! {
        <div class="row editor">
            <Field
                label=move || t!("edit-label")
                placeholder=move || t!("edit-label")
                text=draft.text
                on_input=move |text: String| draft.set(text)
                on_enter=move |_: bool| save()
                on_escape=cancel
            />
            <Button class="plain" label=move || t!("cancel") on_click=cancel />
            <Button class="primary" label=move || t!("save") on_click=save />
        </div>
    }
}
