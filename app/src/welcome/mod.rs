//! The pages before a session: signing in, the first run, and a new session.

use leptos::prelude::*;
use protocol::command::Action;
use protocol::{CreateSession, HostInfo, SendMessage};

use crate::devices::Join;
use crate::shell::{Hosts, use_page};
use crate::state::{Reach, Stage, use_app, use_fleet};
use crate::text::{explain, label, tr};
use crate::widgets::{Select, button, live, mark, when};

#[component]
pub fn SignedOut() -> impl IntoView {
    let fleet = use_fleet();
    let cause = move || match fleet.stage.get() {
        Stage::NoHost(refusal) => refusal.as_ref().map(explain),
        Stage::Showing(app) => {
            if let Reach::SignedOut(Some(refusal)) = app.reach.get() {
                Some(explain(&refusal))
            } else {
                None
            }
        }
        _ => Some(tr!(no_storage).to_owned()),
    };
    html! {
        <main class="welcome">
            {mark()}
            <h1>{label!(signed_out)}</h1>
            {live(move || cause().map(|cause| html! { <p class="bad" role="alert">{cause}</p> }))}
            <p>{label!(signed_out_detail)}</p>
            <code class="command">"countersign pair"</code>
            <Join />
            {when(move || fleet.has_several(), || Hosts().into_any())}
        </main>
    }
}

#[component]
pub fn Welcome() -> impl IntoView {
    let app = use_app();
    html! { <div class="welcome">{live(move || app.host.get().map(|host| untrack(|| greeting(host))))}</div> }
}

fn greeting(host: HostInfo) -> AnyView {
    let (app, page) = (use_app(), use_page());
    let is_first_run = host.model.is_empty() || host.demo;
    page.new_plan_mode.update(|is_on| *is_on |= host.demo);
    if !host.workspaces.contains(&page.new_workspace.get()) {
        page.new_workspace.set(host.workspaces.first().cloned().unwrap_or_default());
    }
    let try_demo = move || {
        let message = SendMessage { text: tr!(demo_prompt).to_owned(), ..SendMessage::default() };
        app.create(
            CreateSession { plan_mode: true, demo: true, ..CreateSession::default() },
            Action::Send(message),
            None,
        );
    };
    let demo_class = if host.demo { "primary" } else { "plain" };
    let choices = if is_first_run {
        html! {
            <div class="row">
                {(!host.demo).then(|| button("primary", None, label!(connect_model), move || page.is_connect_open.set(true)))}
                {button(demo_class, None, label!(try_demo), try_demo)}
            </div>
            <small>{label!(demo_detail)}</small>
        }
        .into_any()
    } else if let [workspace] = &host.workspaces[..] {
        html! { <code class="command">{workspace.clone()}</code> }.into_any()
    } else {
        let options = Signal::stored(host.workspaces.iter().map(|path| (path.clone(), path.clone())).collect());
        let on_change = Callback::new(move |path| page.new_workspace.set(path));
        html! { <Select label=label!(workspace) options value=page.new_workspace.into() on_change /> }.into_any()
    };
    html! {
        {mark()}
        <h2>{if is_first_run { label!(first_run) } else { label!(welcome) }}</h2>
        <p>{if is_first_run { label!(first_run_detail) } else { label!(welcome_detail) }}</p>
        {choices}
    }
    .into_any()
}
