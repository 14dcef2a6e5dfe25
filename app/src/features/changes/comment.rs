//! A comment on a line of a diff, which goes to the agent as a message.

use client::ask::reveal;
use client::composer::comment_on_line;
use leptos::prelude::*;
use protocol::DiffLine;

use crate::state::{DraftField, use_app, use_page};
use crate::text::t;
use crate::ui::{Button, Field};

/// The line that the user has picked to comment on.
#[derive(Clone)]
pub struct PickedLine {
    pub path: String,
    pub line: DiffLine,
}

#[component]
pub fn LineCommentForm(picked: RwSignal<Option<PickedLine>>) -> impl IntoView {
    let app = use_app();
    let page = use_page();
    let draft = app.field_draft(DraftField::LineComment, "");

    let cancel = move || picked.set(None);
    let send = move || {
        let Some(PickedLine { path, line }) = picked.get() else {
            return;
        };
        match comment_on_line(&path, &line, &draft.text.get()) {
            Ok(message) => {
                draft.submit(message);
                page.is_following.set(true);
                picked.set(None);
            }
            Err(refusal) => app.show_refusal(&refusal),
        }
    };

    view! {
        <div class="row actions line-comment">
            <code class="clip">
                <ShowLet some=picked let:picked>
                    <b>{reveal(&picked.path)} ":" {picked.line.number}</b>
                    " "
                    {reveal(picked.line.pieces.concat().trim())}
                </ShowLet>
            </code>
            <Field
                label=move || t!("comment")
                placeholder=move || t!("line-comment-hint")
                text=draft.text
                focus=move || picked.read().is_some()
                on_input=move |text: String| draft.set(text)
                on_enter=move |_: bool| send()
                on_escape=cancel
            />
            <Button class="primary" label=move || t!("send-comment") on_click=send />
            <Button class="plain" label=move || t!("cancel") on_click=cancel />
        </div>
    }
}
