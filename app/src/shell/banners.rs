//! What is wrong with the host, for as long as it is.

use icondata_lu::{LuTriangleAlert, LuUnplug};
use leptos::prelude::*;
use protocol::Reason;

use crate::state::{Reach, use_app};
use crate::text::{label, tr};
use crate::widgets::{button, icon, when};

#[component]
pub fn Banners() -> impl IntoView {
    let app = use_app();
    let cause = move || match app.reach.get() {
        Reach::Unreachable(Some(refusal)) if refusal.reason() == Reason::HostAway => tr!(host_away_detail).to_owned(),
        Reach::Unreachable(Some(refusal)) => refusal.message,
        _ => tr!(unreachable_detail).to_owned(),
    };
    let unreachable = move || {
        view! {
            <div class="banner row" role="alert">
                {icon(LuUnplug)}
                <p class="wrap"><b>{label!(unreachable)}</b>" "<span>{cause}</span></p>
                {button("", None, label!(try_now), move || app.wake())}
            </div>
        }
        .into_any()
    };
    let storage_error =
        move || app.host.with(|host| host.as_ref().map(|host| host.storage_error.clone())).unwrap_or_default();
    let storage = move || {
        view! {
            <div class="banner row" role="alert">
                {icon(LuTriangleAlert)}
                <p class="wrap"><b>{label!(host_storage)}</b>" "{storage_error}</p>
            </div>
        }
        .into_any()
    };
    (
        when(move || matches!(app.reach.get(), Reach::Unreachable(_)), unreachable),
        when(move || app.is_online() && !storage_error().is_empty(), storage),
    )
}
