//! What an approved plan has been granted, and what it did with that.

use client::access::{AccessSummary, Coverage, servers};
use leptos::prelude::*;
use protocol::{AccessRecord, Uses};

use super::EntryRow;
use crate::state::use_app;
use crate::text::t;

/// The rows of a `<dl>` that say which of the listed access a running plan has.
#[component]
pub fn GrantedAccess(listed: Uses, granted: Uses) -> impl IntoView {
    let mut withheld = servers(&listed);
    let granted_servers = servers(&granted);
    withheld.retain(|server| !granted_servers.contains(server));
    let mut asking = listed.commands;
    asking.retain(|command| !granted.has_command(command));

    view! {
        <EntryRow label=move || t!("may-use") entries=granted_servers />
        <EntryRow label=move || t!("no-sandbox") entries=granted.commands class="commands" />
        <EntryRow label=move || t!("asks-first") entries=asking class="commands" />
        <EntryRow label=move || t!("not-granted") entries=withheld />
    }
}

/// The rows of a report's `<dl>` that say what was really contacted.
#[component]
pub fn AccessUsed(record: AccessRecord) -> impl IntoView {
    let app = use_app();
    let summary = Memo::new(move |_| {
        let sandbox = app.host_info(|host| host.sandbox.clone().unwrap_or_default().kind());
        AccessSummary::of(&record, Coverage::of(sandbox))
    });

    move || {
        summary
            .get()
            .map(|summary| view! { <SummaryRows summary /> })
    }
}

#[component]
fn SummaryRows(summary: AccessSummary) -> impl IntoView {
    let is_incomplete = summary.is_incomplete;
    let has_unconfined_agent = summary.has_unconfined_agent;
    let has_outside_agent = use_app().screen.read_untracked().abilities().runs_tools;
    let caveat = move || {
        if is_incomplete {
            t!("contacts-incomplete")
        } else if has_outside_agent {
            t!("contacts-besides-agents")
        } else {
            String::new()
        }
    };
    let nothing = summary.contacted.is_empty().then(|| {
        let text = move || {
            if has_unconfined_agent {
                t!("contacts-unknown")
            } else if is_incomplete {
                t!("contacts-none-seen")
            } else if has_outside_agent {
                t!("contacts-only-agents")
            } else {
                t!("contacts-none")
            }
        };
        view! {
            <dt>{move || t!("contacted")}</dt>
            <dd><small>{text}</small></dd>
        }
    });

    view! {
        {nothing}
        <EntryRow label=move || t!("contacted") entries=summary.contacted note=caveat />
        <EntryRow label=move || t!("contacts-refused") entries=summary.refused />
        <EntryRow label=move || t!("no-sandbox") entries=summary.unconfined class="commands" />
        <EntryRow label=move || t!("granted-unused") entries=summary.unused />
    }
}
