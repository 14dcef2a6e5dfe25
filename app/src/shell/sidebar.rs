//! The session list, which is a drawer on a phone.

use client::shelves::Shelf;
use icondata_lu::{LuMonitor, LuMonitorSmartphone, LuPause, LuPlus, LuSearch, LuSettings, LuX};
use leptos::prelude::*;
use protocol::{Need, SessionStatus, SessionSummary};

use super::use_page;
use crate::keyboard::shown;
use crate::reactive::memo;
use crate::state::{App, Reach, Stage, use_app, use_fleet};
use crate::text::{Label, age, label, title_or_new, tr};
use crate::widgets::{
    Each, button, confirmed, icon, icon_button, live, mark, named_icon, spinner, when,
};

const PAGE_SIZE: usize = 50;

#[component]
pub fn Sidebar() -> impl IntoView {
    let (app, page) = (use_app(), use_page());
    let close = move |_: leptos::ev::MouseEvent| page.is_drawer_open.set(false);
    html! {
        <nav
            class="sidebar"
            aria-label=label!(sessions)
            on:keydown=move |event| page.is_drawer_open.update(|is_open| *is_open &= event.key() != "Escape")
        >
            <div class="brand row">{mark()} "Countersign"</div>
            <a class="row entry" href=move || app.address_of("") on:click=close>{icon(LuPlus)} {label!(new_session)}</a>
            <button type="button" class="row entry" aria-label=label!(search) on:click=move |_| page.is_palette_open.set(true)>
                {icon(LuSearch)} <span class="grow">{label!(search)}</span> <small class="desktop" aria-hidden="true">{shown("Ctrl K")}</small>
            </button>
            <div class="groups">
                {group(label!(group_needs_you), Shelf::NeedsYou)}
                {group(label!(group_running), Shelf::Running)}
                {group(label!(group_pinned), Shelf::Pinned)}
                {group(label!(group_earlier), Shelf::Earlier)}
                {group(label!(group_archived), Shelf::Archived)}
            </div>
            {when(move || app.fleet.has_several(), || Hosts().into_any())}
            <div class="row host">
                <button type="button" class="grow" aria-label=label!(devices) title=label!(devices) on:click=move |_| page.is_devices_open.set(true)>
                    {icon(LuMonitorSmartphone)}
                    <span class="grow host-name">{live(move || if app.fleet.has_several() { tr!(devices).to_owned() } else { app.name.get() })}</span>
                </button>
                {when(move || !app.fleet.has_several(), move || reach(app))}
                {icon_button(LuSettings, label!(settings), move || page.is_settings_open.set(true))}
            </div>
        </nav>
    }
}

/// A link to each host. One that cannot be reached can be forgotten.
#[component]
pub fn Hosts() -> impl IntoView {
    let fleet = use_fleet();
    let host = move |app: App| {
        let is_lost = move || {
            !matches!(
                app.reach.get(),
                Reach::Online | Reach::Connecting | Reach::Pairing
            )
        };
        html! {
            <div class="row">
                <a class="row entry" href=move || app.address_of("") aria-current=move || (fleet.stage.get() == Stage::Showing(app)).then_some("true")>
                    {icon(LuMonitor)}
                    <span class="grow">{live(move || Some(app.name.get()).filter(|name| !name.is_empty()).unwrap_or(tr!(new_host).to_owned()))}</span>
                    {reach(app)}
                </a>
                {when(is_lost, move || confirmed(LuX, label!(forget_host), label!(forget), Box::new(move || fleet.forget(app))))}
            </div>
        }
    };
    html! { <div class="hosts" role="group" aria-label=label!(hosts)>{live(move || fleet.hosts.get().into_iter().map(host).collect_view())}</div> }
}

fn reach(app: App) -> AnyView {
    let state = move || match app.reach.get() {
        Reach::Online => ("good", tr!(connected)),
        Reach::Connecting | Reach::Pairing => ("", tr!(connecting)),
        Reach::Unreachable(_) => ("bad", tr!(away)),
        Reach::SignedOut(_) => ("bad", tr!(is_signed_out)),
    };
    html! { <small class=move || state().0>{live(move || state().1)}</small> }.into_any()
}

/// What needs the user is listed for all hosts. What is archived starts out of sight.
fn group(title: Label, shelf: Shelf) -> AnyView {
    let (app, limit, everywhere) = (
        use_app(),
        RwSignal::new(if shelf == Shelf::Archived {
            0
        } else {
            PAGE_SIZE
        }),
        shelf == Shelf::NeedsYou,
    );
    let members = memo(move || {
        let mut members: Vec<(App, SessionSummary)> = Vec::new();
        for host in app
            .fleet
            .hosts
            .get()
            .into_iter()
            .filter(|host| *host == app || (everywhere && !host.is_signed_out()))
        {
            let sessions = host.sessions.read();
            for session in sessions
                .iter()
                .filter(|session| Shelf::of(session) == shelf)
                .take(limit.get() + 1)
            {
                let place =
                    members.partition_point(|(_, known)| known.changed_at >= session.changed_at);
                members.insert(place, (host, session.clone()));
            }
        }
        members
    });
    html! {
        {when(move || !members.read().is_empty(), move || html! { <h2>{title}</h2> }.into_any())}
        <Each
            each=move || members.get().into_iter().take(limit.get())
            key=|(_, session)| session.clone()
            children=entry
        />
        {when(move || members.read().len() > limit.get(), move || button("entry more", None, if limit.get() == 0 { label!(show_archived) } else { label!(show_more) }, move || *limit.write() += PAGE_SIZE))}
    }
    .into_any()
}

fn entry((app, session): (App, SessionSummary)) -> AnyView {
    let (page, status) = (use_page(), session.status());
    let is_anywhere = Shelf::of(&session) == Shelf::NeedsYou && app.fleet.has_several();
    let need = session.need();
    let SessionSummary {
        session_id,
        title,
        changed_at,
        tasks_done,
        tasks_total,
        unread,
        ..
    } = session;
    let picture = match status {
        SessionStatus::Waiting => Some(html! { <span class="dot"></span> }.into_any()),
        SessionStatus::Paused => {
            Some(html! { <span class="wait row">{icon(LuPause)}</span> }.into_any())
        }
        SessionStatus::Running => Some(spinner()),
        SessionStatus::Idle => None,
    };
    let note = move || match status {
        SessionStatus::Waiting => match need {
            Need::Plan => tr!(plan),
            Need::Question => tr!(question),
            Need::Approval => tr!(approval),
        }
        .to_owned(),
        SessionStatus::Paused => tr!(paused).to_owned(),
        SessionStatus::Running if tasks_done < tasks_total => format!("{tasks_done}/{tasks_total}"),
        SessionStatus::Running => String::new(),
        SessionStatus::Idle => {
            // Ages are brought up to date whenever the list changes, so that an idle page needs no timer.
            app.sessions.track();
            age(changed_at)
        }
    };
    let own_id = session_id.clone();
    // The open session is being read, though the host may not know yet.
    let is_unread =
        move || unread && status == SessionStatus::Idle && *app.session_id.read() != own_id;
    let address = app.address_of(&session_id);
    html! {
        <a
            class="row entry"
            href=address
            aria-current=move || (*app.session_id.read() == session_id).then_some("page")
            on:click=move |_| page.is_drawer_open.set(false)
        >
            {picture}
            {when(is_unread, || named_icon(().into_any(), "dot unread", label!(unread)))}
            <span class="grow">{live(move || title_or_new(&title))}
                {is_anywhere.then(|| html! { " "<small class="clip">{app.name}</small> })}
            </span>
            <small>{live(note)}</small>
        </a>
    }
    .into_any()
}
