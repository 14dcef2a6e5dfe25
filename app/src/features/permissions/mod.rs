//! The session's permissions: the button that shows them, and the dialog that changes them.

mod grants;
mod sandbox;

use icondata_lu::{LuEye, LuShield, LuShieldOff, LuShieldQuestion, LuTriangleAlert};
use leptos::prelude::*;
use protocol::command::Action;
use protocol::{AgentInfo, Permissions, Rights, SetPermissions};

use self::grants::GrantList;
pub use self::grants::grant_verb;
use self::sandbox::{SandboxNote, sandbox_weakness};
use crate::state::{App, Page, use_agent, use_app, use_is_unconfined, use_page};
use crate::text::t;
use crate::ui::{Dialog, Icon, OptionButton, OptionRole};

/// Returns the name of a level of permissions.
pub fn level_name(level: Permissions) -> String {
    match level {
        Permissions::Ask => t!("level-ask"),
        Permissions::Full => t!("level-full"),
        _ => t!("workspace"),
    }
}

#[component]
pub fn PermissionsButton() -> impl IntoView {
    let app = use_app();
    let page = use_page();
    let is_open = RwSignal::new(false);
    let is_unconfined = use_is_unconfined();
    let level = Memo::new(move |_| current_level(app, page));
    let is_sandbox_weak =
        Memo::new(move |_| !is_unconfined.get() && !sandbox_weakness(app).is_empty());

    let icon = move || match level.get() {
        Permissions::Full => LuShieldOff,
        _ if is_unconfined.get() => LuEye,
        _ if is_sandbox_weak.get() => LuTriangleAlert,
        Permissions::Ask => LuShieldQuestion,
        _ => LuShield,
    };

    view! {
        <button
            type="button"
            class="confinement"
            class:wait=move || level.get() == Permissions::Full || is_sandbox_weak.get()
            aria-label=move || t!("permissions-are", level = level_name(level.get()))
            on:click=move |_| is_open.set(true)
        >
            {move || view! { <Icon icon=icon() /> }}
            <span class="clip">{move || level_name(level.get())}</span>
        </button>
        <Dialog title=move || t!("permissions") is_open>
            <div class="options-list" role="radiogroup" aria-label=move || t!("permissions")>
                <For each=|| Permissions::ALL key=|option| *option let:option>
                    <LevelOption option current=level />
                </For>
            </div>
            <Enforcement />
            <GrantList />
        </Dialog>
    }
}

/// Returns the level of the open session, or the one that a new session would get.
fn current_level(app: App, page: Page) -> Permissions {
    let level = if app.is_new_session() {
        match page.new_session.permissions.get() {
            Permissions::Unspecified => app.host_info(|host| host.permissions()),
            chosen => chosen,
        }
    } else {
        app.screen.read().permissions
    };

    match level {
        Permissions::Unspecified => Permissions::Workspace,
        level => level,
    }
}

/// One level to choose. It is disabled if this device may not go that far.
#[component]
fn LevelOption(option: Permissions, current: Memo<Permissions>) -> impl IntoView {
    let app = use_app();
    let page = use_page();
    let is_unconfined = use_is_unconfined();
    let action = move || {
        Action::SetPermissions(SetPermissions {
            permissions: option.into(),
        })
    };

    let is_forbidden = move || {
        let level_now = if app.is_new_session() {
            app.host_info(|host| host.permissions())
        } else {
            current.get()
        };
        !app.has_rights(Rights::needed_for(&action(), level_now, &[]))
    };
    let detail = move || {
        if is_forbidden() {
            t!("needs-full-control")
        } else if is_unconfined.get() {
            unconfined_detail(option)
        } else {
            confined_detail(option)
        }
    };
    let choose = move || {
        if app.is_new_session() {
            page.new_session.permissions.set(option);
        } else {
            app.submit(action());
        }
    };

    view! {
        <fieldset class="options-list" role="none" disabled=is_forbidden>
            <OptionButton
                role=OptionRole::Radio
                title=move || level_name(option)
                detail
                checked=move || current.get() == option
                on_click=choose
            />
        </fieldset>
    }
}

fn confined_detail(level: Permissions) -> String {
    match level {
        Permissions::Ask => t!("level-ask-detail"),
        Permissions::Full => t!("level-full-detail"),
        _ => t!("level-workspace-detail"),
    }
}

fn unconfined_detail(level: Permissions) -> String {
    match level {
        Permissions::Ask => t!("watched-ask"),
        Permissions::Full => t!("watched-full"),
        _ => t!("watched-workspace"),
    }
}

/// Says what enforces the permissions, or that nothing of Countersign's does.
#[component]
fn Enforcement() -> impl IntoView {
    let agent = use_agent();
    let is_unconfined = use_is_unconfined();

    move || match agent.get() {
        Some(agent) if is_unconfined.get() => view! { <UnconfinedNote agent /> }.into_any(),
        _ => view! { <SandboxNote /> }.into_any(),
    }
}

#[component]
fn UnconfinedNote(agent: AgentInfo) -> impl IntoView {
    let AgentInfo { title, mode, .. } = agent;
    let has_mode = !mode.is_empty();

    view! {
        <p class="sandbox">
            <small class="wait">{move || t!("not-enforced", agent = &title)}</small>
            {has_mode.then(|| view! { <small>{move || t!("agent-mode", mode = &mode)}</small> })}
        </p>
    }
}
