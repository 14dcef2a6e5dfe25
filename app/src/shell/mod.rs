//! The frame of the page, which lays out the session list, the header and every feature.

mod announcer;
mod banners;
mod header;
mod session_link;
mod session_page;
mod settings;
mod sidebar;

use gloo_events::EventListener;
use leptos::prelude::*;
use protocol::{Rights, SessionStatus};

use self::announcer::Announcer;
use self::banners::Banners;
use self::header::Header;
use self::session_page::SessionArea;
use self::settings::SettingsDialog;
use self::sidebar::Sidebar;
use crate::browser;
use crate::features::attachments::AttachmentDialog;
use crate::features::changes::{ChangesPanel, FileDialog, RewindDialog};
use crate::features::devices::DevicesDialog;
use crate::features::index::{IndexDialog, IndexOffer};
use crate::features::keyboard::{PaletteDialog, Shortcuts};
use crate::features::landing::LandingDialog;
use crate::features::manage::SessionDialogs;
use crate::features::models::{ConnectModelDialog, McpServersDialog};
use crate::features::plan::TasksDialog;
use crate::features::welcome::{Pairing, SignedOut};
use crate::state::{App, ConnectionStatus, Hosts, Page, Stage};

/// What fills the window.
#[derive(Clone, Copy, PartialEq)]
enum Content {
    /// The first paint of `index.html` stays.
    Placeholder,
    SignedOut,
    Pairing(App),
    Host(App),
}

/// The root of the app.
#[component]
pub fn Shell() -> impl IntoView {
    crate::settings::apply_to_document();
    let hosts = Hosts::start();
    provide_context(hosts);
    fit_above_keyboard();

    let content = Memo::new(move |_| match hosts.stage.get() {
        Stage::Starting => Content::Placeholder,
        Stage::NoStorage | Stage::NoHost(_) => Content::SignedOut,
        Stage::Showing(app) => match app.connection.get() {
            // The frame shows only once pairing is done, so that its tab may then be closed.
            ConnectionStatus::Pairing | ConnectionStatus::PairingStalled(_) => {
                Content::Pairing(app)
            }
            ConnectionStatus::SignedOut(_) => Content::SignedOut,
            _ => Content::Host(app),
        },
    });

    move || match content.get() {
        Content::Placeholder => ().into_any(),
        Content::SignedOut => {
            remove_placeholder();
            view! { <SignedOut /> }.into_any()
        }
        Content::Pairing(app) => {
            remove_placeholder();
            view! { <Pairing app /> }.into_any()
        }
        Content::Host(app) => {
            remove_placeholder();
            view! { <Frame app /> }.into_any()
        }
    }
}

/// The whole page for one host. Everything inside finds its [`App`] and [`Page`] in context.
#[component]
fn Frame(app: App) -> impl IntoView {
    let page = Page::new(app);
    provide_context(app);
    provide_context(page);

    Effect::new(move || {
        app.session_id.track();
        page.close_session_views();
    });
    mark_read_when_seen(app);
    browser::on_document("selectionchange", move |_| {
        page.has_selection.set_value(browser::selection().is_some());
        page.selection_changed.notify();
    });

    view! {
        <div
            class="shell"
            class:offline=move || !app.is_online()
            class:waiting=move || app.screen.read().status == SessionStatus::Waiting
            class:drawer-open=page.is_drawer_open
            class:view-only=move || !app.has_rights(Rights::Approve)
        >
            <Sidebar />
            <div class="scrim" on:click=move |_| page.is_drawer_open.set(false)></div>
            <main class="main">
                <Header />
                <Banners />
                <IndexOffer />
                <SessionArea />
            </main>
            <ChangesPanel />
            <RewindDialog />
            <FileDialog />
            <AttachmentDialog />
            <TasksDialog />
            <SessionDialogs />
            <LandingDialog />
            <PaletteDialog />
            <IndexDialog />
            <Shortcuts />
            <SettingsDialog />
            <DevicesDialog />
            <ConnectModelDialog />
            <McpServersDialog />
            <Announcer />
        </div>
    }
}

fn remove_placeholder() {
    if let Some(placeholder) = document().get_element_by_id("placeholder") {
        placeholder.remove();
    }
}

/// Marks the open session as read whenever it is unread in a tab that is visible.
fn mark_read_when_seen(app: App) {
    let unread_session = Memo::new(move |_| {
        if app.screen.read().unread {
            Some(app.session_id.get())
        } else {
            None
        }
    });
    let visibility_changed = Trigger::new();

    Effect::new(move || {
        visibility_changed.track();
        let is_unread = unread_session.read().is_some();
        if is_unread && app.is_online() && app.has_rights(Rights::Approve) && !document().hidden() {
            app.mark_read();
        }
    });
    browser::on_document("visibilitychange", move |_| visibility_changed.notify());
}

/// Keeps the page above the on-screen keyboard, which iOS lays over it instead of shrinking it.
fn fit_above_keyboard() {
    let Some(viewport) = window().visual_viewport() else {
        return;
    };
    let listener = EventListener::new(&viewport.clone(), "resize", move |_| {
        let height = (viewport.height() * viewport.scale()).round() as i32;
        if let Some(body) = document().body() {
            let _ = body
                .style()
                .set_property("--height", &format!("{height}px"));
        }
        // iOS also slides the page up, which is not needed once the page fits.
        if viewport.scale() == 1.0 {
            window().scroll_to_with_x_and_y(0.0, 0.0);
        }
    });
    listener.forget();
}
