//! The pages before a session: signing in, the first run, and a new session.

mod places;

use client::agent::lacks_model;
use leptos::prelude::*;
use protocol::command::Action;
use protocol::{CreateSession, SendMessage};

use crate::agent::{use_agent, use_is_unconfined};
use crate::devices::Join;
use crate::reactive::memo;
use crate::shell::{Hosts, use_page};
use crate::state::{Reach, Stage, use_app, use_fleet};
use crate::text::{explain, label, tr};
use crate::widgets::{button, live, mark, when};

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
    let has_dropped =
        move || matches!(fleet.stage.get(), Stage::Showing(app) if app.has_dropped_outbox.get());
    html! {
        <main class="welcome">
            {mark()}
            <h1>{label!(signed_out)}</h1>
            {live(move || cause().map(|cause| html! { <p class="bad" role="alert">{cause}</p> }))}
            {when(has_dropped, || html! { <p class="bad">{label!(outbox_dropped)}</p> }.into_any())}
            <p>{label!(signed_out_detail)}</p>
            <code class="command">"countersign pair"</code>
            <Join />
            {when(move || fleet.has_several(), || Hosts().into_any())}
        </main>
    }
}

#[component]
pub fn Welcome() -> impl IntoView {
    let (app, agent) = (use_app(), use_agent());
    let state = memo(move || {
        app.host.read().as_ref().map(|host| {
            (
                lacks_model(agent.read().as_ref(), host) || host.demo,
                host.demo,
            )
        })
    });
    let greeting = move || {
        state
            .get()
            .map(|(is_first_run, is_demo)| untrack(|| greeting(is_first_run, is_demo)))
    };
    html! { <div class="welcome">{live(greeting)} {crate::agent::choice()}</div> }
}

fn greeting(is_first_run: bool, is_demo: bool) -> AnyView {
    let (app, page, is_unconfined) = (use_app(), use_page(), use_is_unconfined());
    page.new_plan_mode.update(|is_on| *is_on |= is_demo);
    let try_demo = move || {
        let message = SendMessage {
            text: tr!(demo_prompt).to_owned(),
            ..SendMessage::default()
        };
        app.create(
            CreateSession {
                plan_mode: true,
                demo: true,
                ..CreateSession::default()
            },
            Action::Send(message),
            None,
        );
    };
    let detail = move || match is_unconfined.get() {
        _ if is_first_run => tr!(first_run_detail),
        true => tr!(welcome_watched),
        false => tr!(welcome_detail),
    };
    let demo_class = if is_demo { "primary" } else { "plain" };
    let choices = if is_first_run {
        html! {
            <div class="row">
                {(!is_demo).then(|| button("primary", None, label!(connect_model), move || page.is_connect_open.set(true)))}
                {button(demo_class, None, label!(try_demo), try_demo)}
            </div>
            <small>{label!(demo_detail)}</small>
        }
        .into_any()
    } else {
        places::places()
    };
    html! {
        {mark()}
        <h2>{if is_first_run { label!(first_run) } else { label!(welcome) }}</h2>
        <p>{live(detail)}</p>
        {choices}
    }
    .into_any()
}
