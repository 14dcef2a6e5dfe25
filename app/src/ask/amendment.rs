//! An amendment about what a command has already changed: keep it, or revert it after a preview.

use std::sync::Arc;

use client::ask::{decide, is_amended, reveal, revert};
use leptos::prelude::*;
use protocol::inspect::Query;
use protocol::{Amendment, Ask, Verdict};

use crate::changes::{file_list, preview_notes};
use crate::state::{Beside, use_app};
use crate::text::label;
use crate::widgets::{Field, Fold, button, live};

pub fn contents(amendment: &Amendment) -> AnyView {
    let (span, paths) = (amendment.span.clone(), amendment.paths.clone());
    let (folders, files): (Vec<String>, Vec<String>) =
        paths.into_iter().partition(|path| path.ends_with('/'));
    let changes = use_app().inspect(move || span.clone().map(Query::Changes));
    let list = move |paths: Vec<String>| {
        file_list(
            changes,
            Callback::new(move |path: String| is_amended(&paths, &path)),
            None,
            None,
        )
    };
    let folder = move |folder: String| {
        let summary = html! { <span class="file-line">{label!(whole_folders)} <code class="subject">{reveal(&folder)}</code></span> }.into_any();
        html! { <Fold summary><div class="nested">{list(vec![folder.clone()])}</div></Fold> }
    };
    let (title, detail) = match amendment.while_planning {
        true => (label!(ask_breach), label!(ask_breach_detail)),
        false => (label!(ask_keep), label!(ask_keep_detail)),
    };
    html! {
        <div class="ask-body">
            <div><h2>{title}</h2> <small>{detail}</small></div>
            <div class="wide">{(!files.is_empty()).then(|| list(files))} <div class="file-list">{folders.into_iter().map(folder).collect_view()}</div></div>
        </div>
    }
    .into_any()
}

pub fn actions(ask: Arc<Ask>) -> AnyView {
    let (app, ask) = (use_app(), StoredValue::new(ask));
    let (key, text) = app.field_beside(Beside::Ask, ask.read_value().id());
    let is_reverting = RwSignal::new(!text.get_untracked().is_empty());
    let preview = move || {
        let preview = app.inspect(move || {
            // A revert is refused if files have changed, so each answer calls for a new look.
            app.unsent.track();
            Some(Query::RevertPreview(ask.get_value().id().to_owned()))
        });
        let takes_foreign = RwSignal::new(false);
        let confirm = move || {
            let changes = untrack(|| preview.changes());
            let decision = revert(
                ask.get_value().id(),
                text.get_untracked(),
                changes,
                takes_foreign.get_untracked(),
            );
            app.try_on_draft(&key.get_value(), decision);
        };
        html! {
            <div class="ask-body reversal">
                <div><h2>{label!(revert_title)}</h2> <small>{label!(revert_detail)}</small></div>
                <div class="wide">{file_list(preview, Callback::new(|_| true), Some(String::new()), None)}</div>
                {preview_notes(preview, takes_foreign)}
            </div>
            <Field
                label=label!(deny_label)
                placeholder=label!(deny_label)
                text
                focus=false
                on_input=Callback::new(move |text| app.set_draft(&key.read_value(), text))
                on_escape=Callback::new(move |()| is_reverting.set(false))
            />
            <fieldset class="row" role="none" disabled=move || preview.changes().is_none()>{button("primary", None, label!(revert), confirm)}</fieldset>
            {button("plain", None, label!(cancel), move || is_reverting.set(false))}
        }
        .into_any()
    };
    let verdicts = move || {
        let keep = move || app.act(decide(ask.get_value().id(), Verdict::AllowOnce, ""));
        let [keep_class, revert_class] = if ask.read_value().is_breach() {
            ["plain", "primary"]
        } else {
            ["primary", "plain"]
        };
        (
            button(keep_class, None, label!(keep_changes), keep),
            button(revert_class, None, label!(revert_more), move || {
                is_reverting.set(true)
            }),
        )
            .into_any()
    };
    let view = move || {
        if is_reverting.get() {
            untrack(preview)
        } else {
            verdicts()
        }
    };
    html! { <div class="row actions" class:verdicts=move || !is_reverting.get()>{live(view)}</div> }
        .into_any()
}
