//! A plan's files and checks, and the editor for all of its terms.

use client::ask::reveal;
use client::review::{Listed, Mark, agreed, edit, list};
use leptos::prelude::*;
use protocol::inspect::Query;
use protocol::inspected::Answer;
use protocol::{Paths, ReviewDraft, Terms};

use crate::reactive::{Memo, memo};
use crate::shell::use_page;
use crate::state::use_app;
use crate::text::{Label, label};
use crate::widgets::{Field, button, live};

/// `is_open` is for a plan that waits: its new files are marked, and the others open on a tap.
pub fn obligations(terms: Memo<Terms>, earlier: Signal<Option<Terms>>, is_open: bool) -> AnyView {
    let (app, page) = (use_app(), use_page());
    let listed = move |part: fn(&Terms) -> &Vec<String>| {
        let tidy = move |terms: &Terms| {
            part(terms)
                .iter()
                .map(|entry| entry.trim().to_owned())
                .filter(|entry| !entry.is_empty())
                .collect::<Vec<String>>()
        };
        memo(move || {
            list(
                &tidy(&terms.read()),
                earlier.read().as_ref().map(tidy).as_deref(),
            )
        })
    };
    let (files, checks) = (listed(|terms| &terms.files), listed(|terms| &terms.checks));
    let is_path = |text: &str| !text.contains(['*', '?', '{']);
    // A rewind offers the plan again before its files are back.
    let span = app.watch(|screen| screen.span.clone());
    let missing = app.inspect(move || {
        span.track();
        let paths: Vec<String> = files
            .get()
            .into_iter()
            .map(|file| file.text)
            .filter(|text| is_path(text))
            .collect();
        (is_open && !paths.is_empty()).then_some(Query::Missing(Paths { paths }))
    });
    let file = move |file: Listed| match missing.answer.get() {
        Some(Answer::Missing(missing))
            if file.mark != Mark::Removed && missing.paths.contains(&file.text) =>
        {
            html! { <li>{entry(&file)}" "<small class="good">{label!(file_new)}</small></li> }
                .into_any()
        }
        Some(Answer::Missing(_))
            if file.mark != Mark::Removed && is_path(&file.text) && !file.text.ends_with('/') =>
        {
            let name = entry(&file);
            html! { <li><button type="button" class="path" on:click=move |_| page.file.set(Some((file.text.clone(), 1)))>{name}</button></li> }.into_any()
        }
        _ => html! { <li>{entry(&file)}</li> }.into_any(),
    };
    let none = move |entries: Memo<Vec<Listed>>, class: &'static str, text: Label| {
        move || {
            entries
                .read()
                .iter()
                .all(|entry| entry.mark == Mark::Removed)
                .then(|| html! { <li><small class=class>{text}</small></li> })
        }
    };
    html! {
        <dl class="terms">
            <dt>{label!(may_change)}</dt>
            <dd><ul>{live(move || files.get().into_iter().map(file).collect_view())} {none(files, "wait", label!(no_fence))}</ul></dd>
            <dt>{label!(must_pass)}</dt>
            <dd><ul class="commands">{live(move || checks.get().iter().map(|check| html! { <li>{entry(check)}</li> }).collect_view())} {none(checks, "", label!(no_checks))}</ul></dd>
        </dl>
    }
    .into_any()
}

fn entry(Listed { text, mark }: &Listed) -> AnyView {
    let code = html! { <code>{reveal(text)}</code> };
    match mark {
        Mark::Same => code.into_any(),
        Mark::Added => html! { <ins>{code}</ins> }.into_any(),
        Mark::Removed => html! { <del>{code}</del> }.into_any(),
    }
}

/// Every keystroke goes into the draft, so what is on screen is what an approval from anywhere on the page would run.
pub fn editor(draft: Memo<ReviewDraft>, is_editing: RwSignal<bool>) -> AnyView {
    let app = use_app();
    let field =
        move |label: Label, focus: bool, get: fn(Terms) -> String, set: fn(&mut Terms, &str)| {
            let write = move |text: String| {
                app.change_review(&|draft| {
                    let mut terms = agreed(draft);
                    set(&mut terms, &text);
                    edit(draft, terms);
                })
            };
            html! {
                <div class="labelled">
                    <span aria-hidden="true">{label}</span>
                    <Field
                        label
                        placeholder=Signal::stored("")
                        text=Signal::derive(move || get(agreed(&draft.read())))
                        focus
                        on_input=Callback::new(write)
                        on_escape=Callback::new(move |()| is_editing.set(false))
                    />
                </div>
            }
        };
    let discard = move || {
        app.change_review(&|draft| edit(draft, draft.read.clone().unwrap_or_default()));
        is_editing.set(false);
    };
    html! {
        <div class="plan-editor">
            {field(label!(plan_text), true, |terms| terms.markdown, |terms, text| text.clone_into(&mut terms.markdown))}
            {field(label!(files_label), false, |terms| terms.files.join("\n"), |terms, text| terms.files = lines(text))}
            {field(label!(checks_label), false, |terms| terms.checks.join("\n"), |terms, text| terms.checks = lines(text))}
        </div>
        <div class="row actions">
            {button("primary", None, label!(done_editing), move || is_editing.set(false))}
            {button("plain", None, label!(discard_edits), discard)}
        </div>
    }
    .into_any()
}

fn lines(text: &str) -> Vec<String> {
    text.split('\n')
        .filter(|_| !text.is_empty())
        .map(str::to_owned)
        .collect()
}
