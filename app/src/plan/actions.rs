//! The four decisions, on the card and in the bar that keeps them in reach.

use client::review::{agreed, check_input, review};
use client::{CardStatus, PlanCard};
use icondata_lu::{
    LuEllipsis, LuList, LuLogOut, LuMessageSquareText, LuPencil, LuSlidersHorizontal,
};
use leptos::html::Div;
use leptos::prelude::*;
use protocol::command::Action;
use protocol::{DecidePlan, Decision, Launch, ReviewDraft, Rights};

use super::{export, launch, takes_reviews};
use crate::reactive::{Memo, memo};
use crate::shell::use_page;
use crate::state::{App, Beside, use_app};
use crate::text::{explain, label};
use crate::widgets::{Field, Menu, button, live, track_visibility, when};

pub fn decide(app: App, card: &PlanCard, decision: Decision) {
    app.act(Action::DecidePlan(DecidePlan {
        plan_id: card.id.to_string(),
        decision: decision.into(),
        ..DecidePlan::default()
    }));
}

#[component]
pub fn Actions(
    card: Memo<PlanCard>,
    draft: Memo<ReviewDraft>,
    is_editing: RwSignal<bool>,
) -> impl IntoView {
    let (app, page, node) = (use_app(), use_page(), NodeRef::<Div>::new());
    track_visibility(node, page.are_actions_away);
    // Feedback that was being written before a reload is shown again.
    let writing = RwSignal::new(
        untrack(|| {
            !app.draft(&app.key_beside(Beside::Plan, &card.read().id))
                .is_empty()
        })
        .then_some(Decision::Revise),
    );
    let (has_options, terms) = (RwSignal::new(false), memo(move || agreed(&draft.read())));
    let write = move |decision: Decision, with_options: bool| {
        has_options.set(with_options);
        writing.set(Some(decision));
    };
    // Comments and edits are feedback enough.
    let refine = move || match review(&draft.get_untracked()) {
        Some(_) => decide(app, &card.get_untracked(), Decision::Revise),
        None => write(Decision::Revise, false),
    };
    let is_off = memo(move || {
        matches!(card.read().status, CardStatus::Sending(_)) || app.screen.read().run != 0
    });
    let buttons = move || {
        let approve = button("primary", None, label!(approve), move || {
            decide(app, &card.get_untracked(), Decision::Execute)
        });
        html! {
            // While the bar stands in for this button, assistive tools find only that one.
            <span class="approve" inert=move || is_bar_shown(app, page.are_actions_away) aria-hidden=move || is_bar_shown(app, page.are_actions_away).then_some("true")>{approve}</span>
            {button("plain", None, label!(refine), refine)}
            {button("plain", None, label!(another_plan), move || write(Decision::Reject, false))}
            <Menu picture=LuEllipsis label=label!(more)>
                {button("", Some(LuMessageSquareText), label!(approve_with_notes), move || write(Decision::Execute, false))}
                {takes_reviews(app).then(|| (
                    button("", Some(LuSlidersHorizontal), label!(approve_with_options), move || write(Decision::Execute, true)),
                    button("", Some(LuPencil), label!(edit_plan), move || is_editing.set(true)),
                ))}
                {export::buttons("", terms)}
                {button("", Some(LuLogOut), label!(exit_plan_mode), move || decide(app, &card.get_untracked(), Decision::Abandon))}
            </Menu>
        }
        .into_any()
    };
    let contents = move || {
        let decision = writing.get();
        untrack(|| {
            decision.map_or_else(buttons, |decision| {
                form(card.get(), decision, has_options.get(), writing)
            })
        })
    };
    html! { <div node_ref=node><fieldset class="row actions" role="none" disabled=is_off>{live(contents)}</fieldset></div> }
}

/// The text that goes with a decision.
fn form(
    card: PlanCard,
    decision: Decision,
    has_options: bool,
    writing: RwSignal<Option<Decision>>,
) -> AnyView {
    let (app, plan_id) = (use_app(), StoredValue::new(card.id.to_string()));
    let (key, text) = app.field_beside(Beside::Plan, &card.id);
    let (label, confirm) = match decision {
        Decision::Execute => (label!(notes_label), label!(approve)),
        Decision::Revise => (label!(feedback_label), label!(send_feedback)),
        _ => (label!(reason_label), label!(ask_another)),
    };
    let chosen = RwSignal::new(Launch::default());
    let submit = move || {
        let (plan_id, input) = (plan_id.get_value(), text.get_untracked());
        if let Err(refusal) = check_input(decision, &input, untrack(|| app.review()).as_ref()) {
            return app.problem.set(Some(explain(&refusal)));
        }
        let launch = has_options.then(|| chosen.get_untracked());
        writing.set(None);
        app.act_on_draft(
            &key.get_value(),
            Action::DecidePlan(DecidePlan {
                plan_id,
                decision: decision.into(),
                input,
                review: None,
                launch,
            }),
        );
    };
    let cancel = move || writing.set(None);
    html! {
        {has_options.then(|| launch::options(chosen))}
        <Field
            label
            placeholder=label
            focus=!has_options
            text
            on_input=Callback::new(move |text| app.set_draft(&key.read_value(), text))
            on_enter=Callback::new(move |_| submit())
            on_escape=Callback::new(move |()| cancel())
        />
        {button("primary", None, confirm, submit)}
        {button("plain", None, label!(cancel), cancel)}
    }
    .into_any()
}

#[component]
pub fn PlanBar() -> impl IntoView {
    let (app, page) = (use_app(), use_page());
    let approve = move || {
        app.screen
            .get_untracked()
            .open_plan
            .iter()
            .for_each(|card| decide(app, card, Decision::Execute))
    };
    let review = || crate::js::scroll_to_foot("#open-plan");
    let bar = move || {
        html! {
            <div class="row plan-bar">
                {button("wait", Some(LuList), label!(review_plan), review)}
                {button("primary", None, label!(approve), approve)}
            </div>
        }
        .into_any()
    };
    when(move || is_bar_shown(app, page.are_actions_away), bar)
}

/// A device that only views has no buttons on the card, so they would count as out of sight for good.
fn is_bar_shown(app: App, are_actions_away: RwSignal<bool>) -> bool {
    are_actions_away.get()
        && app.screen.read().answerable_plan.is_some()
        && app.may(Rights::Approve)
}
