//! Keeping the open session: its menu, and the dialogs that rename and delete it.

mod export;
mod worktree;

use icondata_lu::LuEllipsis;
use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use protocol::command::Action;
use protocol::{DeleteSession, Organize};

use crate::keyboard::{Act, IN_MENU};
use crate::shell::use_page;
use crate::state::use_app;
use crate::text::{label, title_or_new, tr};
use crate::widgets::{Dialog, Menu, button, close_dialog, line_input, when};

#[component]
pub fn SessionMenu() -> impl IntoView {
    let (app, page) = (use_app(), use_page());
    let items = move || {
        let possible = IN_MENU.into_iter().filter(|(act, _)| act.is_possible(app));
        let item = |(act, picture): (Act, _)| {
            button(
                if act == Act::Delete { "bad" } else { "" },
                Some(picture),
                act.name(app).into(),
                move || act.run(app, page),
            )
        };
        possible.map(item).collect_view()
    };
    when(
        move || Act::Export.is_possible(app),
        move || {
            html! { <Menu picture=LuEllipsis label=label!(session_menu)>{items()}</Menu> }
                .into_any()
        },
    )
}

#[component]
pub fn SessionDialogs() -> impl IntoView {
    let page = use_page();
    html! {
        <Dialog title=label!(rename) is_open=page.is_rename_open>{rename()}</Dialog>
        <Dialog title=label!(delete_title) is_open=page.is_delete_open>{delete()}</Dialog>
        <Dialog title=label!(export) is_open=page.is_export_open>{export::contents()}</Dialog>
        <Dialog title=label!(worktree) is_open=page.is_worktree_open>{worktree::contents()}</Dialog>
    }
}

fn rename() -> AnyView {
    let app = use_app();
    let title = RwSignal::new(app.screen.read().title.clone());
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        close_dialog();
        app.act(Action::Organize(Organize {
            title: Some(title.get()),
            ..Organize::default()
        }));
    };
    let field = line_input(label!(title), title).on(leptos::ev::focus, |event| {
        event_target::<web_sys::HtmlInputElement>(&event).select()
    });
    html! {
        <form on:submit=submit>
            {field}
            <div class="row actions"><button class="primary" disabled=move || title.read().trim().is_empty()>{label!(save)}</button></div>
        </form>
    }
    .into_any()
}

fn delete() -> AnyView {
    let app = use_app();
    let confirm = move || {
        close_dialog();
        app.act(Action::Delete(DeleteSession {}));
        app.go_to("");
    };
    html! {
        <p class="wrap">{tr!(delete_detail, title_or_new(&app.screen.read().title))}</p>
        <p>{if Act::Worktree.is_possible(app) { label!(delete_removes_worktree) } else { label!(delete_keeps_files) }}</p>
        <div class="row actions">{button("primary danger", None, label!(delete), confirm)} {button("plain", None, label!(cancel), close_dialog)}</div>
    }
    .into_any()
}
