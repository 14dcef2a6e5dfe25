//! What is always allowed in the open session's workspace.

use client::ask::reveal;
use icondata_lu::LuX;
use leptos::prelude::*;
use protocol::command::Action;
use protocol::{ANY_DOMAIN, Grant, GrantKind};

use crate::state::use_app;
use crate::text::t;
use crate::ui::IconButton;

/// Returns the words that go before a grant's subject in a list.
pub fn grant_verb(kind: GrantKind) -> String {
    match kind {
        GrantKind::Command => t!("tool-run"),
        GrantKind::UnconfinedCommand => t!("grant-unconfined"),
        GrantKind::CommandDomain | GrantKind::Network => t!("grant-connect"),
        GrantKind::File => t!("tool-edit"),
        GrantKind::Domain => t!("tool-fetch"),
        GrantKind::Tool => t!("grant-tool"),
        GrantKind::Worktrees => t!("grant-worktrees"),
        GrantKind::Unspecified => String::new(),
    }
}

#[component]
pub fn GrantList() -> impl IntoView {
    let app = use_app();
    let workspace = app.select(|screen| screen.home.clone());
    let grants = Memo::new(move |_| {
        let workspace = workspace.get();
        app.host_info(|host| {
            let held_here = host
                .grants
                .iter()
                .filter(|held| held.workspace == workspace);
            held_here
                .flat_map(|held| held.grants.clone())
                .collect::<Vec<Grant>>()
        })
    });
    let rows = move || {
        grants
            .get()
            .into_iter()
            .map(|grant| view! { <GrantRow grant /> })
            .collect_view()
    };

    view! {
        <Show when=move || !grants.read().is_empty()>
            <div class="list">
                <h3>{move || t!("always-allowed")}</h3>
                <ul>{rows}</ul>
            </div>
        </Show>
    }
}

#[component]
fn GrantRow(grant: Grant) -> impl IntoView {
    let app = use_app();
    let kind = grant.kind();
    let is_any_domain = kind == GrantKind::CommandDomain && grant.subject == ANY_DOMAIN;
    let subject = if is_any_domain {
        String::new()
    } else {
        reveal(&grant.subject)
    };
    let verb = move || {
        if is_any_domain {
            t!("grant-any-domain")
        } else {
            grant_verb(kind)
        }
    };
    let revoke = move || app.submit(Action::Revoke(grant.clone()));

    view! {
        <li class="row">
            <span class="wrap">
                {verb}
                " "
                {(!subject.is_empty()).then(|| view! { <code>{subject}</code> })}
            </span>
            <IconButton icon=LuX label=move || t!("revoke") on_click=revoke />
        </li>
    }
}
