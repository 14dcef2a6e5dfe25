//! The session list, which is a drawer on a phone.

use client::session_groups::SessionGroup;
use icondata_lu::{LuMonitorSmartphone, LuPause, LuPlus, LuSearch, LuSettings};
use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use protocol::{Need, SessionStatus, SessionSummary};

use crate::features::devices::{ConnectionLabel, HostList};
use crate::features::keyboard::key_labels;
use crate::state::{App, use_app, use_page};
use crate::text::{format, t};
use crate::ui::{Button, Icon, IconButton, LabelledIcon, Logo, Spinner};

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
    let close_on_escape = move |event: KeyboardEvent| {
        if event.key() == "Escape" {
            page.is_drawer_open.set(false);
        }
    };

    view! {
        <nav class="sidebar" aria-label=move || t!("sessions") on:keydown=close_on_escape>
            <div class="brand row"><Logo /> "Countersign"</div>
            <a
                class="row entry"
                href=move || app.address_of("")
                on:click=move |_| page.is_drawer_open.set(false)
            >
                <Icon icon=LuPlus />
                {move || t!("new-session")}
            </a>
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
    let mut listed: Vec<ListedSession> = Vec::new();
    for app in shown.hosts.apps.get() {
        let is_included = app == shown || (group == SessionGroup::NeedsYou && !app.is_signed_out());
        if !is_included {
            continue;
        }

        let sessions = app.sessions.read();
        let on_shelf = sessions
            .iter()
            .filter(|summary| SessionGroup::of(summary) == group);
        for summary in on_shelf.take(limit).cloned() {
            let index =
                listed.partition_point(|other| other.summary.changed_at >= summary.changed_at);
            listed.insert(index, ListedSession { app, summary });
        }
    }
    listed
}

#[component]
fn SessionLink(app: App, summary: SessionSummary) -> impl IntoView {
    let page = use_page();
    let status = summary.status();
    let address = app.address_of(&summary.session_id);
    let names_host =
        SessionGroup::of(&summary) == SessionGroup::NeedsYou && app.hosts.has_several();
    let summary = StoredValue::new(summary);

    let is_open = move || *app.session_id.read() == summary.read_value().session_id;
    // The open session is being read, though the host may not know that yet.
    let is_unread =
        move || summary.read_value().unread && status == SessionStatus::Idle && !is_open();
    let status_icon = match status {
        SessionStatus::Waiting => view! { <span class="dot"></span> }.into_any(),
        SessionStatus::Paused => {
            view! { <span class="wait row"><Icon icon=LuPause /></span> }.into_any()
        }
        SessionStatus::Running => view! { <Spinner /> }.into_any(),
        SessionStatus::Idle => ().into_any(),
    };

    view! {
        <a
            class="row entry"
            href=address
            aria-current=move || is_open().then_some("page")
            on:click=move |_| page.is_drawer_open.set(false)
        >
            {status_icon}
            <Show when=is_unread>
                <LabelledIcon class="dot unread" label=move || t!("unread") />
            </Show>
            <span class="grow">
                {move || format::session_title(&summary.read_value().title)}
                {names_host.then(|| view! { " " <small class="clip">{app.name}</small> })}
            </span>
            <small>{move || status_note(app, &summary.read_value())}</small>
        </a>
    }
}

/// Says what a session waits for, how far it has got, or how long it has been idle.
fn status_note(app: App, summary: &SessionSummary) -> String {
    match summary.status() {
        SessionStatus::Waiting => match summary.need() {
            Need::Plan => t!("plan"),
            Need::Question => t!("question"),
            Need::Approval => t!("approval"),
        },
        SessionStatus::Paused => t!("paused"),
        SessionStatus::Running if summary.tasks_done < summary.tasks_total => {
            format!("{}/{}", summary.tasks_done, summary.tasks_total)
        }
        SessionStatus::Running => String::new(),
        SessionStatus::Idle => {
            // Ages are brought up to date whenever the list changes, so an idle page needs no
            // timer.
            app.sessions.track();
            format::age(summary.changed_at)
        }
    }
}
