//! What is wrong with the host, for as long as it is, and news of an update.

use client::Screen;
use icondata_lu::{LuFolderX, LuTriangleAlert, LuUnplug};
use leptos::prelude::*;
use protocol::Reason;

use crate::state::{Reach, use_app};
use crate::text::{from_host, label, tr};
use crate::widgets::{button, icon, live, when};

#[component]
pub fn Banners() -> impl IntoView {
    let app = use_app();
    let (fleet, is_offline) = (app.fleet, move || {
        app.reach.with(|_| !window().navigator().on_line())
    });
    let cause = move || match app.reach.get() {
        Reach::Unreachable(Some(refusal)) if refusal.reason() == Reason::HostAway => {
            tr!(host_away_detail).to_owned()
        }
        Reach::Unreachable(Some(refusal)) => from_host(&refusal.message),
        _ => tr!(unreachable_detail).to_owned(),
    };
    let unsent = move || {
        let unsent = app.unsent.get();
        let elsewhere = unsent.iter().find(|id| **id != *app.session_id.read())?;
        Some(html! { " "<a href=app.address_of(elsewhere)>{tr!(unsent, unsent.len())}</a> })
    };
    let unreachable = move || {
        html! {
            <div class="banner row" role="alert">
                {icon(LuUnplug)}
                <p class="wrap"><b>{live(move || if is_offline() { tr!(offline) } else { tr!(unreachable) })}</b>" "<span>{live(cause)}</span>{live(unsent)}</p>
                {button("", None, label!(try_now), move || app.wake())}
            </div>
        }
        .into_any()
    };
    let update = move || {
        html! {
            <div class="banner row news" role="status">
                <p class="wrap">{label!(update_ready)}</p>
                {button("", None, label!(reload), move || fleet.reload())}
            </div>
        }
        .into_any()
    };
    let storage_error = move || {
        app.host
            .with(|host| host.as_ref().map(|host| from_host(&host.storage_error)))
            .unwrap_or_default()
    };
    let storage = move || {
        html! {
            <div class="banner row" role="alert">
                {icon(LuTriangleAlert)}
                <p class="wrap"><b>{label!(host_storage)}</b>" "{live(storage_error)}</p>
            </div>
        }
        .into_any()
    };
    let dropped = move || {
        html! {
            <div class="banner row" role="alert">
                {icon(LuTriangleAlert)}
                <p class="wrap">{label!(outbox_dropped)}</p>
                {button("", None, label!(dismiss), move || app.has_dropped_outbox.set(false))}
            </div>
        }
        .into_any()
    };
    let page = super::use_page();
    let is_removed = app.watch(|screen| {
        screen
            .worktree
            .as_ref()
            .is_some_and(|worktree| worktree.is_removed)
    });
    let gone = move || {
        let text = move || match app.screen.get() {
            Screen {
                worktree: Some(worktree),
                ..
            } if worktree.is_removed => tr!(worktree_removed, worktree.branch),
            screen => tr!(workspace_gone, screen.workspace),
        };
        html! { <div class="banner row" role="status">{icon(LuFolderX)} <p class="wrap">{live(text)}</p></div> }
            .into_any()
    };
    (
        when(move || page.place.read().is_gone || is_removed.get(), gone),
        when(
            move || matches!(app.reach.get(), Reach::Unreachable(_)),
            unreachable,
        ),
        when(
            move || app.is_online() && !storage_error().is_empty(),
            storage,
        ),
        when(move || app.has_dropped_outbox.get(), dropped),
        when(move || fleet.has_update.get(), update),
    )
}
