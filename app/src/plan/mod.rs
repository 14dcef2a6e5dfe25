//! The plan card: open for a decision, approved and in progress, or folded away.

mod actions;
mod tasks;

use client::markdown::{preface, to_html};
use client::{CardStatus, PlanCard};
use icondata_lu::{LuCheck, LuClock};
use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use protocol::{Decision, PlanStatus};

pub use self::actions::PlanBar;
use self::actions::{Actions, decide};
use self::tasks::{Checklist, progress};
pub use self::tasks::{TaskBar, TaskCard};
use crate::state::use_app;
use crate::text::{decided, label, tr};
use crate::widgets::{Fold, icon, when};

#[component]
pub fn Card(card: Memo<PlanCard>) -> impl IntoView {
    let shape =
        Memo::new(move |_| (Some(card.read().status).filter(|status| !status.is_open()), card.read().markdown.clone()));
    move || {
        let (settled, _) = shape.get();
        untrack(|| match settled {
            None => open(card),
            Some(CardStatus::Settled(PlanStatus::Approved)) => approved(card),
            Some(status) => folded(card, status),
        })
    }
}

fn open(card: Memo<PlanCard>) -> AnyView {
    let (app, PlanCard { revision, markdown, .. }) = (use_app(), card.get());
    let status = Memo::new(move |_| card.read().status);
    let pill = move || {
        let (class, picture, text) = match status.get() {
            CardStatus::Sending(Decision::Execute) => ("pill accent", Some(icon(LuClock)), label!(approving)),
            CardStatus::Sending(_) => ("pill accent", Some(icon(LuClock)), label!(sending)),
            CardStatus::SetAside => ("pill", None, label!(set_aside)),
            _ => ("pill wait", Some(view! { <span class="dot"></span> }.into_any()), label!(needs_approval)),
        };
        view! { <span class=class>{picture} {text}</span> }
    };
    let note = move || match status.get() {
        CardStatus::SetAside => tr!(set_aside_detail).to_owned(),
        _ if revision > 1 => tr!(revision, revision),
        _ => String::new(),
    };
    let on_key = move |event: KeyboardEvent| {
        if event.key() == "Escape" && !event.repeat() && !matches!(status.get_untracked(), CardStatus::Sending(_)) {
            decide(app, &card.get_untracked(), Decision::Abandon);
        }
    };
    view! {
        <article class="card" id="open-plan" tabindex="-1" aria-label=label!(plan) on:keydown=on_key>
            <div class="row">{pill} <small class="wrap">{note}</small></div>
            <div class="markdown plan-text" inner_html=to_html(&markdown)></div>
            <Actions card />
        </article>
    }
    .into_any()
}

fn approved(card: Memo<PlanCard>) -> AnyView {
    let (app, markdown) = (use_app(), card.get().markdown);
    let tasks = Memo::new(move |_| card.read().tasks.clone().unwrap_or_default());
    let has_tasks = Memo::new(move |_| !tasks.read().tasks.is_empty());
    let whole = StoredValue::new(to_html(&markdown));
    let status = move || match has_tasks.get() {
        true => (progress(app, tasks), view! { <small>{label!(approved)}</small> }).into_any(),
        false => view! { <span class="pill good">{icon(LuCheck)} {label!(approved)}</span> }.into_any(),
    };
    let details = move || {
        view! {
            <Checklist tasks />
            <Fold summary=label!(full_plan).into_any()><div class="markdown" inner_html=whole.get_value()></div></Fold>
        }
        .into_any()
    };
    view! {
        <article class="card" aria-label=label!(plan)>
            <div class="row status">{status} {who(card)}</div>
            <div>
                <div class="markdown plan-text" inner_html=move || if has_tasks.get() { preface(&markdown) } else { whole.get_value() }></div>
                {when(move || has_tasks.get(), details)}
            </div>
        </article>
    }
    .into_any()
}

/// A receipt can settle a card before the event that says by whom.
fn who(card: Memo<PlanCard>) -> AnyView {
    (move || card.read().decided.as_ref().map(|who| view! { <small class="clip">{decided(who)}</small> })).into_any()
}

fn folded(card: Memo<PlanCard>, status: CardStatus) -> AnyView {
    let PlanCard { revision, markdown, .. } = card.get();
    let outcome = match status {
        CardStatus::Settled(PlanStatus::Revised) => label!(revised),
        CardStatus::Settled(PlanStatus::Rejected) => label!(rejected),
        CardStatus::Settled(PlanStatus::Abandoned) => label!(abandoned),
        CardStatus::Settled(_) => label!(superseded),
        _ => label!(missing),
    };
    let summary =
        view! { <span>{move || format!("{} · {}", tr!(plan_revision, revision), outcome.get())}</span> {who(card)} }
            .into_any();
    view! { <Fold summary><div class="markdown plan-text old-plan" inner_html=to_html(&markdown)></div></Fold> }
        .into_any()
}
