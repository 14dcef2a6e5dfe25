//! The header: the session's title, where it works, and its buttons.

use icondata_lu::{LuGitBranch, LuMenu};
use leptos::prelude::*;
use protocol::SessionStatus;
use protocol::inspect::Query;

use super::session_page::{page_of, page_title};
use crate::browser::js;
use crate::features::changes::ChangesButton;
use crate::features::keyboard::UserCommand;
use crate::features::manage::SessionMenu;
use crate::features::models::ModelButton;
use crate::features::place::PlaceLabel;
use crate::state::{App, Page, use_app, use_page};
use crate::text::t;
use crate::ui::IconButton;

#[component]
pub fn Header() -> impl IntoView {
    let app = use_app();
    let page = use_page();
    let title = Memo::new(move |_| page_title(app));
    let waiting_count = Memo::new(move |_| app.hosts.waiting_count());

    show_outside_page(title, waiting_count);
    keep_place_current(app, page);

    // On a phone the session list is out of sight, so its button gets a mark.
    let is_needed_elsewhere = move || {
        let is_waiting_here = app.screen.read().status == SessionStatus::Waiting;
        waiting_count.get() > usize::from(is_waiting_here)
    };

    view! {
        <header class="top row" class:needed=is_needed_elsewhere>
            <IconButton
                class="square phone"
                icon=LuMenu
                label=move || t!("show-sessions")
                on_click=move || page.is_drawer_open.set(true)
            />
            <div class="grow heading">
                <h1 class="clip">{title}</h1>
                <PlaceLabel />
                <Show when=move || app.screen.read().demo>
                    <span class="pill demo">{move || t!("demo-badge")}</span>
                </Show>
                <Show when=move || app.screen.read().archived>
                    <span class="pill">{move || t!("group-archived")}</span>
                </Show>
            </div>
            <span class="row desktop">
                <Show when=move || UserCommand::Worktree.is_available(app)>
                    <IconButton
                        icon=LuGitBranch
                        label=move || t!("worktree")
                        on_click=move || UserCommand::Worktree.run(app, page)
                    />
                </Show>
            </span>
            <ChangesButton />
            <Show when=move || page_of(app).takes_messages()>
                <ModelButton />
            </Show>
            <SessionMenu />
        </header>
    }
}

/// Puts the title and the number of waiting sessions on the tab, and that number on the app's icon.
fn show_outside_page(title: Memo<String>, waiting_count: Memo<usize>) {
    Effect::new(move || {
        let prefix = match waiting_count.get() {
            0 => String::new(),
            count => format!("({count}) "),
        };
        document().set_title(&format!("{prefix}{} · Countersign", title.get()));
    });
    Effect::new(move || {
        let count = waiting_count.get() as u32;
        drop(js::call(
            &js::global("navigator"),
            "setAppBadge",
            &[count.into()],
        ));
    });
}

/// Asks for the session's place whenever its status changes, since a command may have changed the
/// branch or the folder.
fn keep_place_current(app: App, page: Page) {
    let progress = app.select(|screen| {
        if screen.title.is_empty() {
            return None;
        }
        Some((screen.status, screen.is_acting))
    });
    let inspection = app.inspect(move || progress.get().map(|_| Query::Place(false)));
    Effect::new(move || page.place.set(inspection.place().unwrap_or_default()));
}
