//! A job that has more access than its session now gives: keep it, or end it.

use std::sync::Arc;

use client::ask::{decide, reveal};
use leptos::prelude::*;
use protocol::{Approval, Ask, Verdict};

use crate::state::use_app;
use crate::text::t;
use crate::ui::Button;

#[component]
pub fn JobText(approval: Approval) -> impl IntoView {
    view! {
        <div class="ask-body">
            <div>
                <h2>{move || t!("ask-job")}</h2>
                <small>{move || t!("ask-job-detail")}</small>
            </div>
            <pre class="output">{reveal(&approval.subject)}</pre>
        </div>
    }
}

#[component]
pub fn JobActions(ask: Arc<Ask>) -> impl IntoView {
    let app = use_app();
    let ask_id = StoredValue::new(ask.id().to_owned());
    let give = move |verdict: Verdict| app.submit(decide(&ask_id.get_value(), verdict, ""));

    view! {
        <div class="row actions verdicts">
            <Button
                class="primary"
                label=move || t!("end-the-job")
                on_click=move || give(Verdict::Deny)
            />
            <Button
                class="plain"
                label=move || t!("keep-the-job")
                on_click=move || give(Verdict::AllowOnce)
            />
        </div>
    }
}
