//! A question: its choices, and a field for an answer in the user's own words.

use std::sync::Arc;

use client::ask::{answer, decide_with_input};
use client::markdown::to_html;
use leptos::prelude::*;
use protocol::{Ask, Choice, Question, Verdict};

use crate::state::{DraftField, use_app};
use crate::text::t;
use crate::ui::{Button, Field, OptionButton, OptionRole};

#[component]
pub fn QuestionText(question: Question) -> impl IntoView {
    view! { <div class="ask-body markdown" inner_html=to_html(&question.text)></div> }
}

#[component]
pub fn QuestionActions(ask: Arc<Ask>) -> impl IntoView {
    let draft = use_app().field_draft(DraftField::Ask, ask.id());
    let ask_id = StoredValue::new(ask.id().to_owned());
    let question = ask.question().cloned().unwrap_or_default();
    let picked = RwSignal::new(Vec::<usize>::new());

    let has_choices = !question.choices.is_empty();
    let role = if question.multiple {
        OptionRole::Checkbox
    } else {
        OptionRole::Radio
    };
    let choices = question
        .choices
        .iter()
        .cloned()
        .enumerate()
        .map(|(index, choice)| view! { <ChoiceButton index choice role picked /> })
        .collect_view();

    let question = StoredValue::new(question);
    let send = move || {
        let text = answer(&question.read_value(), &picked.get(), &draft.text.get());
        draft.try_submit(decide_with_input(
            &ask_id.get_value(),
            Verdict::Answer,
            &text,
        ));
    };

    view! {
        <div class="row actions">
            <div class="options-list">{choices}</div>
            <Field
                label=move || t!("your-answer")
                placeholder=move || if has_choices { t!("own-answer") } else { t!("your-answer") }
                text=draft.text
                focus=false
                on_input=move |text: String| draft.set(text)
                on_enter=move |_: bool| send()
            />
            <Button class="primary" label=move || t!("send-answer") on_click=send />
        </div>
    }
}

/// One choice. A second click takes it back, even if only one can be picked.
#[component]
fn ChoiceButton(
    index: usize,
    choice: Choice,
    role: OptionRole,
    picked: RwSignal<Vec<usize>>,
) -> impl IntoView {
    let checked = move || picked.read().contains(&index);
    let toggle = move || {
        if checked() {
            picked.write().retain(|other| *other != index);
        } else if role == OptionRole::Checkbox {
            picked.write().push(index);
        } else {
            picked.set(vec![index]);
        }
    };

    view! {
        <OptionButton role title=choice.label detail=choice.description checked on_click=toggle />
    }
}
