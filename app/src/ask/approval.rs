//! An approval: exactly what would be done, and the three verdicts.

use std::sync::Arc;

use client::ask::{decide, reveal};
use leptos::prelude::*;
use protocol::{Access, Approval, Ask, Grant, GrantKind, Rights, ToolKind, Verdict};

use super::decide_with_text;
use crate::state::{Beside, use_app};
use crate::text::{label, tr};
use crate::transcript::diff;
use crate::widgets::{Field, button, live, when};

pub fn contents(ask: &Ask, approval: &Approval) -> AnyView {
    let (title, note) = match (
        ask.call.clone().unwrap_or_default().kind(),
        approval.access(),
    ) {
        _ if approval.amendment.is_some() => {
            (label!(ask_amendment), Some(label!(ask_amendment_detail)))
        }
        (ToolKind::Check, Access::Workspace) => (label!(ask_check), None),
        (ToolKind::Write | ToolKind::Edit, _) => (label!(ask_change), None),
        (ToolKind::Mcp, _) => (label!(ask_tool), Some(label!(tool_detail))),
        (ToolKind::Other, _) => (label!(ask_other), None),
        (ToolKind::McpManager, _) => (label!(ask_server), Some(label!(unconfined_detail))),
        (ToolKind::Fetch, _) => (label!(ask_fetch), None),
        (ToolKind::Agent, Access::Unconfined) => {
            (label!(ask_worktree), Some(label!(unconfined_detail)))
        }
        (ToolKind::Agent, _) => (label!(ask_worktree), None),
        (_, Access::Network) => (label!(ask_network), Some(label!(network_detail))),
        (_, Access::Unconfined) => (label!(ask_unconfined), Some(label!(unconfined_detail))),
        _ => (label!(ask_command), None),
    };
    let reason = approval.reason.clone();
    html! {
        <div class="ask-body">
            <div><h2>{title}</h2> {note.map(|note| html! { <small>{note}</small> })}</div>
            <pre class="output">{reveal(&approval.subject)}</pre>
            {approval.diff.as_ref().map(diff)}
            {(!reason.is_empty()).then(|| html! { <p><span class="muted">{label!(its_reason)}</span>" "{reason}</p> })}
        </div>
    }
    .into_any()
}

pub fn actions(ask: Arc<Ask>) -> AnyView {
    let (app, ask) = (use_app(), StoredValue::new(ask));
    let (key, text) = app.field_beside(Beside::Ask, ask.read_value().id());
    // A reason that was being written before a reload is shown again.
    let is_denying = RwSignal::new(!text.get_untracked().is_empty());
    let allow = move |verdict: Verdict| app.act(decide(ask.get_value().id(), verdict, ""));
    let deny =
        move || decide_with_text(app, &ask.get_value(), Verdict::Deny, &text.get_untracked());
    let may = move |verdict: Verdict| {
        app.may(Rights::needed_for(
            &decide("", verdict, ""),
            Default::default(),
            std::slice::from_ref(&*ask.read_value()),
        ))
    };
    let Approval {
        lasts,
        grants,
        amendment,
        ..
    } = ask.read_value().approval().cloned().unwrap_or_default();
    let (allow_label, deny_label) = match (amendment, lasts) {
        (Some(_), _) => (label!(allow), label!(refuse)),
        (None, true) => (label!(allow_in_session), label!(deny)),
        (None, false) => (label!(allow_once), label!(deny)),
    };
    let has_grants = !grants.is_empty();
    let may_grant = move || has_grants && may(Verdict::AllowAlways);
    let always = move || {
        let grants = ask
            .read_value()
            .approval()
            .map(|approval| approval.grants.clone())
            .unwrap_or_default();
        let meanings: Vec<String> = grants.iter().map(meaning).collect();
        tr!(always_means, meanings.join(tr!(comma)))
    };
    let view = move || {
        match is_denying.get() {
        false => html! {
            {live(move || match may(Verdict::AllowOnce) {
                true => button("primary", None, allow_label, move || allow(Verdict::AllowOnce)),
                false => html! { <small class="always">{label!(needs_full_control)}</small> }.into_any(),
            })}
            {when(may_grant, move || button("plain", None, label!(allow_always), move || allow(Verdict::AllowAlways)))}
            {button("plain", None, deny_label, move || is_denying.set(true))}
            {when(may_grant, move || html! { <small class="always">{live(always)}</small> }.into_any())}
        }
        .into_any(),
        true => html! {
            <Field
                label=label!(deny_label)
                placeholder=label!(deny_label)
                text
                on_input=Callback::new(move |text| app.set_draft(&key.read_value(), text))
                on_enter=Callback::new(move |_| deny())
                on_escape=Callback::new(move |()| is_denying.set(false))
            />
            {button("primary", None, deny_label, deny)}
            {button("plain", None, label!(cancel), move || is_denying.set(false))}
        }
        .into_any(),
    }
    };
    html! { <div class="row actions" class:verdicts=move || !is_denying.get()>{live(view)}</div> }
        .into_any()
}

/// Completes the sentence "Always allows … ".
fn meaning(grant: &Grant) -> String {
    match grant.kind() {
        GrantKind::Command => tr!(means_command).to_owned(),
        GrantKind::UnconfinedCommand => tr!(means_unconfined).to_owned(),
        GrantKind::Network => tr!(means_network).to_owned(),
        GrantKind::File => tr!(means_file).to_owned(),
        GrantKind::Tool => tr!(means_tool).to_owned(),
        GrantKind::Domain => tr!(means_domain, grant.subject),
        GrantKind::Worktrees | GrantKind::Unspecified => describe_grant(grant).to_ascii_lowercase(),
    }
}

/// What goes before its subject in a list.
pub fn describe_grant(grant: &Grant) -> &'static str {
    match grant.kind() {
        GrantKind::Command => tr!(tool_run),
        GrantKind::UnconfinedCommand => tr!(grant_unconfined),
        GrantKind::Network => tr!(grant_network),
        GrantKind::File => tr!(tool_edit),
        GrantKind::Domain => tr!(tool_fetch),
        GrantKind::Tool => tr!(grant_tool),
        GrantKind::Worktrees => tr!(grant_worktrees),
        GrantKind::Unspecified => "",
    }
}
