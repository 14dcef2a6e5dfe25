//! Rewind: its preview, and its row in the transcript.

use client::ask::foreign_paths;
use client::composer::restore;
use client::markdown::to_text;
use client::{Body, Message, RewindRow};
use icondata_lu::{LuHistory, LuTriangleAlert};
use leptos::prelude::*;
use protocol::command::Action;
use protocol::inspect::Query;
use protocol::rewind::Target;
use protocol::{Rewind, RewindCause, Rights};

use super::file_list;
use crate::reactive::{Memo, effect, memo};
use crate::shell::use_page;
use crate::state::{Inspection, use_app};
use crate::text::{Label, from_host, label, named, tr};
use crate::widgets::{Dialog, Pick, button, icon, live, option, switch, when};

#[component]
pub fn RewindDialog() -> impl IntoView {
    let (page, is_open) = (use_page(), RwSignal::new(false));
    effect(move || is_open.set(page.rewind.read().is_some()));
    let title =
        Signal::derive(
            move || match page.rewind.get().and_then(|(rewind, _)| rewind.target) {
                Some(Target::Undo(_)) => tr!(undo_title),
                _ => tr!(rewind),
            },
        );
    html! { <Dialog title is_open>{preview(page.rewind.get_untracked().unwrap_or_default())}</Dialog> }
}

fn preview((first, name): (Rewind, String)) -> AnyView {
    let (app, page) = (use_app(), use_page());
    let (is_undo, has_choice) = (
        matches!(first.target, Some(Target::Undo(_))),
        first.conversation,
    );
    let (rewind, takes_foreign) = (RwSignal::new(first), RwSignal::new(false));
    let inspection = app.inspect(move || Some(Query::RewindPreview(rewind.get())));
    let choice = move |(title, files, conversation): (Label, bool, bool)| {
        let is_on = Signal::derive(move || {
            rewind.with(|rewind| (rewind.files, rewind.conversation) == (files, conversation))
        });
        let choose = move || {
            rewind.update(|rewind| (rewind.files, rewind.conversation) = (files, conversation))
        };
        option(
            Pick::One,
            title.into_any(),
            ().into_any(),
            is_on,
            Box::new(choose),
        )
    };
    let choices = [
        (label!(rewind_both), true, true),
        (label!(rewind_files), true, false),
        (label!(rewind_conversation), false, true),
    ];
    let choices = (has_choice && !is_undo).then(|| {
        html! { <div class="options-list side-by-side" role="radiogroup" aria-label=label!(rewind_what)>{Vec::from(choices.map(choice))}</div> }
    });
    let confirm = move || {
        let changes = untrack(|| inspection.changes()).unwrap_or_default();
        let take = if takes_foreign.get_untracked() {
            foreign_paths(&changes)
        } else {
            Vec::new()
        };
        let rewind = Rewind {
            basis: changes.span.unwrap_or_default().before,
            take,
            ..rewind.get_untracked()
        };
        if rewind.conversation {
            let session_id = app.session_id.get_untracked();
            let is_its_own = |message: &Message| rewind.target == Some(Target::Turn(message.turn));
            let rows = app
                .screen
                .with_untracked(|screen| screen.rows.clone())
                .into_iter();
            match rows
                .filter_map(|row| {
                    if let Body::Message(message) = row.body {
                        Some(message)
                    } else {
                        None
                    }
                })
                .find(is_its_own)
            {
                Some(message) => app.reuse(&session_id, &message),
                None => app.set_draft(
                    &session_id,
                    restore(&changes.message, &untrack(|| app.draft(&session_id))),
                ),
            }
        }
        app.act(Action::Rewind(rewind));
        page.is_following.set(true);
        page.changes.set(None);
        page.rewind.set(None);
        crate::widgets::close_dialog();
        page.writing.notify();
    };
    let is_running = move || app.screen.read().run != 0;
    let is_off =
        move || is_running() || !inspection.is_fresh.get() || inspection.changes().is_none();
    let consequence = move || match (rewind.read().conversation, is_undo) {
        _ if is_running() => tr!(rewind_busy),
        (true, false) => tr!(rewind_detail),
        (true, true) => tr!(undo_detail),
        (false, _) => tr!(rewind_files_detail),
    };
    html! {
        {(!is_undo).then(|| html! { <p class="clip">{tr!(rewind_to, name)}</p> })}
        {choices}
        <div class="wide" hidden=move || !rewind.read().files && inspection.changes().is_some()>{file_list(inspection, Callback::new(|_| true), Some(String::new()), None)}</div>
        {preview_notes(inspection, takes_foreign)}
        <small>{live(consequence)}</small>
        <fieldset class="row actions" role="none" disabled=is_off>{button("primary", None, if is_undo { label!(undo) } else { label!(rewind) }, confirm)}</fieldset>
    }
    .into_any()
}

/// What a preview's list of files does not say by itself, and the choice about other people's changes.
pub fn preview_notes(inspection: Inspection, takes_foreign: RwSignal<bool>) -> AnyView {
    let changes = memo(move || inspection.changes().unwrap_or_default());
    let warning = |text: String| {
        html! { <p class="note warning" role="alert">{icon(LuTriangleAlert)} <span class="wrap">{text}</span></p> }
    };
    let databases = move || {
        let paths: Vec<String> = changes
            .get()
            .files
            .into_iter()
            .filter(|file| file.is_database)
            .map(|file| file.path)
            .collect();
        (!paths.is_empty())
            .then(|| warning(tr!(databases_go_back, named(&paths, paths.len() as u32))))
    };
    let staying = move || {
        let paths = changes.get().staying;
        (!paths.is_empty()).then(|| warning(tr!(files_staying, named(&paths, paths.len() as u32))))
    };
    let has_foreign = move || changes.read().files.iter().any(|file| file.is_foreign);
    let choice = move || {
        switch(
            label!(take_foreign),
            label!(take_foreign_detail),
            takes_foreign,
        )
    };
    (live(databases), live(staying), when(has_foreign, choice)).into_any()
}

pub fn rewind_row(row: Memo<RewindRow>) -> AnyView {
    let (app, page) = (use_app(), use_page());
    let text = move || {
        let RewindRow {
            cause,
            title,
            has_files,
            has_conversation,
            restored,
            ..
        } = row.get();
        let what = match (cause, has_files, has_conversation) {
            (RewindCause::Revert, ..) => tr!(reverted_row).to_owned(),
            (RewindCause::Undo, ..) => tr!(undone_row).to_owned(),
            (_, true, true) => tr!(rewound_both, to_text(&title)),
            (_, true, false) => tr!(rewound_files, to_text(&title)),
            (_, false, _) => tr!(rewound_conversation, to_text(&title)),
        };
        match restored {
            Some(restored) if restored.left_count > 0 => {
                let left = tr!(files_left, named(&restored.left, restored.left_count));
                format!("{what} {} {left}", tr!(files_restored, restored.files))
            }
            Some(restored) => format!("{what} {}", tr!(files_restored, restored.files)),
            None => what,
        }
    };
    let error = move || {
        row.get()
            .restored
            .map(|restored| from_host(&restored.error))
            .filter(|error| !error.is_empty())
    };
    let undo = move || {
        let RewindRow {
            sequence,
            has_files: files,
            has_conversation: conversation,
            ..
        } = row.get_untracked();
        page.rewind.set(Some((
            Rewind {
                target: Some(Target::Undo(sequence)),
                files,
                conversation,
                ..Rewind::default()
            },
            String::new(),
        )));
    };
    let can_undo = move || row.read().can_undo() && app.may(Rights::Approve);
    html! {
        <div class="row">
            <p class="note wrap">{icon(LuHistory)} <span class="wrap">{live(text)} {live(move || error().map(|error| html! { <span class="bad failure">{tr!(not_restored)}" "{error}</span> }))}</span></p>
            {when(can_undo, move || button("plain", None, label!(undo_more), undo))}
        </div>
    }
    .into_any()
}
