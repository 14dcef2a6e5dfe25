//! What the user can do from anywhere. The palette, the shortcuts and the session's menu all draw on this one list.

use icondata_core::Icon;
use icondata_lu::{LuArchive, LuGitBranch, LuGitFork, LuPencil, LuPin, LuShare, LuTrash2};
use leptos::prelude::*;
use protocol::command::Action;
use protocol::{Organize, Rights, Stop};

use crate::changes::Scope;
use crate::composer::{is_planning, set_plan_mode};
use crate::js::element;
use crate::shell::Page;
use crate::state::App;
use crate::text::tr;

#[derive(Clone, Copy, PartialEq)]
pub enum Act {
    Search,
    NewSession,
    Card,
    Write,
    PlanMode,
    Stop,
    Previous,
    Next,
    Latest,
    Changes,
    Tasks,
    Rename,
    Pin,
    Fork,
    Worktree,
    Export,
    Archive,
    Delete,
    Settings,
    Devices,
    Shortcuts,
}

/// Each with its keys. Ctrl stands for Cmd too.
pub const ACTS: [(Act, &str); 21] = [
    (Act::Search, "Ctrl K"),
    (Act::NewSession, "Ctrl Shift O"),
    (Act::Card, "Alt R"),
    (Act::Write, "Alt M"),
    (Act::PlanMode, "Alt P"),
    (Act::Stop, "Ctrl ."),
    (Act::Previous, "Alt ↑"),
    (Act::Next, "Alt ↓"),
    (Act::Latest, "Alt L"),
    (Act::Changes, "Alt G"),
    (Act::Tasks, ""),
    (Act::Rename, ""),
    (Act::Pin, ""),
    (Act::Fork, ""),
    (Act::Worktree, ""),
    (Act::Export, ""),
    (Act::Archive, ""),
    (Act::Delete, ""),
    (Act::Settings, ""),
    (Act::Devices, ""),
    (Act::Shortcuts, "Ctrl /"),
];

pub const IN_MENU: [(Act, Icon); 7] = [
    (Act::Rename, LuPencil),
    (Act::Pin, LuPin),
    (Act::Fork, LuGitFork),
    (Act::Worktree, LuGitBranch),
    (Act::Export, LuShare),
    (Act::Archive, LuArchive),
    (Act::Delete, LuTrash2),
];

impl Act {
    pub fn name(self, app: App) -> &'static str {
        match self {
            Self::Search => tr!(search_and_commands),
            Self::NewSession => tr!(new_session),
            Self::Card => tr!(go_to_card),
            Self::Write => tr!(go_to_message_box),
            Self::PlanMode => tr!(toggle_plan_mode),
            Self::Stop => tr!(stop),
            Self::Previous => tr!(previous_session),
            Self::Next => tr!(next_session),
            Self::Latest => tr!(jump_to_latest),
            Self::Changes => tr!(changes),
            Self::Tasks => tr!(tasks),
            Self::Rename => tr!(rename),
            Self::Pin if app.screen.read().pinned => tr!(unpin),
            Self::Pin => tr!(pin),
            Self::Fork => tr!(fork),
            Self::Worktree => tr!(worktree),
            Self::Export => tr!(export),
            Self::Archive if app.screen.read().archived => tr!(unarchive),
            Self::Archive => tr!(archive),
            Self::Delete => tr!(delete),
            Self::Settings => tr!(settings),
            Self::Devices => tr!(devices),
            Self::Shortcuts => tr!(shortcuts),
        }
    }

    pub fn is_possible(self, app: App) -> bool {
        let screen = app.screen.read();
        let (is_open, may_act) = (
            screen.loading == client::Loading::Done,
            app.may(Rights::Approve),
        );
        match self {
            Self::Card => screen.open_plan.is_some() || !screen.open_asks.is_empty(),
            Self::Write | Self::PlanMode => may_act,
            Self::Stop => may_act && screen.run != 0,
            Self::Latest | Self::Changes | Self::Tasks | Self::Export => is_open,
            Self::Rename | Self::Pin | Self::Fork | Self::Archive => is_open && may_act,
            Self::Worktree => {
                may_act
                    && screen
                        .worktree
                        .as_ref()
                        .is_some_and(|worktree| !worktree.is_removed)
            }
            Self::Delete => is_open && app.may(Rights::Full),
            _ => true,
        }
    }

    pub fn run(self, app: App, page: Page) {
        let (run, pinned, archived) = app
            .screen
            .with_untracked(|screen| (screen.run, screen.pinned, screen.archived));
        let focus = |selector: &str| drop(element(selector).map(|element| element.focus()));
        match self {
            Self::Search => page.is_palette_open.set(true),
            Self::NewSession => app.go_to(""),
            Self::Card => focus(".card.ask:has(fieldset), #open-plan"),
            Self::Write => focus(".composer textarea"),
            Self::PlanMode => set_plan_mode(app, page, !is_planning(app, page)),
            Self::Stop => app.act(Action::Stop(Stop { run })),
            Self::Previous | Self::Next => open_neighbour(self == Self::Next),
            Self::Latest => page.is_following.set(true),
            Self::Changes => page
                .changes
                .update(|scope| *scope = scope.is_none().then_some(Scope::Session)),
            Self::Tasks => page.is_tasks_open.set(true),
            Self::Rename => page.is_rename_open.set(true),
            Self::Pin => app.act(Action::Organize(Organize {
                pinned: Some(!pinned),
                ..Organize::default()
            })),
            Self::Fork => app.fork(0, None),
            Self::Worktree => page.is_worktree_open.set(true),
            Self::Export => page.is_export_open.set(true),
            Self::Archive => app.act(Action::Organize(Organize {
                archived: Some(!archived),
                ..Organize::default()
            })),
            Self::Delete => page.is_delete_open.set(true),
            Self::Settings => page.is_settings_open.set(true),
            Self::Devices => page.is_devices_open.set(true),
            Self::Shortcuts => page.is_shortcuts_open.set(true),
        }
    }
}

/// In the order of the list.
fn open_neighbour(is_next: bool) {
    let selector = match (element(".groups [aria-current]"), is_next) {
        (None, _) => ".groups a",
        (_, true) => ".groups [aria-current] ~ a",
        (_, false) => {
            ".groups a:is(:has(+ [aria-current]), :has(+ h2 + [aria-current]), :has(+ button + h2 + [aria-current]))"
        }
    };
    element(selector).into_iter().for_each(|link| link.click());
}
