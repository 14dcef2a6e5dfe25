//! The session list, which is a drawer on a phone.

use icondata_lu::{LuMonitor, LuPause, LuPlus, LuSettings};
use leptos::prelude::*;
use protocol::{Need, SessionStatus, SessionSummary};

use super::use_page;
use crate::state::{App, Reach, use_app};
use crate::text::{Label, label, tr};
use crate::widgets::{button, icon, icon_button, mark, spinner, when};

const PAGE_SIZE: usize = 50;

#[component]
pub fn Sidebar() -> impl IntoView {
    let (app, page) = (use_app(), use_page());
    let close = move |_: leptos::ev::MouseEvent| page.is_drawer_open.set(false);
    let reach = move || match app.reach.get() {
        Reach::Online => ("good", tr!(connected)),
        Reach::Connecting => ("", tr!(connecting)),
        _ => ("bad", tr!(unreachable)),
    };
    view! {
        <nav
            class="sidebar"
            aria-label=label!(sessions)
            on:keydown=move |event| page.is_drawer_open.update(|is_open| *is_open &= event.key() != "Escape")
        >
            <div class="brand row">{mark()} "Countersign"</div>
            <a class="row entry" href="#/" on:click=close>{icon(LuPlus)} {label!(new_session)}</a>
            <div class="groups">
                <Group title=label!(group_needs_you) statuses=&[SessionStatus::Waiting, SessionStatus::Paused] />
                <Group title=label!(group_running) statuses=&[SessionStatus::Running] />
                <Group title=label!(group_earlier) statuses=&[SessionStatus::Idle] />
            </div>
            <div class="row host">
                {icon(LuMonitor)}
                <span class="grow host-name">{move || app.host.with(|host| host.as_ref().map(|host| host.name.clone()))}</span>
                <small class=move || reach().0>{move || reach().1}</small>
                {icon_button(LuSettings, label!(settings), move || page.is_settings_open.set(true))}
            </div>
        </nav>
    }
}

#[component]
fn Group(title: Label, statuses: &'static [SessionStatus]) -> impl IntoView {
    let (app, limit) = (use_app(), RwSignal::new(PAGE_SIZE));
    let members = Memo::new(move |_| {
        let sessions = app.sessions.read();
        sessions
            .iter()
            .filter(|session| statuses.contains(&session.status()))
            .take(limit.get() + 1)
            .cloned()
            .collect::<Vec<_>>()
    });
    view! {
        {when(move || !members.read().is_empty(), move || view! { <h2>{title}</h2> }.into_any())}
        <For
            each=move || members.get().into_iter().take(limit.get())
            key=|session| (session.session_id.clone(), session.title.clone(), session.changed_at, session.need, session.tasks_done, session.tasks_total)
            children=entry
        />
        {when(move || members.read().len() > limit.get(), move || button("entry", None, label!(show_more), move || *limit.write() += PAGE_SIZE))}
    }
}

fn entry(session: SessionSummary) -> AnyView {
    let (app, page, status) = (use_app(), use_page(), session.status());
    let need = session.need();
    let SessionSummary { session_id, title, changed_at, tasks_done, tasks_total, .. } = session;
    let picture = match status {
        SessionStatus::Waiting => Some(view! { <span class="dot"></span> }.into_any()),
        SessionStatus::Paused => Some(view! { <span class="wait row">{icon(LuPause)}</span> }.into_any()),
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
    let address = App::address_of(&session_id);
    view! {
        <a
            class="row entry"
            href=address
            aria-current=move || (*app.session_id.read() == session_id).then_some("page")
            on:click=move |_| page.is_drawer_open.set(false)
        >
            {picture}
            <span class="grow">{move || if title.is_empty() { tr!(new_session).to_owned() } else { title.clone() }}</span>
            <small>{note}</small>
        </a>
    }
    .into_any()
}

fn age(at: i64) -> String {
    match (js_sys::Date::now() as i64 - at) / 60_000 {
        ..1 => tr!(just_now).to_owned(),
        minutes @ 1..60 => tr!(minutes, minutes),
        minutes @ 60..1440 => tr!(hours, minutes / 60),
        minutes => tr!(days, minutes / 1440),
    }
}
