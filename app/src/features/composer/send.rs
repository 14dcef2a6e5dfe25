//! Sending what is in the message box, which starts a session if none is open.

use client::agent::lacks_model;
use client::composer::{Gesture, Opens, compose, opens};
use leptos::prelude::*;
use protocol::command::Action;
use protocol::{CreateSession, ModelChoice};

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
        &text,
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
        app.submit_draft(&draft_key, action);
    }
}

fn start_session(app: App, page: Page, first_action: Action, draft_key: &str) {
    let choices = page.new_session;

    // `/plan` alone starts nothing yet.
    if let Action::SetPlanMode(mode) = first_action {
        choices.plan_mode.set(mode.enabled);
        app.set_draft(draft_key, String::new());
        return;
    }

    let agent = page.agent();
    if app.host_info(|host| lacks_model(agent.as_ref(), host)) {
        page.dialogs.connect_model.set(true);
        return;
    }

    let create = CreateSession {
        workspace: app.workspace.get(),
        plan_mode: choices.plan_mode.get(),
        demo: false,
        agent: choices.agent.get(),
        permissions: choices.permissions.get().into(),
        models: Some(choices.models.get()).filter(|models| *models != ModelChoice::default()),
        worktree: choices.worktree.get(),
    };
    app.create_session(create, first_action, Some(draft_key));
}
