//! A question: its choices, and a field for an answer in the user's own words.

use std::sync::Arc;

use client::ask::answer;
use client::markdown::to_html;
use leptos::prelude::*;
use protocol::{Ask, Choice, Question, Verdict};

use super::decide_with_text;
use crate::state::{Beside, use_app};
use crate::text::label;
use crate::widgets::{Field, Pick, button, option};

pub fn contents(question: &Question) -> AnyView {
    html! { <div class="ask-body markdown" inner_html=to_html(&question.text)></div> }.into_any()
}

pub fn actions(ask: Arc<Ask>) -> AnyView {
    let question = ask.question().cloned().unwrap_or_default();
    let (app, ask, picked) = (
        use_app(),
        StoredValue::new(ask),
        RwSignal::new(Vec::<usize>::new()),
    );
    let (key, text) = app.field_beside(Beside::Ask, ask.read_value().id());
    let pick = if question.multiple {
        Pick::Several
    } else {
        Pick::One
    };
    let send = move || {
        let ask = ask.get_value();
        let whole = ask
            .question()
            .map(|question| answer(question, &picked.get_untracked(), &text.get_untracked()));
        decide_with_text(app, &ask, Verdict::Answer, &whole.unwrap_or_default());
    };
    let choice = |(index, Choice { label, description }): (usize, Choice)| {
        let toggle = move || {
            picked.update(
                |picked| match picked.iter().position(|known| *known == index) {
                    Some(place) => drop(picked.remove(place)),
                    None if pick == Pick::Several => picked.push(index),
                    None => *picked = vec![index],
                },
            );
        };
        let is_picked = Signal::derive(move || picked.read().contains(&index));
        option(
            pick,
            label.into_any(),
            description.into_any(),
            is_picked,
            Box::new(toggle),
        )
    };
    let hint = if question.choices.is_empty() {
        label!(your_answer)
    } else {
        label!(own_answer)
    };
    html! {
        <div class="row actions">
            <div class="options-list">{question.choices.into_iter().enumerate().map(choice).collect_view()}</div>
            <Field
                label=label!(your_answer)
                placeholder=hint
                text
                focus=false
                on_input=Callback::new(move |text| app.set_draft(&key.read_value(), text))
                on_enter=Callback::new(move |_| send())
            />
            {button("primary", None, label!(send_answer), send)}
        </div>
    }
    .into_any()
}
