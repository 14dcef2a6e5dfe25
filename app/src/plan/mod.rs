//! The plan card: open for a decision, approved and in progress, or folded away.

mod actions;
mod export;
mod launch;
mod report;
mod sheet;
mod tasks;
mod terms;

use client::ask::reveal;
use client::markdown::{preface, to_html};
use client::review::{drop_unneeded_files, is_edited, shown, unneeded_files};
use client::{CardStatus, PlanCard};
use gloo_events::EventListener;
use icondata_lu::{LuCheck, LuClock};
use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use protocol::{Amendments, Comment, Decision, PlanStatus, Rights, Terms};

pub use self::actions::PlanBar;
use self::actions::{Actions, decide};
pub use self::report::report;
use self::tasks::{Checklist, progress};
pub use self::tasks::{TaskBar, TaskCard, TaskDialog};
use crate::reactive::{Memo, effect, memo};
use crate::state::{App, use_app};
use crate::text::{decided, label, tr};
use crate::widgets::{Fold, button, icon, live, when};

#[component]
pub fn Card(card: Memo<PlanCard>) -> impl IntoView {
    let shape = memo(move || {
        card.with(|card| {
            (
                Some(card.status).filter(|status| !status.is_open()),
                (card.terms.clone(), card.is_reported),
            )
        })
    });
    live(move || {
        let (settled, _) = shape.get();
        untrack(|| match settled {
            None => open(card),
            Some(CardStatus::Settled(PlanStatus::Approved)) if !card.read().is_reported => {
                approved(card)
            }
            Some(status) => folded(card, status),
        })
    })
}

fn open(card: Memo<PlanCard>) -> AnyView {
    let (app, PlanCard { id, revision, .. }) = (use_app(), card.get());
    let draft = memo(move || client::review::for_card(app.stored_review(), &card.read()));
    let mark_read = move || {
        if !document().hidden() && untrack(|| app.stored_review()).plan_id != *id {
            app.change_review(&|_| {});
        }
    };
    effect(mark_read.clone());
    StoredValue::new_local(EventListener::new(
        &document(),
        "visibilitychange",
        move |_| mark_read(),
    ));
    let (shows_changes, is_editing, terms) = (
        RwSignal::new(true),
        RwSignal::new(false),
        memo(move || shown(&draft.read())),
    );
    let compared = memo(move || {
        client::review::compared(
            draft.get(),
            app.screen.read().earlier_terms.as_deref().cloned(),
        )
    });
    let earlier = memo(move || compared.get().filter(|_| shows_changes.get()));
    let status = memo(move || card.read().status);
    let pill = move || {
        let (class, picture, text) = match status.get() {
            CardStatus::Sending(Decision::Execute) => {
                ("pill accent", Some(icon(LuClock)), label!(approving))
            }
            CardStatus::Sending(_) => ("pill accent", Some(icon(LuClock)), label!(sending)),
            CardStatus::SetAside => ("pill", None, label!(set_aside)),
            _ => (
                "pill wait",
                Some(html! { <span class="dot"></span> }.into_any()),
                label!(needs_approval),
            ),
        };
        html! { <span class=class>{picture} {text}</span> }
    };
    let note = move || match status.get() {
        CardStatus::SetAside => tr!(set_aside_detail).to_owned(),
        _ if is_edited(&draft.read()) || card.read().is_edited => tr!(edited_by_you).to_owned(),
        _ if revision > 1 => tr!(revision, revision),
        _ => String::new(),
    };
    let is_open = memo(move || {
        !matches!(status.get(), CardStatus::Sending(_))
            && app.may(Rights::Approve)
            && takes_reviews(app)
    });
    let toggle = move || {
        let text = Signal::derive(move || {
            if shows_changes.get() {
                tr!(hide_changes)
            } else {
                tr!(show_changes)
            }
        });
        button("small quiet", None, text, move || {
            shows_changes.update(|shows| *shows = !*shows)
        })
    };
    let has_outdated_edits = move || draft.read().outdated.is_some();
    let outdated_edits = move || {
        let take = move || {
            app.change_review(&|draft| {
                draft
                    .outdated
                    .take()
                    .into_iter()
                    .for_each(|terms| client::review::edit(draft, terms))
            })
        };
        html! { <div class="row"><small class="wrap wait">{label!(edits_outdated)}</small> {button("plain", None, label!(use_my_edits), take)}</div> }.into_any()
    };
    let unneeded = memo(move || unneeded_files(&draft.read()));
    let narrow_fence = move || {
        let text = move || tr!(files_unneeded, reveal(&unneeded.read().join(tr!(comma))));
        let take_out = move || app.change_review(&drop_unneeded_files);
        html! { <div class="row"><small class="wrap wait">{live(text)}</small> {button("plain", None, label!(take_files_out), take_out)}</div> }.into_any()
    };
    let body = move || match is_editing.get() && is_open.get() {
        true => untrack(|| terms::editor(draft, is_editing)),
        false => untrack(|| {
            html! {
                <div>{sheet::text(draft, earlier, is_open)} {when(move || is_open.get() && draft.read().comments.is_empty(), || html! { <small class="source">{label!(review_hint)}</small> }.into_any())}</div>
                {when(has_outdated_edits, outdated_edits)}
                {when(move || is_open.get() && !unneeded.read().is_empty(), narrow_fence)}
                <div>{terms::obligations(terms, earlier.into(), true)}</div>
                <Actions card draft is_editing />
            }
            .into_any()
        }),
    };
    let on_key = move |event: KeyboardEvent| {
        if event.key() == "Escape"
            && !event.repeat()
            && app.may(Rights::Approve)
            && !is_editing.get_untracked()
            && !matches!(status.get_untracked(), CardStatus::Sending(_))
        {
            decide(app, &card.get_untracked(), Decision::Abandon);
        }
    };
    html! {
        <article class="card" id="open-plan" tabindex="-1" aria-label=label!(plan) on:keydown=on_key>
            <div class="row status">{live(pill)} <small class="plan-note">{live(note)}</small> {when(move || compared.read().is_some() && !is_editing.get(), toggle)}</div>
            {live(body)}
        </article>
    }
    .into_any()
}

fn approved(card: Memo<PlanCard>) -> AnyView {
    let (app, terms) = (use_app(), Terms::clone(&card.get().terms));
    let markdown = terms.markdown.clone();
    let tasks = memo(move || card.read().tasks.clone().unwrap_or_default());
    let has_tasks = memo(move || !tasks.read().tasks.is_empty());
    let whole = StoredValue::new(to_html(&markdown));
    let status = move || match has_tasks.get() {
        true => (
            progress(app, tasks),
            html! { <small>{label!(approved)}</small> },
        )
            .into_any(),
        false => {
            html! { <span class="pill good">{icon(LuCheck)} {label!(approved)}</span> }.into_any()
        }
    };
    html! {
        <article class="card" aria-label=label!(plan)>
            <div class="row status">{live(status)} {who(card)}</div>
            <div>
                <div class="markdown plan-text" inner_html=move || if has_tasks.get() { preface(&markdown) } else { whole.get_value() }></div>
                {when(move || has_tasks.get(), move || html! { <Checklist tasks /> }.into_any())}
                {as_approved(terms)}
            </div>
        </article>
    }
    .into_any()
}

fn as_approved(terms: Terms) -> AnyView {
    let terms = memo(move || terms.clone());
    html! { <Fold summary=label!(full_plan).into_any()>{whole(terms)} <div class="row actions export">{export::buttons("plain", terms)}</div></Fold> }.into_any()
}

fn whole(terms: Memo<Terms>) -> AnyView {
    let html = to_html(&terms.get_untracked().markdown);
    html! { <div class="old-plan"><div class="markdown plan-text" inner_html=html></div> {terms::obligations(terms, None.into(), false)}</div> }.into_any()
}

/// A host that is older than the app would drop a review without a word.
fn takes_reviews(app: App) -> bool {
    app.host
        .read()
        .as_ref()
        .is_none_or(|host| host.amendments() != Amendments::Unspecified)
}

/// A receipt can settle a card before the event that says by whom.
fn who(card: Memo<PlanCard>) -> AnyView {
    live(move || {
        card.read()
            .decided
            .as_ref()
            .map(|who| html! { <small class="clip">{decided(who)}</small> })
    })
}

fn folded(card: Memo<PlanCard>, status: CardStatus) -> AnyView {
    let (
        app,
        PlanCard {
            id,
            revision,
            terms,
            ..
        },
    ) = (use_app(), card.get());
    let (terms, draft) = (
        memo(move || Terms::clone(&terms)),
        memo(move || app.stored_review()),
    );
    // The next card takes them over.
    let is_here = Callback::new(move |comment: Comment| {
        comment.plan_id == *id && app.screen.read().open_plan.is_none()
    });
    let outcome = match status {
        CardStatus::Settled(PlanStatus::Approved) => label!(was_approved),
        CardStatus::Settled(PlanStatus::Revised) => label!(revised),
        CardStatus::Settled(PlanStatus::Rejected) => label!(rejected),
        CardStatus::Settled(PlanStatus::Abandoned) => label!(abandoned),
        CardStatus::Settled(_) => label!(superseded),
        _ => label!(missing),
    };
    let summary =
        html! { <span>{live(move || format!("{} · {}", tr!(plan_revision, revision), outcome.get()))}</span> {who(card)} }
            .into_any();
    html! { <Fold summary>{whole(terms)}</Fold> {sheet::comments(draft, is_here)} }.into_any()
}
