//! What the agent asks to add to the approved plan: files, checks and access, with one reason.

use client::access::toggle_tick;
use leptos::prelude::*;
use protocol::{AmendmentRequest, Rights};

use super::approval::AgentReason;
use crate::features::access::{EntryRow, MayUse, Ticks};
use crate::state::use_app;
use crate::text::t;

#[component]
pub fn RequestText(
    ask_id: String,
    request: AmendmentRequest,
    reason: String,
    is_open: bool,
) -> impl IntoView {
    let app = use_app();
    let ask_id = StoredValue::new(ask_id);
    let ticks = is_open.then(|| Ticks {
        ticked: Signal::derive(move || app.consent(&ask_id.read_value()).commands),
        is_enabled: Signal::derive(move || app.has_rights(Rights::Approve)),
        on_toggle: Callback::new(move |command: String| {
            app.update_consent(&ask_id.get_value(), |consent| {
                toggle_tick(&mut consent.commands, &command);
            });
        }),
    });

    view! {
        <div class="ask-body">
            <h2>{move || t!("ask-request")}</h2>
            {(!reason.is_empty()).then(|| view! { <AgentReason reason /> })}
            <dl class="terms">
                <EntryRow label=move || t!("may-change") entries=request.files />
                <EntryRow label=move || t!("must-pass") entries=request.checks class="commands" />
                <EntryRow
                    label=move || t!("need-not-pass")
                    entries=request.waived_checks
                    class="commands"
                    note=move || t!("need-not-pass-detail")
                />
                <MayUse uses=request.uses.unwrap_or_default() ticks />
            </dl>
        </div>
    }
}
