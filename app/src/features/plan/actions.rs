//! The four decisions about a plan, on its card and in the bar that keeps them in reach.

use client::review::{agreed, check_input, review};
use client::{CardStatus, PlanCard};
use icondata_lu::{
    LuEllipsis, LuList, LuLogOut, LuMessageSquareText, LuPencil, LuSlidersHorizontal,
};
use leptos::html::Div;
use leptos::prelude::*;
use protocol::command::Action;
use protocol::{DecidePlan, Decision, Launch, ReviewDraft, Rights};

use super::export::ExportButtons;
use super::launch::LaunchOptions;
use crate::browser;
use crate::state::{App, DraftField, Page, use_app, use_page};
use crate::text::t;
use crate::ui::{Button, Field, Menu, track_out_of_sight};

/// A decision that the user is writing a text for.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    ApproveWithNotes,
    ApproveWithOptions,
    Refine,
    Reject,
}

impl Form {
    fn decision(self) -> Decision {
        match self {
            Self::ApproveWithNotes | Self::ApproveWithOptions => Decision::Execute,
            Self::Refine => Decision::Revise,
            Self::Reject => Decision::Reject,
        }
    }

    fn field_label(self) -> String {
        match self {
            Self::ApproveWithNotes | Self::ApproveWithOptions => t!("notes-label"),
            Self::Refine => t!("feedback-label"),
            Self::Reject => t!("reason-label"),
        }
    }

    fn submit_label(self) -> String {
        match self {
            Self::ApproveWithNotes | Self::ApproveWithOptions => t!("approve"),
            Self::Refine => t!("send-feedback"),
            Self::Reject => t!("ask-another"),
        }
    }
}

/// Sends a decision that has no text of its own. The review goes with it.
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
) -> impl IntoView {
    let app = use_app();
    let node = NodeRef::<Div>::new();
    track_out_of_sight(node, use_page().out_of_sight.plan_actions);

    // Feedback that was being written before a reload is shown again.
    let feedback = app.draft_untracked(&app.draft_key(DraftField::Plan, &card.read_untracked().id));
    let open_form = RwSignal::new(if feedback.is_empty() {
        None
    } else {
        Some(Form::Refine)
    });

    let is_disabled = Memo::new(move |_| {
        matches!(card.read().status, CardStatus::Sending(_)) || app.is_running()
    });
    let buttons = move || view! { <DecisionButtons card draft open_form is_editing /> };

    view! {
        <div node_ref=node>
            <fieldset class="row actions" role="none" disabled=is_disabled>
                <ShowLet some=open_form fallback=buttons let:form>
                    <DecisionForm card form on_close=move || open_form.set(None) />
                </ShowLet>
            </fieldset>
        </div>
    }
}

#[component]
fn DecisionButtons(
    card: Memo<PlanCard>,
    draft: Memo<ReviewDraft>,
    open_form: RwSignal<Option<Form>>,
    is_editing: RwSignal<bool>,
) -> impl IntoView {
    let app = use_app();
    let page = use_page();
    let terms = Signal::derive(move || agreed(&draft.read()));

    let send = move |decision: Decision| decide(app, &card.get(), decision);
    let open = move |form: Form| open_form.set(Some(form));
    // Comments and edits are feedback enough.
    let refine = move || match review(&draft.get()) {
        Some(_) => send(Decision::Revise),
        None => open(Form::Refine),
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
            on_click=move || open(Form::Reject)
        />
        <Menu icon=LuEllipsis label=move || t!("more")>
            <Button
                icon=LuMessageSquareText
                label=move || t!("approve-with-notes")
                on_click=move || open(Form::ApproveWithNotes)
            />
            <Button
                icon=LuSlidersHorizontal
                label=move || t!("approve-with-options")
                on_click=move || open(Form::ApproveWithOptions)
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
                on_click=move || send(Decision::Abandon)
            />
        </Menu>
    }
}

/// The text, and perhaps the options, that go with a decision.
#[component]
fn DecisionForm(
    card: Memo<PlanCard>,
    form: Form,
    #[prop(into)] on_close: Callback<()>,
) -> impl IntoView {
    let app = use_app();
    let draft = app.field_draft(DraftField::Plan, &card.read_untracked().id);
    let has_options = form == Form::ApproveWithOptions;
    let launch = RwSignal::new(Launch::default());

    let submit = move || {
        let input = draft.text.get();
        if let Err(refusal) = check_input(form.decision(), &input, app.review().as_ref()) {
            app.show_refusal(&refusal);
            return;
        }
        let decision = DecidePlan {
            plan_id: card.read().id.to_string(),
            decision: form.decision().into(),
            input,
            review: None,
            launch: has_options.then(|| launch.get()),
        };
        on_close.run(());
        draft.submit(Action::DecidePlan(decision));
    };

    view! {
        <Show when=move || has_options>
            <LaunchOptions launch />
        </Show>
        <Field
            label=move || form.field_label()
            placeholder=move || form.field_label()
            text=draft.text
            focus=!has_options
            on_input=move |text: String| draft.set(text)
            on_enter=move |_: bool| submit()
            on_escape=on_close
        />
        <Button class="primary" label=move || form.submit_label() on_click=submit />
        <Button class="plain" label=move || t!("cancel") on_click=on_close />
    }
}

/// Keeps Approve in reach while the buttons of the open card are out of sight.
#[component]
pub fn PlanBar() -> impl IntoView {
    let app = use_app();
    let page = use_page();
    let approve = move || {
        let open_plan = app.screen.read().open_plan.clone();
        if let Some(card) = open_plan {
            decide(app, &card, Decision::Execute);
        }
    };

    view! {
        <Show when=move || is_bar_shown(app, page)>
            <div class="row plan-bar">
                <Button
                    class="wait"
                    icon=LuList
                    label=move || t!("review-plan")
                    on_click=|| browser::scroll_to_end_of("#open-plan")
                />
                <Button class="primary" label=move || t!("approve") on_click=approve />
            </div>
        </Show>
    }
}

fn is_bar_shown(app: App, page: Page) -> bool {
    // A device that only views has no buttons on the card, so they count as out of sight for good.
    page.out_of_sight.plan_actions.get()
        && app.screen.read().answerable_plan.is_some()
        && app.has_rights(Rights::Approve)
}
