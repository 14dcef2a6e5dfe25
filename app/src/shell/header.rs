//! The header: the session's title and place, and its buttons.

use icondata_lu::{LuGitBranch, LuMenu};
use leptos::prelude::*;
use protocol::inspect::Query;
use protocol::inspected::Answer;
use protocol::{Place, SessionStatus};

use super::use_page;
use crate::changes::ChangesButton;
use crate::js;
use crate::keyboard::Act;
use crate::library::SessionMenu;
use crate::models::ModelButton;
use crate::reactive::{effect, memo};
use crate::state::use_app;
use crate::text::{folder_name, label, title_or_new};
use crate::widgets::{button, icon_button, live, when};

#[component]
pub fn Header() -> impl IntoView {
    let (app, page) = (use_app(), use_page());
    let (title, workspace) = (
        app.watch(|screen| screen.title.clone()),
        app.watch(|screen| screen.home.clone()),
    );
    let title = move || title_or_new(&title.read());
    let waiting = memo(move || app.fleet.waiting());
    effect(move || {
        let count = Some(waiting.get())
            .filter(|count| *count > 0)
            .map(|count| format!("({count}) "))
            .unwrap_or_default();
        document().set_title(&format!("{count}{} · Countersign", title()));
    });
    effect(move || {
        drop(js::call(
            &js::global("navigator"),
            "setAppBadge",
            &[(waiting.get() as u32).into()],
        ))
    });
    // A command may have changed the branch, or the folder.
    let turn =
        app.watch(|screen| (!screen.title.is_empty()).then_some((screen.status, screen.is_acting)));
    let asked = app.inspect(move || turn.get().map(|_| Query::Place(false)));
    effect(move || {
        page.place
            .set(if let Some(Answer::Place(place)) = asked.answer.get() {
                place
            } else {
                Place::default()
            })
    });
    let place = move || {
        let parts = [
            if app.fleet.has_several() {
                app.name.get()
            } else {
                String::new()
            },
            folder_name(&workspace.get()),
            page.place.get().branch,
        ];
        parts
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<String>>()
            .join(" · ")
    };
    let worktree = move || {
        icon_button(LuGitBranch, label!(worktree), move || {
            Act::Worktree.run(app, page)
        })
    };
    // On a phone the list is out of sight.
    let is_needed_elsewhere =
        move || waiting.get() > usize::from(app.screen.read().status == SessionStatus::Waiting);
    let badge = || html! { <span class="pill">{label!(demo_badge)}</span> }.into_any();
    html! {
        <header class="top row" class:needed=is_needed_elsewhere>
            {button("square phone", Some(LuMenu), label!(show_sessions), move || page.is_drawer_open.set(true))}
            <h1 class="clip">{live(title)}</h1>
            <small class="clip" class:desktop=move || !app.fleet.has_several() title=workspace>{live(place)}</small>
            <span class="grow"></span>
            {when(move || app.screen.read().demo, badge)}
            <span class="row desktop">{when(move || Act::Worktree.is_possible(app), worktree)}</span>
            <ChangesButton />
            <ModelButton />
            <SessionMenu />
        </header>
    }
}
