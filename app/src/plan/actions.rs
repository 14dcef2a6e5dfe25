//! The four decisions, on the card and in the bar that keeps them in reach.

use client::{CardStatus, PlanCard};
use icondata_lu::{LuEllipsis, LuList};
use leptos::html::Div;
use leptos::prelude::*;
use protocol::command::Action;
use protocol::limits::{check_message, check_size};
use protocol::{DecidePlan, Decision};

use crate::shell::use_page;
use crate::state::{App, Beside, use_app};
use crate::text::{explain, label};
use crate::widgets::{Field, Menu, button, track_visibility, when};

pub fn decide(app: App, card: &PlanCard, decision: Decision) {
    app.act(Action::DecidePlan(DecidePlan {
        plan_id: card.id.to_string(),
        decision: decision.into(),
        input: String::new(),
    }));
}

#[component]
pub fn Actions(card: Memo<PlanCard>) -> impl IntoView {
    let (app, page, node) = (use_app(), use_page(), NodeRef::<Div>::new());
    track_visibility(node, page.are_actions_away);
    // Feedback that was being written before a reload is shown again.
    let writing = RwSignal::new(
        untrack(|| !app.draft(&app.key_beside(Beside::Plan, &card.read().id)).is_empty()).then_some(Decision::Revise),
    );
    let is_off = Memo::new(move |_| matches!(card.read().status, CardStatus::Sending(_)) || app.screen.read().run != 0);
    let buttons = move || {
        let approve =
            button("primary", None, label!(approve), move || decide(app, &card.get_untracked(), Decision::Execute));
        view! {
            // While the bar stands in for this button, assistive tools find only that one.
            <span class="approve" inert=move || is_bar_shown(app, page.are_actions_away) aria-hidden=move || is_bar_shown(app, page.are_actions_away).then_some("true")>{approve}</span>
            {button("plain", None, label!(refine), move || writing.set(Some(Decision::Revise)))}
            {button("plain", None, label!(another_plan), move || writing.set(Some(Decision::Reject)))}
            <Menu picture=LuEllipsis label=label!(more)>
                {button("", None, label!(approve_with_notes), move || writing.set(Some(Decision::Execute)))}
                {button("", None, label!(exit_plan_mode), move || decide(app, &card.get_untracked(), Decision::Abandon))}
            </Menu>
        }
        .into_any()
    };
    let contents = move || {
        let decision = writing.get();
        untrack(|| decision.map_or_else(buttons, |decision| form(card.get(), decision, writing)))
    };
    view! { <div node_ref=node><fieldset class="row actions" role="none" disabled=is_off>{contents}</fieldset></div> }
}

/// The text that goes with a decision.
fn form(card: PlanCard, decision: Decision, writing: RwSignal<Option<Decision>>) -> AnyView {
    let (app, plan_id) = (use_app(), StoredValue::new(card.id.to_string()));
    let key = StoredValue::new(app.key_beside(Beside::Plan, &card.id));
    let (label, confirm) = match decision {
        Decision::Execute => (label!(notes_label), label!(approve)),
        Decision::Revise => (label!(feedback_label), label!(send_feedback)),
        _ => (label!(reason_label), label!(ask_another)),
    };
    let text: Signal<String> = Memo::new(move |_| app.draft(&key.read_value())).into();
    let submit = move || {
        let (plan_id, input) = (plan_id.get_value(), text.get_untracked());
        if let Err(refusal) = if decision == Decision::Revise { check_message(&input) } else { check_size(&input) } {
            return app.problem.set(Some(explain(&refusal)));
        }
        writing.set(None);
        app.act_on_draft(
            &key.get_value(),
            Action::DecidePlan(DecidePlan { plan_id, decision: decision.into(), input }),
        );
    };
    let cancel = move || writing.set(None);
    view! {
        <Field
            label
            placeholder=label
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
    let approve =
        move || app.screen.get_untracked().open_plan.iter().for_each(|card| decide(app, card, Decision::Execute));
    let review =
        || document().get_element_by_id("open-plan").iter().for_each(|card| card.scroll_into_view_with_bool(false));
    let bar = move || {
        view! {
            <div class="row plan-bar">
                {button("wait", Some(LuList), label!(review_plan), review)}
                {button("primary", None, label!(approve), approve)}
            </div>
        }
        .into_any()
    };
    when(move || is_bar_shown(app, page.are_actions_away), bar)
}

fn is_bar_shown(app: App, are_actions_away: RwSignal<bool>) -> bool {
    are_actions_away.get() && app.screen.read().answerable_plan.is_some()
}
