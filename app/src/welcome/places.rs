//! Where a new session works: choosing, adding and forgetting folders, and asking for a worktree.

use icondata_lu::{LuFolderMinus, LuFolderPlus};
use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use protocol::client_message::Body;
use protocol::inspect::Query;
use protocol::{ChangeWorkspace, Rights};

use crate::reactive::{Memo, effect, memo};
use crate::shell::use_page;
use crate::state::use_app;
use crate::text::{folder_name, label};
use crate::widgets::{
    Dialog, Select, close_dialog, confirmed, icon_button, line_input, live, switch, when,
};

pub fn places() -> AnyView {
    let (app, is_adding) = (use_app(), RwSignal::new(false));
    let all = memo(move || {
        app.host
            .read()
            .as_ref()
            .map(|host| host.workspaces.clone())
            .unwrap_or_default()
    });
    // The host puts a folder that has just been added first.
    effect(move || {
        if all
            .with(|all| is_adding.get_untracked() || !all.contains(&app.workspace.read_untracked()))
        {
            app.workspace
                .set(all.read().first().cloned().unwrap_or_default());
            is_adding.get_untracked().then(close_dialog);
        }
    });
    let options = Signal::derive(move || {
        all.get()
            .into_iter()
            .map(|path| (path.clone(), format!("{} · {path}", folder_name(&path))))
            .collect()
    });
    let forget = move || {
        let ask = move || {
            app.ask(Body::ChangeWorkspace(ChangeWorkspace {
                path: app.workspace.get_untracked(),
                remove: true,
            }))
        };
        confirmed(
            LuFolderMinus,
            label!(forget_folder),
            label!(forget),
            Box::new(ask),
        )
    };
    html! {
        <div class="places">
            <div class="row">
                <Select label=label!(workspace) options value=app.workspace.into() on_change=Callback::new(move |path| app.workspace.set(path)) />
                {when(move || app.may(Rights::Full) && all.read().len() > 1, forget)}
                {when(move || app.may(Rights::Full), move || icon_button(LuFolderPlus, label!(add_folder), move || is_adding.set(true)))}
            </div>
            {when(move || app.may(Rights::Approve), || switch(label!(own_worktree), label!(own_worktree_detail), use_page().new_worktree))}
            <Dialog title=label!(add_folder) is_open=is_adding>{form(all)}</Dialog>
        </div>
    }
    .into_any()
}

fn form(all: Memo<Vec<String>>) -> AnyView {
    let (app, path) = (use_app(), RwSignal::new("~/".to_owned()));
    let folders = app.inspect(move || Some(Query::Folders(path.get())));
    app.problem.set(None);
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        app.problem.set(None);
        if all.read().contains(&path.get()) {
            app.workspace.set(path.get());
            return close_dialog();
        }
        app.ask(Body::ChangeWorkspace(ChangeWorkspace {
            path: path.get(),
            remove: false,
        }));
    };
    let to_end = |event: leptos::ev::FocusEvent| {
        drop(event_target::<web_sys::HtmlInputElement>(&event).set_selection_range(9999, 9999))
    };
    html! {
        <form on:submit=submit>
            {line_input(label!(folder_path), path).attribute("list", "folders").attribute("autocapitalize", "none").on(leptos::ev::focus, to_end)}
            <datalist id="folders">{live(move || folders.paths().into_iter().map(|path| html! { <option value=path></option> }).collect_view())}</datalist>
            <small>{label!(folder_detail)}</small>
            <p class="bad" role="alert">{app.problem}</p>
            <div class="row actions"><button class="primary" disabled=move || !app.is_online()>{label!(add)}</button></div>
        </form>
    }
    .into_any()
}
