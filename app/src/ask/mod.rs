//! The cards of approvals and questions: open for a decision, or folded to one line.

mod amendment;
mod approval;
mod job;
mod question;

use client::ask::decide_in_words;
use client::{AskCard, CardStatus, Decided};
use icondata_lu::LuClock;
use leptos::html::Div;
use leptos::prelude::*;
use protocol::{Approval, Ask, PlanStatus, Rights, Verdict, shorten};

pub use self::approval::describe_grant;
use crate::reactive::{Memo, effect, memo};
use crate::shell::use_page;
use crate::state::{App, Beside, use_app};
use crate::text::{decided, label, tr};
use crate::widgets::{Fold, button, icon, live, track_visibility, when};

/// More than fits on a line.
const PREVIEW_CHARS: usize = 200;

pub fn card(card: Memo<AskCard>) -> AnyView {
    let settled = memo(move || Some(card.get()).filter(|card| !card.status.is_open()));
    let view = move || {
        let settled = settled.get();
        untrack(|| settled.map_or_else(|| open(card), |card| folded(&card)))
    };
    live(view)
}

fn open(card: Memo<AskCard>) -> AnyView {
    let (app, ask, node) = (use_app(), card.get().ask, NodeRef::<Div>::new());
    let is_sending = memo(move || card.read().status != CardStatus::Pending);
    let (is_question, id) = (ask.question().is_some(), ask.id().to_owned());
    // The bar leads to the oldest card.
    let (is_away, page) = (RwSignal::new(false), use_page());
    track_visibility(node, is_away);
    effect(move || {
        if app
            .screen
            .read()
            .open_asks
            .first()
            .is_some_and(|first| first.ask.id() == id)
        {
            page.is_ask_away.set(is_away.get() && !is_sending.get());
        }
    });
    let pill = move || match is_sending.get() {
        true => {
            html! { <span class="pill accent">{icon(LuClock)} {label!(sending)}</span> }.into_any()
        }
        false => {
            html! { <span class="pill wait"><span class="dot"></span> {need(is_question)}</span> }
                .into_any()
        }
    };
    let subagent = ask.subagent.clone();
    let source = (!subagent.is_empty()).then(
        || html! { <small class="clip">{live(move || tr!(from_subagent, subagent))}</small> },
    );
    let (name, actions) = match (is_question, ask.amendment()) {
        (true, _) => (label!(question), question::actions(ask.clone())),
        _ if ask.job_id().is_some() => (label!(approval), job::actions(ask.clone())),
        _ if ask.is_breach() => (label!(ask_breach), amendment::actions(ask.clone())),
        (_, Some(amendment)) if amendment.span.is_some() => {
            (label!(amendment), amendment::actions(ask.clone()))
        }
        (_, amendment) => (
            if amendment.is_some() {
                label!(amendment)
            } else {
                label!(approval)
            },
            approval::actions(ask.clone()),
        ),
    };
    html! {
        <article class="card ask" tabindex="-1" aria-label=name>
            <div class="row">{live(pill)} {source}</div>
            <fieldset role="none" disabled=is_sending>
                {contents(&ask)}
                <div node_ref=node>{actions}</div>
            </fieldset>
        </article>
    }
    .into_any()
}

fn folded(
    AskCard {
        ask,
        status,
        settled,
    }: &AskCard,
) -> AnyView {
    let is_always = settled
        .as_ref()
        .is_some_and(|settled| settled.verdict() == Verdict::AllowAlways);
    let (class, outcome) = match status {
        CardStatus::Settled(PlanStatus::Approved) if ask.question().is_some() => {
            ("", label!(asked))
        }
        CardStatus::Settled(PlanStatus::Approved | PlanStatus::Abandoned) if ask.is_breach() => {
            ("", label!(breach_kept))
        }
        CardStatus::Settled(PlanStatus::Approved) if ask.job_id().is_some() => {
            ("", label!(job_kept))
        }
        CardStatus::Settled(_) if ask.job_id().is_some() => ("", label!(job_has_ended)),
        CardStatus::Settled(PlanStatus::Approved) if ask.amendment().is_some() => {
            ("", label!(amendment_allowed))
        }
        CardStatus::Settled(PlanStatus::Rejected) if ask.amendment().is_some() => {
            ("bad", label!(amendment_refused))
        }
        CardStatus::Settled(PlanStatus::Approved) if is_always => ("", label!(allowed_always)),
        CardStatus::Settled(PlanStatus::Approved) => ("", label!(allowed)),
        CardStatus::Settled(PlanStatus::Rejected) => ("bad", label!(denied)),
        _ => ("", label!(undecided)),
    };
    let subject = match (ask.approval(), ask.question()) {
        (Some(approval), _) => html! { <code class="clip subject">{shorten(&approval.subject, PREVIEW_CHARS)}</code> }.into_any(),
        (_, question) => {
            html! { <span class="clip subject">{question.map(|question| shorten(&client::markdown::to_text(&question.text), PREVIEW_CHARS))}</span> }.into_any()
        }
    };
    let who = settled
        .as_ref()
        .and_then(|settled| Decided::of(settled.marker.as_ref()?))
        .as_ref()
        .map(decided);
    let by = move |class: &'static str| {
        who.clone()
            .map(|who| html! { <small class=class>{who}</small> })
    };
    let (summary, ask) = (
        (
            html! { <span class=class>{outcome}</span> },
            subject,
            by("desktop"),
        )
            .into_any(),
        ask.clone(),
    );
    html! { <Fold summary><div class="ask old-plan">{contents(&ask)} {by("phone")}</div></Fold> }
        .into_any()
}

fn contents(ask: &Ask) -> AnyView {
    match (ask.approval(), ask.question()) {
        (
            Some(Approval {
                amendment: Some(amendment),
                ..
            }),
            _,
        ) if amendment.span.is_some() => amendment::contents(amendment),
        (Some(approval), _) if ask.job_id().is_some() => job::contents(approval),
        (Some(approval), _) => approval::contents(ask, approval),
        (_, Some(question)) => question::contents(question),
        _ => html! { <p>{label!(unknown_event)}</p> }.into_any(),
    }
}

fn need(is_question: bool) -> crate::text::Label {
    if is_question {
        label!(needs_answer)
    } else {
        label!(needs_approval)
    }
}

/// Sends a verdict with the text that was written on the card, which leaves its draft in the same step.
fn decide_with_text(app: App, ask: &Ask, verdict: Verdict, text: &str) {
    app.try_on_draft(
        &app.key_beside(Beside::Ask, ask.id()),
        decide_in_words(ask.id(), verdict, text),
    );
}

/// Leads to a card whose buttons have scrolled away. Nothing can be allowed without the card in sight.
#[component]
pub fn AskBar() -> impl IntoView {
    let (app, page) = (use_app(), use_page());
    let is_question = app.watch(|screen| {
        screen
            .open_asks
            .first()
            .map(|card| card.ask.question().is_some())
    });
    let review = || crate::js::scroll_to_foot(".card.ask");
    let bar = move || {
        html! {
            <div class="row plan-bar ask-bar">
                <span class="row wait"><span class="dot"></span> {live(move || need(is_question.get() == Some(true)))}</span>
                {button("plain", None, label!(show), review)}
            </div>
        }
        .into_any()
    };
    when(
        move || page.is_ask_away.get() && is_question.get().is_some() && app.may(Rights::Approve),
        bar,
    )
}
