//! The session's permissions: the button that shows them, and the dialog that changes them.

use client::ask::reveal;
use icondata_lu::{LuEye, LuShield, LuShieldOff, LuShieldQuestion, LuTriangleAlert, LuX};
use leptos::prelude::*;
use protocol::command::Action;
use protocol::{Grant, Permissions, Rights, SandboxKind, SetPermissions};

use crate::agent::{use_agent, use_is_unconfined};
use crate::ask::describe_grant;
use crate::reactive::memo;
use crate::shell::use_page;
use crate::state::use_app;
use crate::text::{Label, from_host, label, tr};
use crate::widgets::{Dialog, Pick, icon, icon_button, live, option, when};

#[component]
pub fn PermissionsButton() -> impl IntoView {
    let (app, page, is_open) = (use_app(), use_page(), RwSignal::new(false));
    let is_new = move || app.session_id.read().is_empty();
    let level = memo(move || {
        let chosen = if is_new() {
            page.new_permissions.get()
        } else {
            app.screen.read().permissions
        };
        let usual = app.host.with(|host| {
            host.as_ref()
                .filter(|_| is_new())
                .map(|host| host.permissions())
        });
        let mut levels = [Some(chosen), usual].into_iter().flatten();
        levels
            .find(|level| *level != Permissions::Unspecified)
            .unwrap_or(Permissions::Workspace)
    });
    let sandbox = memo(move || app.host.with(|host| host.as_ref()?.sandbox.clone()));
    let (agent, is_unconfined) = (use_agent(), use_is_unconfined());
    let is_weak = move || {
        !is_unconfined.get()
            && sandbox
                .read()
                .as_ref()
                .is_some_and(|sandbox| !sandbox.reason.is_empty())
    };
    let picture = move || {
        icon(match level.get() {
            Permissions::Full => LuShieldOff,
            _ if is_unconfined.get() => LuEye,
            _ if is_weak() => LuTriangleAlert,
            Permissions::Ask => LuShieldQuestion,
            _ => LuShield,
        })
    };
    let choice = move |choice: Permissions| {
        let choose = move || match untrack(is_new) {
            true => page.new_permissions.set(choice),
            false => app.act(Action::SetPermissions(SetPermissions {
                permissions: choice.into(),
            })),
        };
        let (title, detail) = words(choice);
        let is_barred = move || {
            let standing = if is_new() {
                app.host
                    .read()
                    .as_ref()
                    .map(|host| host.permissions())
                    .unwrap_or_default()
            } else {
                level.get()
            };
            !app.may(Rights::needed_for(
                &Action::SetPermissions(SetPermissions {
                    permissions: choice.into(),
                }),
                standing,
                &[],
            ))
        };
        let detail = move || match choice {
            _ if is_barred() => tr!(needs_full_control),
            _ if !is_unconfined.get() => detail.get(),
            Permissions::Ask => tr!(watched_ask),
            Permissions::Full => tr!(watched_full),
            _ => tr!(watched_workspace),
        };
        let option = option(
            Pick::One,
            title.into_any(),
            detail.into_any(),
            Signal::derive(move || level.get() == choice),
            Box::new(choose),
        );
        html! { <fieldset class="options-list" role="none" disabled=is_barred>{option}</fieldset> }
    };
    let holds = move || {
        if let Some(agent) = agent.get().filter(|_| is_unconfined.get()) {
            let mode = (!agent.mode.is_empty())
                .then(|| html! { <small>{tr!(agent_mode, agent.mode)}</small> });
            return Some(
                html! { <p class="sandbox"><small class="wait">{tr!(not_enforced, agent.title)}</small> {mode}</p> },
            );
        }
        let sandbox = sandbox.get()?;
        let text = match sandbox.kind() {
            SandboxKind::Bubblewrap => tr!(sandbox_bubblewrap),
            SandboxKind::Landlock => tr!(sandbox_landlock),
            SandboxKind::Seatbelt => tr!(sandbox_seatbelt),
            SandboxKind::None => tr!(sandbox_none),
        };
        let why = is_weak()
            .then(|| html! { <small>{from_host(&sandbox.reason)}" "{tr!(run_doctor)}</small> });
        Some(html! { <p class="sandbox"><small class:wait=is_weak>{text}</small> {why}</p> })
    };
    let name = move || words(level.get()).0.get();
    html! {
        <button
            type="button"
            class="confinement"
            class:wait=move || level.get() == Permissions::Full || is_weak()
            aria-label=move || tr!(permissions_are, name())
            on:click=move |_| is_open.set(true)
        >
            {live(picture)} <span class="clip">{live(name)}</span>
        </button>
        <Dialog title=label!(permissions) is_open>
            <div class="options-list" role="radiogroup" aria-label=label!(permissions)>{Vec::from(Permissions::ALL.map(choice))}</div>
            {live(holds)}
            <Grants />
        </Dialog>
    }
}

pub fn words(level: Permissions) -> (Label, Label) {
    match level {
        Permissions::Ask => (label!(level_ask), label!(level_ask_detail)),
        Permissions::Full => (label!(level_full), label!(level_full_detail)),
        _ => (label!(workspace), label!(level_workspace_detail)),
    }
}

/// What is always allowed in the open session's workspace.
#[component]
fn Grants() -> impl IntoView {
    let app = use_app();
    let grants = memo(move || {
        let (host, screen) = (app.host.read(), app.screen.read());
        let held = host
            .iter()
            .flat_map(|host| &host.grants)
            .filter(|held| held.workspace == screen.home);
        held.flat_map(|held| held.grants.clone())
            .collect::<Vec<Grant>>()
    });
    let row = move |grant: Grant| {
        let (verb, subject) = (describe_grant(&grant), reveal(&grant.subject));
        html! {
            <li class="row">
                <span class="wrap">{verb}" "{(!subject.is_empty()).then(|| html! { <code>{subject}</code> })}</span>
                {icon_button(LuX, label!(revoke), move || app.act(Action::Revoke(grant.clone())))}
            </li>
        }
    };
    when(
        move || !grants.read().is_empty(),
        move || {
            html! { <div class="list"><h3>{label!(always_allowed)}</h3> <ul>{live(move || grants.get().into_iter().map(row).collect_view())}</ul></div> }
                .into_any()
        },
    )
}
