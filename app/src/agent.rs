//! The agent of the session on screen, and choosing one for a new session.

use client::agent::agent_of;
use leptos::prelude::*;
use protocol::command::Action;
use protocol::{Abilities, AgentInfo, CreateSession, Offer, Rights};

use crate::reactive::{Memo, memo};
use crate::shell::{Page, use_page};
use crate::state::{App, use_app};
use crate::text::{label, tr};
use crate::widgets::{Select, live, when};

/// `None` is the host's own.
pub fn agent(app: App, page: Page) -> Option<AgentInfo> {
    let chosen = app
        .session_id
        .read()
        .is_empty()
        .then(|| page.new_agent.get());
    agent_of(
        &app.screen.read(),
        chosen.as_deref(),
        app.host.read().as_ref()?,
    )
}

pub fn use_agent() -> Memo<Option<AgentInfo>> {
    let (app, page) = (use_app(), use_page());
    memo(move || agent(app, page))
}

/// Whether nothing of ours confines the agent, so that no text may promise that.
pub fn use_is_unconfined() -> Memo<bool> {
    let agent = use_agent();
    memo(move || Abilities::of(agent.read().as_ref()).runs_tools)
}

pub fn choice() -> AnyView {
    let (app, page, is_unconfined) = (use_app(), use_page(), use_is_unconfined());
    let options = memo(move || {
        // The default one goes by no name, and so needs no more rights than any new session.
        let option = |(index, Offer { id, title }): (usize, Offer)| {
            (if index == 0 { String::new() } else { id }, title)
        };
        let is_allowed = |(agent, _): &(String, String)| {
            let create = Action::Create(CreateSession {
                agent: agent.clone(),
                ..CreateSession::default()
            });
            app.may(Rights::needed_for(&create, Default::default(), &[]))
        };
        let offers = app
            .host
            .get()
            .filter(|host| !host.demo)
            .map(|host| host.agents)
            .unwrap_or_default();
        offers
            .into_iter()
            .enumerate()
            .map(option)
            .filter(is_allowed)
            .collect::<Vec<(String, String)>>()
    });
    let choose = move |agent: String| {
        page.new_models.set(Default::default());
        page.new_agent.set(agent);
    };
    let view = move || {
        html! {
            <div class="places">
                <Select label=label!(agent) options=options.into() value=page.new_agent.into() on_change=Callback::new(choose) />
                <small>{live(move || if is_unconfined.get() { tr!(agent_detail) } else { tr!(agent_own) })}</small>
            </div>
        }
        .into_any()
    };
    when(move || options.read().len() > 1, view)
}
