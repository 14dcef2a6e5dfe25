//! The page's frame: the session list, the header, the banners and the settings.

mod banners;
mod header;
mod page;
mod settings;
mod sidebar;

use gloo_events::EventListener;
use leptos::prelude::*;
use protocol::{Rights, SessionStatus};

use self::banners::Banners;
use self::header::Header;
pub use self::page::{Page, use_page};
use self::settings::Settings;
pub use self::sidebar::Hosts;
use self::sidebar::Sidebar;
use crate::changes::{ChangesPanel, FileDialog, RewindDialog};
use crate::composer::Bottom;
use crate::devices::Devices;
use crate::keyboard::{Palette, Shortcuts};
use crate::library::SessionDialogs;
use crate::models::{ConnectModel, Servers};
use crate::plan::TaskDialog;
use crate::reactive::{effect, memo};
use crate::state::{Fleet, Reach, Stage, use_app};
use crate::text::tr;
use crate::transcript::{AttachmentDialog, Transcript};
use crate::welcome::{SignedOut, Welcome};
use crate::widgets::live;

#[component]
pub fn Shell() -> impl IntoView {
    let fleet = Fleet::start();
    fit_above_keyboard();
    let is_signed_out =
        memo(move || !matches!(fleet.stage.get(), Stage::Showing(app) if !app.is_signed_out()));
    // An app that shows has signed in, so its tab may be closed.
    let is_starting = memo(move || match fleet.stage.get() {
        Stage::Showing(app) => app.reach.get() == Reach::Pairing,
        stage => stage == Stage::Starting,
    });
    live(move || {
        let (stage, is_signed_out) = (
            Some(fleet.stage.get()).filter(|_| !is_starting.get())?,
            is_signed_out.get(),
        );
        document()
            .get_element_by_id("placeholder")
            .iter()
            .for_each(|placeholder| placeholder.remove());
        Some(untrack(|| match stage {
            Stage::Showing(app) if !is_signed_out => {
                provide_context(app);
                provide_context(Page::default());
                Frame().into_any()
            }
            _ => SignedOut().into_any(),
        }))
    })
}

#[component]
fn Frame() -> impl IntoView {
    let (app, page) = (use_app(), use_page());
    effect(move || {
        app.session_id.track();
        page.changes.set(None);
        page.rewind.set(None);
        page.file.set(None);
        page.attachment.set(None);
        [
            page.is_rename_open,
            page.is_delete_open,
            page.is_export_open,
            page.is_worktree_open,
        ]
        .into_iter()
        .for_each(|it| it.set(false));
    });
    let (is_unread, visibility) = (
        memo(move || app.screen.read().unread.then(|| app.session_id.get())),
        Trigger::new(),
    );
    effect(move || {
        visibility.track();
        (is_unread.read().is_some()
            && app.is_online()
            && app.may(Rights::Approve)
            && !document().hidden())
        .then(|| app.mark_read())
    });
    let fire = |(event, trigger): (&'static str, Trigger)| {
        EventListener::new(&document(), event, move |_| trigger.notify())
    };
    StoredValue::new_local(
        [
            ("visibilitychange", visibility),
            ("selectionchange", page.selection),
        ]
        .map(fire),
    );
    let content = move || {
        let is_new = app.session_id.with(String::is_empty);
        untrack(|| {
            if is_new {
                Welcome().into_any()
            } else {
                Transcript().into_any()
            }
        })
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
            <AttachmentDialog />
            <TaskDialog />
            <SessionDialogs />
            <Palette />
            <Shortcuts />
            <Settings />
            <Devices />
            <ConnectModel />
            <Servers />
            <Announcer />
        </div>
    }
}

/// Tells a screen reader when a run has ended, and nothing while it streams.
#[component]
fn Announcer() -> impl IntoView {
    let status = use_app().watch(|screen| screen.status);
    let is_running = use_app().watch(|screen| screen.run != 0);
    let change = Memo::new(move |last: Option<&(SessionStatus, SessionStatus)>| {
        (
            last.map_or(SessionStatus::Idle, |last| last.1),
            status.get(),
        )
    });
    let announcement = move || match change.get() {
        (_, SessionStatus::Waiting) if is_running.get() => tr!(ask_announcement),
        (_, SessionStatus::Waiting) => tr!(plan_announcement),
        (SessionStatus::Running, SessionStatus::Idle) => tr!(reply_finished),
        _ => "",
    };
    html! { <div class="unseen" aria-live="polite">{live(announcement)}</div> }
}

/// iOS lays its keyboard over the page instead of shrinking it.
fn fit_above_keyboard() {
    let Some(viewport) = window().visual_viewport() else {
        return;
    };
    let listener = EventListener::new(&viewport.clone(), "resize", move |_| {
        let height = format!(
            "{}px",
            (viewport.height() * viewport.scale()).round() as i32
        );
        let _ = document()
            .body()
            .map(|body| body.style().set_property("--height", &height));
        // It also slides the page up, which is not needed once the page fits.
        if viewport.scale() == 1.0 {
            window().scroll_to_with_x_and_y(0.0, 0.0);
        }
    });
    listener.forget();
}
