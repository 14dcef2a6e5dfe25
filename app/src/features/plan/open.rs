//! The card of a plan that waits for a decision.

use std::sync::Arc;

use client::access::toggle_tick;
use client::ask::reveal;
use client::{CardStatus, PlanCard, review};
use icondata_lu::LuClock;
use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use protocol::{Decision, ReviewDraft, Rights, Terms};

use super::actions::{PlanActions, decide};
use super::editor::PlanEditor;
use super::sheet::PlanSheet;
use super::terms::TermLists;
use crate::browser;
use crate::features::access::Ticks;
use crate::features::landing::AtEndChoice;
use crate::features::place::PlaceLabel;
use crate::state::{App, use_app};
use crate::text::t;
use crate::ui::{Button, Dialog, Icon, close_dialog, is_bare_escape, track_layer};

#[component]
pub fn OpenPlan(card: Memo<PlanCard>) -> impl IntoView {
    let app = use_app();
    let PlanCard { id, revision, .. } = card.get_untracked();
    let draft = Memo::new(move |_| review::for_card(app.stored_review(), &card.read()));
    start_review_when_seen(app, id);

    let status = Memo::new(move |_| card.read().status);
    let can_review = Memo::new(move |_| {
        !matches!(status.get(), CardStatus::Sending(_)) && app.has_rights(Rights::Approve)
    });
    let is_editing = RwSignal::new(false);
    track_layer(move || is_editing.get(), move || is_editing.set(false));

    // The card marks what differs from `compared`, unless the user has hidden those marks.
    let compared = Memo::new(move |_| {
        let previous_revision = app.screen.read().earlier_terms.as_deref().cloned();
        review::compared(draft.get(), previous_revision)
    });
    let shows_changes = RwSignal::new(true);
    let earlier = Memo::new(move |_| {
        if shows_changes.get() {
            compared.get()
        } else {
            None
        }
    });

    let note = move || {
        if status.get() == CardStatus::SetAside {
            t!("set-aside-detail")
        } else if review::is_edited(&draft.read()) || card.read().is_edited {
            t!("edited-by-you")
        } else if revision > 1 {
            t!("revision", number = revision)
        } else {
            String::new()
        }
    };
    let toggle_label = move || {
        if shows_changes.get() {
            t!("hide-changes")
        } else {
            t!("show-changes")
        }
    };
    let asks_to_abandon = RwSignal::new(false);
    let ask_on_escape = move |event: KeyboardEvent| {
        if is_bare_escape(&event) && can_review.get() {
            // This same press must not close the question again.
            event.prevent_default();
            asks_to_abandon.set(true);
        }
    };
    let editor = move || view! { <PlanEditor draft is_editing /> };

    view! {
        <article
            class="card"
            class:opens-at-top=move || status.get() != CardStatus::SetAside
            class:set-aside=move || status.get() == CardStatus::SetAside
            id="open-plan"
            tabindex="-1"
            aria-label=move || t!("plan")
            on:keydown=ask_on_escape
        >
            <div class="row status">
                <StatusPill status />
                <small class="plan-note">{note}</small>
                <Show when=move || compared.read().is_some() && !is_editing.get()>
                    <Button
                        class="small quiet"
                        label=toggle_label
                        on_click=move || shows_changes.set(!shows_changes.get())
                    />
                </Show>
                <PlaceLabel />
            </div>
            <Show when=move || !is_editing.get() || !can_review.get() fallback=editor>
                <PlanBody card draft earlier can_review />
                <AtEndChoice draft can_review />
                <PlanActions card draft is_editing asks_to_abandon />
            </Show>
        </article>
        <AbandonDialog card is_open=asks_to_abandon />
    }
}

/// Asks before the plan is abandoned, since that cannot be undone.
#[component]
fn AbandonDialog(card: Memo<PlanCard>, is_open: RwSignal<bool>) -> impl IntoView {
    let app = use_app();
    let abandon = move || {
        is_open.set(false);
        decide(app, &card.get(), Decision::Abandon);
    };

    view! {
        <Dialog title=move || t!("abandon-title") is_open>
            <p>{move || t!("abandon-detail")}</p>
            <div class="row actions">
                <Button class="primary danger" label=move || t!("abandon-plan") on_click=abandon />
                <Button class="plain" label=move || t!("keep-plan") on_click=close_dialog />
            </div>
        </Dialog>
    }
}

/// Stores a review of the plan once its card is in a visible tab.
///
/// That records which revision the user read last, and the next one is compared with it.
fn start_review_when_seen(app: App, plan_id: Arc<str>) {
    let start_review = move || {
        if !document().hidden() && untrack(|| app.stored_review()).plan_id != *plan_id {
            app.update_review(|_| {});
        }
    };
    Effect::new(start_review.clone());
    browser::on_document("visibilitychange", move |_| start_review());
}

#[component]
fn StatusPill(status: Memo<CardStatus>) -> impl IntoView {
    move || match status.get() {
        CardStatus::Sending(Decision::Execute) => view! {
            <span class="pill accent"><Icon icon=LuClock /> {t!("approving")}</span>
        }
        .into_any(),
        CardStatus::Sending(_) => view! {
            <span class="pill accent"><Icon icon=LuClock /> {t!("sending")}</span>
        }
        .into_any(),
        CardStatus::SetAside => view! { <span class="pill">{t!("set-aside")}</span> }.into_any(),
        _ => view! {
            <span class="pill wait"><span class="dot"></span> {t!("needs-approval")}</span>
        }
        .into_any(),
    }
}

/// The plan's text and lists, with the notices that a review can call for.
#[component]
fn PlanBody(
    card: Memo<PlanCard>,
    draft: Memo<ReviewDraft>,
    earlier: Memo<Option<Terms>>,
    can_review: Memo<bool>,
) -> impl IntoView {
    let app = use_app();
    let terms = Memo::new(move |_| review::shown(&draft.read()));
    let rehearsals = Memo::new(move |_| card.read().rehearsals.clone());
    let ticks = Ticks {
        ticked: Signal::derive(move || draft.read().ticked.clone()),
        is_enabled: can_review.into(),
        on_toggle: Callback::new(move |command: String| {
            app.update_review(|draft| toggle_tick(&mut draft.ticked, &command));
        }),
    };
    // The note is needless once the user has changed the lists.
    let are_terms_proposed = move || card.read().has_proposed_lists(&terms.read());
    let unneeded_files = Memo::new(move |_| review::unneeded_files(&draft.read()));

    let unneeded_note = move || {
        let paths = unneeded_files.read().join(&t!("comma"));
        t!("files-unneeded", paths = reveal(&paths))
    };

    view! {
        <div>
            <PlanSheet draft earlier can_review />
            <Show when=move || can_review.get() && draft.read().comments.is_empty()>
                <small class="source">{move || t!("review-hint")}</small>
            </Show>
        </div>
        <Show when=move || draft.read().outdated.is_some()>
            <div class="row">
                <small class="wrap wait">{move || t!("edits-outdated")}</small>
                <Button
                    class="plain"
                    label=move || t!("use-my-edits")
                    on_click=move || app.update_review(restore_outdated_edits)
                />
            </div>
        </Show>
        <Show when=move || can_review.get() && !unneeded_files.read().is_empty()>
            <div class="row">
                <small class="wrap wait">{unneeded_note}</small>
                <Button
                    class="plain"
                    label=move || t!("take-files-out")
                    on_click=move || app.update_review(review::drop_unneeded_files)
                />
            </div>
        </Show>
        <Show when=are_terms_proposed>
            <div class="row">
                <small class="wrap wait">{move || t!("terms-proposed")}</small>
            </div>
        </Show>
        <div>
            <TermLists terms earlier is_pending=true rehearsals ticks />
        </div>
    }
}

/// Puts the user's version of an earlier revision in place of this one.
fn restore_outdated_edits(draft: &mut ReviewDraft) {
    if let Some(terms) = draft.outdated.take() {
        review::edit(draft, terms);
    }
}
