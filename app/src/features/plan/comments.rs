//! The user's comments on a plan, which are drafts until they go with a decision.

use icondata_lu::LuX;
use leptos::prelude::*;
use protocol::{Comment, ReviewDraft};
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

use crate::state::use_app;
use crate::text::t;
use crate::ui::{Field, IconButton};

/// What tells comments apart. They have no ids, and their indexes move when one is removed.
#[derive(Clone, PartialEq, Eq, Hash)]
struct CommentKey {
    index: usize,
    quote: String,
}

/// Lists those comments of a review for which `is_here` is true.
#[component]
pub fn CommentList(
    draft: Memo<ReviewDraft>,
    #[prop(into)] is_here: Callback<Comment, bool>,
) -> impl IntoView {
    let keys = move || {
        let mut keys = Vec::new();
        for (index, comment) in draft.get().comments.into_iter().enumerate() {
            let quote = comment.quote.clone();
            if is_here.run(comment) {
                keys.push(CommentKey { index, quote });
            }
        }
        keys
    };

    view! {
        <For each=keys key=CommentKey::clone let:key>
            <CommentEditor draft index=key.index />
        </For>
    }
}

#[component]
fn CommentEditor(draft: Memo<ReviewDraft>, index: usize) -> impl IntoView {
    let app = use_app();
    let comment = Memo::new(move |_| {
        draft
            .read()
            .comments
            .get(index)
            .cloned()
            .unwrap_or_default()
    });
    let is_new = comment.read_untracked().text.is_empty();

    let is_outdated = move || {
        let screen = app.screen.read();
        screen
            .open_plan
            .as_ref()
            .is_none_or(|card| *card.id != comment.read().plan_id)
    };
    // A comment on a whole step of this revision stands under that step, and needs no quote.
    let needs_quote =
        move || comment.read().is_on_selection || comment.read().step == 0 || is_outdated();
    let note = move || {
        if is_outdated() {
            t!("comment-outdated", revision = comment.read().revision)
        } else {
            t!("comment-goes-with-decision")
        }
    };

    let set_text = move |text: String| {
        app.update_review(|draft| {
            if let Some(comment) = draft.comments.get_mut(index) {
                comment.text = text;
            }
        });
    };
    let remove = move || {
        app.update_review(|draft| {
            if index < draft.comments.len() {
                draft.comments.remove(index);
            }
        });
    };
    let finish = move || {
        if comment.get().text.trim().is_empty() {
            remove();
        } else {
            blur_active_element();
        }
    };

    view! {
        <div class="comment">
            <div class="wrap">
                <Show when=needs_quote>
                    <q class="clip">{move || comment.get().quote}</q>
                </Show>
                <Field
                    label=move || t!("comment")
                    placeholder=move || t!("comment-hint")
                    text=move || comment.get().text
                    focus=is_new
                    on_input=set_text
                    on_enter=move |_: bool| finish()
                    on_escape=finish
                />
                <small>{note}</small>
            </div>
            <IconButton icon=LuX label=move || t!("remove-comment") on_click=remove />
        </div>
    }
}

fn blur_active_element() {
    if let Some(element) = document().active_element()
        && let Some(element) = element.dyn_ref::<HtmlElement>()
    {
        let _ = element.blur();
    }
}
