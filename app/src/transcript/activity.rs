//! What is going on, below the last row. Nothing spins unless the host is there and working.

use client::{Loading, Retry};
use gloo_timers::callback::Interval;
use js_sys::Date;
use leptos::prelude::*;
use protocol::{Activity as Doing, SessionStatus};

use crate::state::use_app;
use crate::text::{explain, from_host, label, tr};
use crate::widgets::{live, spinner};

#[component]
pub fn Activity() -> impl IntoView {
    let app = use_app();
    let state = app.watch(|screen| {
        (
            screen.loading.clone(),
            screen.status,
            screen.is_stopping,
            screen.retry.clone(),
            screen.activity,
        )
    });
    live(move || {
        let text = match state.get() {
            (Loading::Failed(refusal), ..) => {
                return html! { <p class="note bad" role="alert">{explain(&refusal)}</p> }
                    .into_any();
            }
            _ if !app.is_online() => return ().into_any(),
            (Loading::Waiting, ..) => label!(loading).into_any(),
            (_, status, ..) if status != SessionStatus::Running => return ().into_any(),
            (_, _, true, ..) => label!(stopping).into_any(),
            (.., Some(retry), _) => countdown(retry),
            (.., Doing::Thinking) => label!(thinking).into_any(),
            (.., Doing::Compacting) => label!(compacting).into_any(),
            (.., Doing::Writing) => label!(working).into_any(),
        };
        html! { <p class="note">{spinner()} <span class="wrap">{text}</span></p> }.into_any()
    })
}

fn countdown(Retry { cause, wait_ms, .. }: Retry) -> AnyView {
    let due_at = Date::now() + f64::from(wait_ms);
    let left = move || ((due_at - Date::now()) / 1000.0).ceil() as u32;
    let seconds = RwSignal::new(left());
    StoredValue::new_local(Interval::new(1000, move || {
        seconds.try_set(left()).map(drop).unwrap_or_default()
    }));
    let when = move || match seconds.get() {
        0 => tr!(retrying).to_owned(),
        seconds => tr!(retrying_in, seconds),
    };
    html! { {live(when)}" "{from_host(&cause)} }.into_any()
}
