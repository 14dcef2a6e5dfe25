//! The dialog that previews a rewind, or the undoing of one, before it is carried out.

use client::ask::foreign_paths;
use client::composer::restore;
use client::{Body, Message, Screen};
use icondata_lu::LuTriangleAlert;
use leptos::prelude::*;
use protocol::command::Action;
use protocol::inspect::Query;
use protocol::rewind::Target;
use protocol::{Changes, Rewind};

use super::{FileList, StartOpen};
use crate::state::{App, Inspection, RewindRequest, use_app, use_page};
use crate::text::{format, t};
use crate::ui::{Button, Dialog, Icon, OptionButton, OptionRole, Switch, close_dialog};

/// Opens whenever `Page::rewind` is set.
#[component]
pub fn RewindDialog() -> impl IntoView {
    let page = use_page();
    let is_open = RwSignal::new(false);
    Effect::new(move || is_open.set(page.rewind.read().is_some()));

    let title = move || match page.rewind.get() {
        Some(request) if is_undo(&request.rewind) => t!("undo-title"),
        _ => t!("rewind"),
    };

    view! {
        <Dialog title is_open>
            <RewindPreview request=page.rewind.get_untracked().unwrap_or_default() />
        </Dialog>
    }
}

fn is_undo(rewind: &Rewind) -> bool {
    matches!(rewind.target, Some(Target::Undo(_)))
}

#[component]
fn RewindPreview(request: RewindRequest) -> impl IntoView {
    let app = use_app();
    let page = use_page();
    let is_undo = is_undo(&request.rewind);
    let has_choice = request.rewind.conversation && !is_undo;
    let target_name = StoredValue::new(request.target_name);
    let rewind = RwSignal::new(request.rewind);
    let takes_foreign = RwSignal::new(false);
    let inspection = app.inspect(move || Some(Query::RewindPreview(rewind.get())));

    let confirm = move || {
        let preview = inspection.changes().unwrap_or_default();
        let mut rewind = rewind.get();
        if takes_foreign.get() {
            rewind.take = foreign_paths(&preview);
        }
        submit_rewind(app, rewind, preview);

        page.is_following.set(true);
        page.changes.set(None);
        page.rewind.set(None);
        close_dialog();
        page.focus_composer.notify();
    };
    let has_preview = move || inspection.changes().is_some();
    let is_ready = move || !app.is_running() && inspection.is_fresh.get() && has_preview();
    let consequence = move || {
        if app.is_running() {
            t!("rewind-busy")
        } else if !rewind.read().conversation {
            t!("rewind-files-detail")
        } else if is_undo {
            t!("undo-detail")
        } else {
            t!("rewind-detail")
        }
    };

    view! {
        <Show when=move || !is_undo>
            <p class="clip">{move || t!("rewind-to", target = target_name.get_value())}</p>
        </Show>
        <Show when=move || has_choice>
            <div
                class="options-list side-by-side"
                role="radiogroup"
                aria-label=move || t!("rewind-what")
            >
                <RewindOption rewind title=move || t!("rewind-both") files=true conversation=true />
                <RewindOption
                    rewind
                    title=move || t!("rewind-files")
                    files=true
                    conversation=false
                />
                <RewindOption
                    rewind
                    title=move || t!("rewind-conversation")
                    files=false
                    conversation=true
                />
            </div>
        </Show>
        <div class="wide" hidden=move || !rewind.read().files && has_preview()>
            <FileList inspection start_open=StartOpen::Never />
        </div>
        <PreviewNotes inspection takes_foreign />
        <small>{consequence}</small>
        <fieldset class="row actions" role="none" disabled=move || !is_ready()>
            <Button
                class="primary"
                label=move || if is_undo { t!("undo") } else { t!("rewind") }
                on_click=confirm
            />
        </fieldset>
    }
}

/// One choice of what goes back.
#[component]
fn RewindOption(
    rewind: RwSignal<Rewind>,
    #[prop(into)] title: Signal<String>,
    files: bool,
    conversation: bool,
) -> impl IntoView {
    let checked =
        move || rewind.with(|rewind| rewind.files == files && rewind.conversation == conversation);
    let choose = move || {
        rewind.update(|rewind| {
            rewind.files = files;
            rewind.conversation = conversation;
        });
    };

    view! { <OptionButton role=OptionRole::Radio title checked on_click=choose /> }
}

/// Sends a rewind that names its preview, so that no more goes back than the user saw.
///
/// If the conversation goes back, the message that opened the turn returns to the message box.
fn submit_rewind(app: App, mut rewind: Rewind, preview: Changes) {
    rewind.basis = preview.span.unwrap_or_default().before;

    if rewind.conversation {
        let session_id = app.session_id.get_untracked();
        let message = app
            .screen
            .with_untracked(|screen| opening_message(screen, &rewind));
        match message {
            Some(message) => app.reuse_message(&session_id, &message),
            None => {
                let draft = restore(&preview.message, &app.draft_untracked(&session_id));
                app.set_draft(&session_id, draft);
            }
        }
    }
    app.submit(Action::Rewind(rewind));
}

/// Returns the message that opened the turn that is rewound, if its row is loaded.
fn opening_message(screen: &Screen, rewind: &Rewind) -> Option<Message> {
    screen.rows.iter().find_map(|row| match &row.body {
        Body::Message(message) if rewind.target == Some(Target::Turn(message.turn)) => {
            Some(message.clone())
        }
        _ => None,
    })
}

/// What a preview's list of files does not say by itself, and the choice about others' changes.
#[component]
pub fn PreviewNotes(inspection: Inspection, takes_foreign: RwSignal<bool>) -> impl IntoView {
    let changes = Memo::new(move |_| inspection.changes().unwrap_or_default());
    let databases = move || {
        let files = changes
            .get()
            .files
            .into_iter()
            .filter(|file| file.is_database);
        let paths: Vec<String> = files.map(|file| file.path).collect();
        list_if_any(&paths)
    };
    let staying = move || list_if_any(&changes.read().staying);

    view! {
        <ShowLet some=databases let:paths>
            <Warning text=t!("databases-go-back", paths = paths) />
        </ShowLet>
        <ShowLet some=staying let:paths>
            <Warning text=t!("files-staying", paths = paths) />
        </ShowLet>
        <Show when=move || changes.read().files.iter().any(|file| file.is_foreign)>
            <Switch
                title=move || t!("take-foreign")
                detail=move || t!("take-foreign-detail")
                checked=takes_foreign
            />
        </Show>
    }
}

fn list_if_any(paths: &[String]) -> Option<String> {
    if paths.is_empty() {
        return None;
    }
    Some(format::path_list(paths, paths.len()))
}

#[component]
fn Warning(text: String) -> impl IntoView {
    view! {
        <p class="note warning" role="alert">
            <Icon icon=LuTriangleAlert />
            <span class="wrap">{text}</span>
        </p>
    }
}
