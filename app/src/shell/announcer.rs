//! What a screen reader is told without asking.

use leptos::prelude::*;
use protocol::SessionStatus;

use crate::state::use_app;
use crate::text::t;

#[derive(Clone, Copy, PartialEq)]
struct StatusChange {
    from: SessionStatus,
    to: SessionStatus,
}

/// Says when a run has ended or waits for the user, and nothing while it streams.
#[component]
pub fn Announcer() -> impl IntoView {
    let app = use_app();
    let status = app.select(|screen| screen.status);
    let is_running = app.select(|screen| screen.run != 0);
    let change = Memo::new(move |last: Option<&StatusChange>| StatusChange {
        from: last.map_or(SessionStatus::Idle, |last| last.to),
        to: status.get(),
    });

    let announcement = move || {
        let StatusChange { from, to } = change.get();
        match (from, to) {
            (_, SessionStatus::Waiting) if is_running.get() => t!("ask-announcement"),
            (_, SessionStatus::Waiting) => t!("plan-announcement"),
            (SessionStatus::Running, SessionStatus::Idle) => t!("reply-finished"),
            _ => String::new(),
        }
    };

    view! { <div class="unseen" aria-live="polite">{announcement}</div> }
}
