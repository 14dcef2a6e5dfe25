//! Sending what is in the message box, which starts a session if none is open.

use client::agent::lacks_model;
use client::composer::{Gesture, Opens, compose, opens};
use leptos::prelude::*;
use protocol::command::Action;

use crate::state::{App, ChangesScope, Page};

pub fn send_draft(app: App, page: Page, gesture: Gesture) {
    // The key of the message box's draft is its session's id.
    let draft_key = app.session_id.get();
    let text = app.draft(&draft_key);

    if let Some(target) = opens(&text) {
        match target {
            Opens::Tasks => page.dialogs.tasks.set(true),
            Opens::Changes => page.changes.set(Some(ChangesScope::Session)),
        }
        app.discard_draft(&draft_key);
        return;
    }

    let composed = compose(
        &app.whole_message(),
        app.attachments(&draft_key),
        gesture,
        &app.screen.read(),
    );
    let action = match composed {
        Ok(action) => action,
        Err(refusal) => return app.show_refusal(&refusal),
    };

    page.is_following.set(true);
    if app.is_new_session() {
        start_session(app, page, action, &draft_key);
    } else {
        app.submit_message(&draft_key, action);
    }
}

fn start_session(app: App, page: Page, first_action: Action, draft_key: &str) {
    // `/plan` alone starts nothing yet.
    if let Action::SetPlanMode(mode) = first_action {
        page.set_plan_mode(mode.enabled);
        app.set_draft(draft_key, String::new());
        return;
    }

    let agent = page.agent();
    if app.host_info(|host| lacks_model(agent.as_ref(), host)) {
        page.dialogs.connect_model.set(true);
        return;
    }

    app.create_session(app.new_session.get(), first_action, Some(draft_key));
}
