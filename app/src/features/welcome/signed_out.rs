//! The page for a browser that is not signed in.

use leptos::prelude::*;

use crate::features::devices::{HostList, JoinForm};
use crate::state::{ConnectionStatus, Stage, use_hosts};
use crate::text::{explain, t};
use crate::ui::Logo;

#[component]
pub fn SignedOut() -> impl IntoView {
    let hosts = use_hosts();
    let cause = move || match hosts.stage.get() {
        Stage::NoHost(refusal) => refusal.as_ref().map(explain),
        Stage::Showing(app) => match app.connection.get() {
            ConnectionStatus::SignedOut(Some(refusal)) => Some(explain(&refusal)),
            _ => None,
        },
        Stage::Starting | Stage::NoStorage => Some(t!("no-storage")),
    };
    let has_dropped_outbox =
        move || matches!(hosts.stage.get(), Stage::Showing(app) if app.has_dropped_outbox.get());

    view! {
        <main class="welcome">
            <Logo />
            <h1>{move || t!("signed-out")}</h1>
            <ShowLet some=cause let:cause>
                <p class="bad" role="alert">{cause}</p>
            </ShowLet>
            <Show when=has_dropped_outbox>
                <p class="bad">{move || t!("outbox-dropped")}</p>
            </Show>
            <p>{move || t!("signed-out-detail")}</p>
            <code class="command">"countersign pair"</code>
            <JoinForm />
            <Show when=move || hosts.has_several()>
                <HostList />
            </Show>
        </main>
    }
}
