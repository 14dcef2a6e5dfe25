//! The session list, which is a drawer on a phone.

use client::projects::is_listed;
use client::session_groups::SessionGroup;
use icondata_lu::{LuMonitorSmartphone, LuPlus, LuSearch, LuSettings};
use leptos::prelude::*;
use protocol::{Rights, SessionSummary};

use super::session_link::SessionLink;
use crate::features::devices::{ConnectionLabel, HostList};
use crate::features::keyboard::key_labels;
use crate::settings::Setting;
use crate::state::{App, use_app, use_page};
use crate::text::t;
use crate::ui::{Button, Icon, IconButton, Logo, Select, SelectOption, track_layer};

/// How many more sessions of a group each press of its button shows.
const PAGE_SIZE: usize = 50;

/// A session, and the host that has it.
#[derive(Clone, PartialEq)]
struct ListedSession {
    app: App,
    summary: SessionSummary,
}

#[component]
pub fn Sidebar() -> impl IntoView {
    let app = use_app();
    let page = use_page();
    track_layer(
        move || page.is_drawer_open.get(),
        move || page.is_drawer_open.set(false),
    );

    view! {
        <nav class="sidebar" aria-label=move || t!("sessions")>
            <div class="brand row"><Logo /> "Countersign"</div>
            <Show when=move || app.has_rights(Rights::Approve)>
                <a
                    class="row entry"
                    href=move || app.address_of("")
                    on:click=move |_| page.is_drawer_open.set(false)
                >
                    <Icon icon=LuPlus />
                    {move || t!("new-session")}
                </a>
            </Show>
            <button
                type="button"
                class="row entry"
                aria-label=move || t!("search")
                on:click=move |_| page.dialogs.palette.set(true)
            >
                <Icon icon=LuSearch />
                <span class="grow">{move || t!("search")}</span>
                <small class="desktop" aria-hidden="true">{key_labels("Ctrl K")}</small>
            </button>
            <Show when=move || { app.projects.read().folders().len() > 1 }>
                <ProjectFilter />
            </Show>
            <div class="groups">
                <GroupOfSessions group=SessionGroup::NeedsYou title=move || t!("group-needs-you") />
                <GroupOfSessions group=SessionGroup::Running title=move || t!("group-running") />
                <GroupOfSessions group=SessionGroup::Pinned title=move || t!("group-pinned") />
                <GroupOfSessions group=SessionGroup::Earlier title=move || t!("group-earlier") />
                <GroupOfSessions group=SessionGroup::Archived title=move || t!("group-archived") />
            </div>
            <Show when=move || app.hosts.has_several()>
                <HostList />
            </Show>
            <SidebarFooter />
        </nav>
    }
}

/// Narrows the list to one project.
#[component]
fn ProjectFilter() -> impl IntoView {
    let app = use_app();
    let options = move || {
        let projects = app.projects.read();
        let mut options = vec![SelectOption::new("", t!("all-projects"))];
        for folder in projects.folders() {
            options.push(SelectOption::new(folder, projects.name(folder)));
        }
        options
    };
    let choose = move |folder: String| {
        if !folder.is_empty() {
            app.suggest_workspace(folder.clone());
        }
        Setting::Project.set(folder);
    };

    view! {
        <Select
            label=move || t!("project")
            options
            value=move || chosen_project(app).unwrap_or_default()
            on_change=choose
        />
    }
}

fn chosen_project(app: App) -> Option<String> {
    app.projects.read().filter(&Setting::Project.get())
}

/// The buttons for devices and settings. A host that is the only one has its name and status here.
#[component]
fn SidebarFooter() -> impl IntoView {
    let app = use_app();
    let page = use_page();
    let name = move || {
        if app.hosts.has_several() {
            t!("devices")
        } else {
            app.name.get()
        }
    };

    view! {
        <div class="row host">
            <button
                type="button"
                class="grow"
                aria-label=move || t!("devices")
                title=move || t!("devices")
                on:click=move |_| page.dialogs.devices.set(true)
            >
                <Icon icon=LuMonitorSmartphone />
                <span class="grow host-name">{name}</span>
            </button>
            <Show when=move || !app.hosts.has_several()>
                <ConnectionLabel app />
            </Show>
            <IconButton
                icon=LuSettings
                label=move || t!("settings")
                on_click=move || page.dialogs.settings.set(true)
            />
        </div>
    }
}

/// The sessions of one group, a page at a time. Archived ones start out of sight.
#[component]
fn GroupOfSessions(group: SessionGroup, #[prop(into)] title: Signal<String>) -> impl IntoView {
    let app = use_app();
    let limit = RwSignal::new(if group == SessionGroup::Archived {
        0
    } else {
        PAGE_SIZE
    });
    // One more than the limit tells whether there are more.
    let sessions = Memo::new(move |_| newest_sessions(app, group, limit.get() + 1));
    let has_more = move || sessions.read().len() > limit.get();
    let more_label = move || match limit.get() {
        0 => t!("show-archived"),
        _ => t!("show-more"),
    };

    view! {
        <Show when=move || !sessions.read().is_empty()>
            <h2>{title}</h2>
        </Show>
        <For
            each=move || sessions.get().into_iter().take(limit.get())
            key=|session| session.summary.clone()
            let:session
        >
            <SessionLink app=session.app summary=session.summary />
        </For>
        <Show when=has_more>
            <Button
                class="entry more"
                label=more_label
                on_click=move || *limit.write() += PAGE_SIZE
            />
        </Show>
    }
}

/// Returns up to `limit` sessions of each host, newest first.
///
/// What needs the user is listed for all hosts, and the rest only for the one that is shown.
fn newest_sessions(shown: App, group: SessionGroup, limit: usize) -> Vec<ListedSession> {
    let project = chosen_project(shown);
    let mut listed: Vec<ListedSession> = Vec::new();
    for app in shown.hosts.apps.get() {
        let is_included = app == shown || (group == SessionGroup::NeedsYou && !app.is_signed_out());
        if !is_included {
            continue;
        }

        let sessions = app.sessions.read();
        let on_shelf = sessions
            .iter()
            .filter(|summary| SessionGroup::of(summary) == group)
            .filter(|summary| is_listed(summary, project.as_deref()));
        for summary in on_shelf.take(limit).cloned() {
            let index =
                listed.partition_point(|other| other.summary.changed_at >= summary.changed_at);
            listed.insert(index, ListedSession { app, summary });
        }
    }
    listed
}
