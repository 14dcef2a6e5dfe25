//! The page's frame: the session list, the header, the banners and the settings.

mod banners;
mod settings;
mod sidebar;

use gloo_events::EventListener;
use icondata_lu::LuMenu;
use leptos::prelude::*;
use protocol::{ModelChoice, Permissions, Rewind, Rights, SessionStatus};

use self::banners::Banners;
use self::settings::Settings;
pub use self::sidebar::Hosts;
use self::sidebar::Sidebar;
use crate::changes::{ChangesButton, ChangesPanel, FileDialog, RewindDialog, Scope};
use crate::composer::Bottom;
use crate::devices::Devices;
use crate::js;
use crate::models::{ConnectModel, ModelButton, Servers};
use crate::plan::TaskDialog;
use crate::reactive::{effect, memo};
use crate::state::{Fleet, Stage, use_app};
use crate::text::{folder_name, label, tr};
use crate::transcript::Transcript;
use crate::welcome::{SignedOut, Welcome};
use crate::widgets::{button, live, when};

/// What one part of the page needs to know about another.
#[derive(Clone, Copy, Default)]
pub struct Page {
    pub is_drawer_open: RwSignal<bool>,
    pub is_settings_open: RwSignal<bool>,
    pub is_devices_open: RwSignal<bool>,
    pub is_servers_open: RwSignal<bool>,
    pub is_connect_open: RwSignal<bool>,
    pub is_tasks_open: RwSignal<bool>,
    /// What the Changes panel shows, while it is open.
    pub changes: RwSignal<Option<Scope>>,
    /// The rewind that is being previewed, and the name of where it goes.
    pub rewind: RwSignal<Option<(Rewind, String)>>,
    /// The file that is being looked at.
    pub file: RwSignal<Option<String>>,
    /// The open plan's buttons have scrolled out of sight.
    pub are_actions_away: RwSignal<bool>,
    pub is_ask_away: RwSignal<bool>,
    pub are_tasks_away: RwSignal<bool>,
    /// The transcript keeps its newest row in sight.
    pub is_following: RwSignal<bool>,
    /// The choices for a session that does not exist yet.
    pub new_plan_mode: RwSignal<bool>,
    pub new_permissions: RwSignal<Permissions>,
    pub new_models: RwSignal<ModelChoice>,
    pub new_workspace: RwSignal<String>,
}

pub fn use_page() -> Page {
    expect_context()
}

#[component]
pub fn Shell() -> impl IntoView {
    let fleet = Fleet::start();
    fit_above_keyboard();
    let is_signed_out = memo(move || !matches!(fleet.stage.get(), Stage::Showing(app) if !app.is_signed_out()));
    move || {
        let (stage, is_signed_out) =
            (Some(fleet.stage.get()).filter(|stage| *stage != Stage::Starting)?, is_signed_out.get());
        document().get_element_by_id("placeholder").iter().for_each(|placeholder| placeholder.remove());
        Some(untrack(|| match stage {
            Stage::Showing(app) if !is_signed_out => {
                provide_context(app);
                provide_context(Page::default());
                Frame().into_any()
            }
            _ => SignedOut().into_any(),
        }))
    }
}

#[component]
fn Frame() -> impl IntoView {
    let (app, page) = (use_app(), use_page());
    effect(move || {
        app.session_id.track();
        page.changes.set(None);
        page.rewind.set(None);
        page.file.set(None);
    });
    let content = move || {
        let is_new = app.session_id.with(String::is_empty);
        untrack(|| if is_new { Welcome().into_any() } else { Transcript().into_any() })
    };
    html! {
        <div class="shell" class:offline=move || !app.is_online() class:waiting=move || app.screen.read().status == SessionStatus::Waiting class:drawer-open=page.is_drawer_open class:view-only=move || !app.may(Rights::Approve)>
            <Sidebar />
            <div class="scrim" on:click=move |_| page.is_drawer_open.set(false)></div>
            <main class="main">
                <Header />
                <Banners />
                {live(content)}
                <Bottom />
            </main>
            <ChangesPanel />
            <RewindDialog />
            <FileDialog />
            <TaskDialog />
            <Settings />
            <Devices />
            <ConnectModel />
            <Servers />
            <Announcer />
        </div>
    }
}

#[component]
fn Header() -> impl IntoView {
    let (app, page) = (use_app(), use_page());
    let (title, workspace) = (app.watch(|screen| screen.title.clone()), app.watch(|screen| screen.workspace.clone()));
    let title =
        move || Some(title.get()).filter(|title| !title.is_empty()).unwrap_or_else(|| tr!(new_session).to_owned());
    let waiting = memo(move || app.fleet.waiting());
    effect(move || {
        let count =
            Some(waiting.get()).filter(|count| *count > 0).map(|count| format!("({count}) ")).unwrap_or_default();
        document().set_title(&format!("{count}{} · Countersign", title()));
    });
    effect(move || drop(js::call(&js::global("navigator"), "setAppBadge", &[(waiting.get() as u32).into()])));
    let place = move || match (app.fleet.has_several(), folder_name(&workspace.get())) {
        (true, folder) if folder.is_empty() => app.name.get(),
        (true, folder) => format!("{} · {folder}", app.name.get()),
        (false, folder) => folder,
    };
    // On a phone the list is out of sight.
    let is_needed_elsewhere = move || waiting.get() > usize::from(app.screen.read().status == SessionStatus::Waiting);
    let badge = || html! { <span class="pill">{label!(demo_badge)}</span> }.into_any();
    html! {
        <header class="top row" class:needed=is_needed_elsewhere>
            {button("square phone", Some(LuMenu), label!(show_sessions), move || page.is_drawer_open.set(true))}
            <h1 class="clip">{live(title)}</h1>
            <small class="clip" class:desktop=move || !app.fleet.has_several() title=workspace>{live(place)}</small>
            <span class="grow"></span>
            {when(move || app.screen.read().demo, badge)}
            <ChangesButton />
            <ModelButton />
        </header>
    }
}

/// Tells a screen reader when a run has ended, and nothing while it streams.
#[component]
fn Announcer() -> impl IntoView {
    let status = use_app().watch(|screen| screen.status);
    let has_asks = use_app().watch(|screen| screen.run != 0);
    let change = Memo::new(move |last: Option<&(SessionStatus, SessionStatus)>| {
        (last.map_or(SessionStatus::Idle, |last| last.1), status.get())
    });
    let announcement = move || match change.get() {
        (_, SessionStatus::Waiting) if has_asks.get() => tr!(ask_announcement),
        (_, SessionStatus::Waiting) => tr!(plan_announcement),
        (SessionStatus::Running, SessionStatus::Idle) => tr!(reply_finished),
        _ => "",
    };
    html! { <div class="unseen" aria-live="polite">{live(announcement)}</div> }
}

/// iOS lays its keyboard over the page instead of shrinking it.
fn fit_above_keyboard() {
    let Some(viewport) = window().visual_viewport() else { return };
    let listener = EventListener::new(&viewport.clone(), "resize", move |_| {
        let height = format!("{}px", (viewport.height() * viewport.scale()).round() as i32);
        let _ = document().body().map(|body| body.style().set_property("height", &height));
    });
    listener.forget();
}
