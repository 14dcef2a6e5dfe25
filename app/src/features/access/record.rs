//! What an approved plan has been granted, and what it did with that.

use client::access::{AccessSummary, Coverage, servers};
use leptos::prelude::*;
use protocol::{AccessRecord, Uses};

use super::EntryRow;
use crate::state::{use_app, use_is_unconfined};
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
    let is_unconfined = use_is_unconfined();
    let summary = Memo::new(move |_| {
        let sandbox = app.host_info(|host| host.sandbox.clone().unwrap_or_default().kind());
        AccessSummary::of(&record, Coverage::of(sandbox, is_unconfined.get()))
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
    let caveat = move || {
        if is_incomplete {
            t!("contacts-incomplete")
        } else {
            String::new()
        }
    };
    let nothing = summary.contacted.is_empty().then(|| {
        let text = move || {
            if is_incomplete {
                t!("contacts-none-seen")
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
