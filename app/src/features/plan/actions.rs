//! The four decisions about a plan, on its card and in the bar that keeps them in reach.

use client::review::{agreed, check_input, has_options, open_form, review};
use client::{CardStatus, PlanCard};
use icondata_lu::{
    LuEllipsis, LuList, LuLogOut, LuMessageSquareText, LuPencil, LuSlidersHorizontal,
};
use leptos::html::Div;
use leptos::prelude::*;
use protocol::command::Action;
use protocol::{DecidePlan, Decision, PlanForm, ReviewDraft, Rights};

use super::export::ExportButtons;
use super::launch::LaunchOptions;
use crate::browser;
use crate::state::{App, Draft, DraftField, Page, use_app, use_page};
use crate::text::t;
use crate::ui::{Button, Field, Menu, track_layer, track_out_of_sight};

/// Sends a decision. The review goes with it, and so do the words and options of the card's form.
pub fn decide(app: App, card: &PlanCard, decision: Decision) {
    app.submit(Action::DecidePlan(DecidePlan {
        plan_id: card.id.to_string(),
        decision: decision.into(),
        ..DecidePlan::default()
    }));
}

/// The foot of the open card: its buttons, or the form that one of them has opened.
#[component]
pub fn PlanActions(
    card: Memo<PlanCard>,
    draft: Memo<ReviewDraft>,
    is_editing: RwSignal<bool>,
    asks_to_abandon: RwSignal<bool>,
) -> impl IntoView {
    let app = use_app();
    let node = NodeRef::<Div>::new();
    let page = use_page();
    track_out_of_sight(node, page.out_of_sight.plan_actions);

    let words = app.field_draft(DraftField::Plan, &card.read_untracked().id);
    let form = Memo::new(move |_| open_form(&draft.read(), &words.text.read()));

    let is_disabled = Memo::new(move |_| {
        matches!(card.read().status, CardStatus::Sending(_)) || app.is_running()
    });
    let buttons = move || view! { <DecisionButtons card draft is_editing asks_to_abandon /> };

    view! {
        <div node_ref=node>
            <fieldset class="row actions" role="none" disabled=is_disabled>
                <Show when=move || !is_bar_shown(app, page)>
                    <UnsentMessageNote />
                </Show>
                <Show when=move || has_options(&draft.read())>
                    <LaunchOptions draft />
                </Show>
                <ShowLet some=form fallback=buttons let:form>
                    <DecisionForm card form words />
                </ShowLet>
            </fieldset>
        </div>
    }
}

#[component]
fn DecisionButtons(
    card: Memo<PlanCard>,
    draft: Memo<ReviewDraft>,
    is_editing: RwSignal<bool>,
    asks_to_abandon: RwSignal<bool>,
) -> impl IntoView {
    let app = use_app();
    let page = use_page();
    let terms = Signal::derive(move || agreed(&draft.read()));

    let send = move |decision: Decision| decide(app, &card.get(), decision);
    let open = move |form: PlanForm| app.update_review(|draft| draft.set_form(form));
    // Comments and edits are feedback enough.
    let refine = move || match review(&draft.get()) {
        Some(_) => send(Decision::Revise),
        None => open(PlanForm::Feedback),
    };
    // While the bar stands in for Approve, assistive tools find only the bar's button.
    let is_in_bar = move || is_bar_shown(app, page);

    view! {
        <span class="approve" inert=is_in_bar aria-hidden=move || is_in_bar().then_some("true")>
            <Button
                class="primary"
                label=move || t!("approve")
                on_click=move || send(Decision::Execute)
            />
        </span>
        <Button class="plain" label=move || t!("refine") on_click=refine />
        <Button
            class="plain"
            label=move || t!("another-plan")
            on_click=move || open(PlanForm::Reason)
        />
        <Menu icon=LuEllipsis label=move || t!("more")>
            <Button
                icon=LuMessageSquareText
                label=move || t!("approve-with-notes")
                on_click=move || open(PlanForm::Notes)
            />
            <Button
                icon=LuSlidersHorizontal
                label=move || t!("approve-with-options")
                on_click=move || open(PlanForm::Options)
            />
            <Button
                icon=LuPencil
                label=move || t!("edit-plan")
                on_click=move || is_editing.set(true)
            />
            <ExportButtons terms />
            <Button
                icon=LuLogOut
                label=move || t!("exit-plan-mode")
                on_click=move || asks_to_abandon.set(true)
            />
        </Menu>
    }
}

/// The text that goes with a decision.
#[component]
fn DecisionForm(card: Memo<PlanCard>, form: PlanForm, words: Draft) -> impl IntoView {
    let app = use_app();
    let decision = match form {
        PlanForm::Feedback => Decision::Revise,
        PlanForm::Reason => Decision::Reject,
        _ => Decision::Execute,
    };
    let field_label = move || match decision {
        Decision::Revise => t!("feedback-label"),
        Decision::Reject => t!("reason-label"),
        _ => t!("notes-label"),
    };
    let submit_label = move || match decision {
        Decision::Revise => t!("send-feedback"),
        Decision::Reject => t!("ask-another"),
        _ => t!("approve"),
    };

    let submit = move || {
        let checked = check_input(decision, &words.text.get(), app.review().as_ref());
        match checked {
            Ok(()) => decide(app, &card.get(), decision),
            Err(refusal) => app.show_refusal(&refusal),
        }
    };
    // Escape only closes the form, and keeps what is in it.
    let close = move || app.update_review(|draft| draft.set_form(PlanForm::Closed));
    track_layer(|| true, close);
    let cancel = move || {
        words.discard();
        app.update_review(|draft| {
            draft.set_form(PlanForm::Closed);
            if form == PlanForm::Options {
                draft.launch = None;
            }
        });
    };

    view! {
        <Field
            label=field_label
            placeholder=field_label
            text=words.text
            focus={form != PlanForm::Options}
            on_input=move |text: String| words.set(text)
            on_enter=move |_: bool| submit()
            on_escape=close
        />
        <Button class="primary" label=submit_label on_click=submit />
        <Button class="plain" label=move || t!("cancel") on_click=cancel />
    }
}

/// Keeps Approve in reach while the buttons of the open card are out of sight.
#[component]
pub fn PlanBar() -> impl IntoView {
    let app = use_app();
    let page = use_page();
    let send = move |decision: Decision| {
        let open_plan = app.screen.read().open_plan.clone();
        if let Some(card) = open_plan {
            decide(app, &card, decision);
        }
    };
    let has_uses = Memo::new(move |_| {
        let uses = app.review().and_then(|draft| agreed(&draft).uses);
        uses.is_some_and(|uses| !uses.is_empty())
    });
    let has_comments =
        Memo::new(move |_| app.review().is_some_and(|draft| !draft.comments.is_empty()));

    view! {
        <Show when=move || is_bar_shown(app, page)>
            <div class="row plan-bar">
                <Show when=move || has_uses.get()>
                    <small class="wait aside-line">{move || t!("plan-asks-for-access")}</small>
                </Show>
                <UnsentMessageNote />
                <Button
                    class="wait"
                    icon=LuList
                    label=move || t!("review-plan")
                    on_click=|| browser::scroll_to_end_of("#open-plan")
                />
                <Show when=move || has_comments.get()>
                    <Button
                        class="plain"
                        label=move || t!("send-plan-comments")
                        on_click=move || send(Decision::Revise)
                    />
                </Show>
                <Button
                    class="primary"
                    label=move || t!("approve")
                    on_click=move || send(Decision::Execute)
                />
            </div>
        </Show>
    }
}

/// The message box asks what to change, so its text could be taken for a condition of the approval.
#[component]
fn UnsentMessageNote() -> impl IntoView {
    let app = use_app();
    let has_text = Memo::new(move |_| !app.whole_message().trim().is_empty());

    view! {
        <Show when=move || has_text.get()>
            <small class="wait aside-line">{move || t!("message-stays")}</small>
        </Show>
    }
}

fn is_bar_shown(app: App, page: Page) -> bool {
    // A device that only views has no buttons on the card, so they count as out of sight for good.
    page.out_of_sight.plan_actions.get()
        && app.screen.read().answerable_plan.is_some()
        && app.has_rights(Rights::Approve)
}
