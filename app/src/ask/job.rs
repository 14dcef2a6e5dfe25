//! A job that has more access than its session now gives: keep it, or end it.

use std::sync::Arc;

use client::ask::{decide, reveal};
use leptos::prelude::*;
use protocol::{Approval, Ask, Verdict};

use crate::state::use_app;
use crate::text::label;
use crate::widgets::button;

pub fn contents(approval: &Approval) -> AnyView {
    html! {
        <div class="ask-body">
            <div><h2>{label!(ask_job)}</h2> <small>{label!(ask_job_detail)}</small></div>
            <pre class="output">{reveal(&approval.subject)}</pre>
        </div>
    }
    .into_any()
}

pub fn actions(ask: Arc<Ask>) -> AnyView {
    let (app, ask) = (use_app(), StoredValue::new(ask));
    let settle = move |verdict: Verdict| app.act(decide(ask.get_value().id(), verdict, ""));
    html! {
        <div class="row actions verdicts">
            {button("primary", None, label!(end_the_job), move || settle(Verdict::Deny))}
            {button("plain", None, label!(keep_the_job), move || settle(Verdict::AllowOnce))}
        </div>
    }
    .into_any()
}
