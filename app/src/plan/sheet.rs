//! The open plan's text: its steps, what changed in them, and the user's comments and strikes.

use client::review::{Part, add_comment, sheet, shown, toggle_strike};
use gloo_events::EventListener;
use gloo_timers::callback::Timeout;
use icondata_lu::{LuMessageSquarePlus, LuStrikethrough, LuUndo2, LuX};
use leptos::ev::MouseEvent;
use leptos::html::Div;
use leptos::prelude::*;
use protocol::{Comment, ReviewDraft, Terms};
use wasm_bindgen::JsCast;
use web_sys::Element;

use crate::js::selection;
use crate::reactive::{Memo, memo};
use crate::state::use_app;
use crate::text::{label, tr};
use crate::widgets::{Each, Field, button, icon_button, live, when};

/// A tap on the button may end the selection before it counts as a click.
const LINGER_MS: u32 = 400;

pub fn text(
    draft: Memo<ReviewDraft>,
    earlier: Memo<Option<Terms>>,
    is_open: Memo<bool>,
) -> AnyView {
    let (app, node, active) = (use_app(), NodeRef::<Div>::new(), RwSignal::new(None::<u32>));
    let markdown = memo(move || shown(&draft.read()).markdown);
    let parts = memo(move || {
        sheet(
            &markdown.read(),
            earlier.read().as_ref().map(|terms| terms.markdown.as_str()),
        )
    });
    let group = move |parts: &[Part]| {
        match parts[0].is_step {
        true => html! { <ol class="steps">{parts.iter().map(|part| step(part.clone(), draft, active, is_open)).collect_view()}</ol> }.into_any(),
        false => {
            let html: String = parts.iter().map(|part| part.html.as_str()).collect();
            html! { <div class="markdown plan-text" inner_html=html></div> }.into_any()
        }
    }
    };
    let groups = move || {
        parts
            .get()
            .chunk_by(|a, b| a.is_step == b.is_step)
            .map(|parts| untrack(|| group(parts)))
            .collect_view()
    };

    let (selected, linger) = (
        RwSignal::new(None::<(u32, String)>),
        StoredValue::new_local(None::<Timeout>),
    );
    StoredValue::new_local(EventListener::new(
        &document(),
        "selectionchange",
        move |_| match selection_in(node) {
            Some(found) => {
                linger.try_set_value(None);
                selected.try_set(Some(found));
            }
            None => drop(linger.try_set_value(Some(Timeout::new(LINGER_MS, move || {
                drop(selected.try_set(None))
            })))),
        },
    ));
    let comment_on_selection = move || {
        if let Some((step, words)) = selected.get_untracked() {
            selected.set(None);
            app.change_review(&|draft| add_comment(draft, step, &words));
        }
    };
    let offer = move || {
        html! { <div class="selection-offer">{button("primary", Some(LuMessageSquarePlus), label!(comment_on_selection), comment_on_selection)}</div> }.into_any()
    };
    html! {
        <div class="sheet" class:open=is_open node_ref=node>
            {live(groups)}
            {comments(draft, Callback::new(move |comment: Comment| comment.step == 0 || comment.plan_id != draft.read().plan_id))}
            {when(move || is_open.get() && selected.read().is_some(), offer)}
        </div>
    }
    .into_any()
}

/// The step that it starts in, or zero, and its words.
fn selection_in(sheet: NodeRef<Div>) -> Option<(u32, String)> {
    let (anchor, words) = (window().get_selection().ok()??.anchor_node()?, selection());
    let element = anchor
        .clone()
        .dyn_into::<Element>()
        .ok()
        .or(anchor.parent_element())?;
    let is_in_text = sheet.try_get_untracked()??.contains(Some(&element))
        && element.closest(".markdown").ok()?.is_some();
    let step = element
        .closest("[data-step]")
        .ok()?
        .and_then(|step| step.get_attribute("data-step")?.parse().ok());
    (is_in_text && !words.trim().is_empty()).then_some((step.unwrap_or(0), words))
}

fn step(
    Part { step, html, .. }: Part,
    draft: Memo<ReviewDraft>,
    active: RwSignal<Option<u32>>,
    is_open: Memo<bool>,
) -> AnyView {
    let Some(index) = step else {
        return html! { <li class="gone"><span class="badge" aria-hidden="true">"–"</span> <div class="markdown" inner_html=html></div></li> }.into_any();
    };
    let (app, number) = (use_app(), index + 1);
    let (is_active, is_struck) = (
        move || is_open.get() && active.get() == Some(index),
        memo(move || draft.read().struck.contains(&index)),
    );
    let toggle = move |event: MouseEvent| {
        let is_link = event_target::<Element>(&event)
            .closest("a")
            .is_ok_and(|link| link.is_some());
        if !is_link && selection().is_empty() {
            active.update(|active| *active = (*active != Some(index)).then_some(index));
        }
    };
    let change = move |change: &dyn Fn(&mut ReviewDraft)| {
        active.set(None);
        app.change_review(change);
    };
    let tools = move || {
        let (picture, strike) = if is_struck.get() {
            (LuUndo2, label!(unstrike))
        } else {
            (LuStrikethrough, label!(strike))
        };
        html! {
            <div class="row step-tools">
                {button("plain", Some(LuMessageSquarePlus), label!(comment), move || change(&|draft| add_comment(draft, number, "")))}
                {button("plain", Some(picture), strike, move || change(&|draft| toggle_strike(draft, index)))}
            </div>
        }
        .into_any()
    };
    let name = move || {
        if is_struck.get() {
            tr!(step_struck, number)
        } else {
            tr!(step_number, number)
        }
    };
    html! {
        <li data-step=number class:struck=is_struck class:active=is_active>
            <button type="button" class="badge" aria-label=name aria-expanded=move || is_active().to_string() on:click=toggle>{number}</button>
            <div class="markdown" inner_html=html on:click=toggle></div>
            {when(is_active, tools)}
            {comments(draft, Callback::new(move |comment: Comment| comment.step == number && comment.plan_id == draft.read().plan_id))}
        </li>
    }
    .into_any()
}

pub fn comments(draft: Memo<ReviewDraft>, is_here: Callback<Comment, bool>) -> AnyView {
    let indexes = move || {
        let all = draft.get().comments.into_iter().enumerate();
        all.filter(|(_, comment)| is_here.run(comment.clone()))
            .map(|(index, comment)| (index, comment.quote))
            .collect::<Vec<(usize, String)>>()
    };
    html! { <Each each=indexes key=Clone::clone children=move |(index, _)| comment(draft, index) /> }.into_any()
}

fn comment(draft: Memo<ReviewDraft>, index: usize) -> AnyView {
    let (app, comment) = (
        use_app(),
        memo(move || {
            draft
                .read()
                .comments
                .get(index)
                .cloned()
                .unwrap_or_default()
        }),
    );
    let is_outdated = move || {
        app.screen
            .read()
            .open_plan
            .as_ref()
            .is_none_or(|card| *card.id != comment.read().plan_id)
    };
    let quote = move || {
        let Comment {
            quote,
            step,
            is_on_selection,
            ..
        } = comment.get();
        (is_on_selection || step == 0 || is_outdated())
            .then(|| html! { <q class="clip">{quote}</q> })
    };
    let fate = move || {
        if is_outdated() {
            tr!(comment_outdated, comment.read().revision)
        } else {
            tr!(comment_fate).to_owned()
        }
    };
    let write = move |text: String| {
        app.change_review(&|draft| {
            draft
                .comments
                .get_mut(index)
                .into_iter()
                .for_each(|comment| comment.text.clone_from(&text))
        })
    };
    let remove = move || {
        app.change_review(&|draft| {
            drop((index < draft.comments.len()).then(|| draft.comments.remove(index)))
        })
    };
    let leave = move || match comment.get_untracked().text.trim() {
        "" => remove(),
        _ => drop(
            document()
                .active_element()
                .and_then(|field| field.dyn_into::<web_sys::HtmlElement>().ok())
                .map(|field| field.blur()),
        ),
    };
    html! {
        <div class="comment">
            <div class="wrap">
                {live(quote)}
                <Field
                    label=label!(comment)
                    placeholder=label!(comment_hint)
                    text=Signal::derive(move || comment.get().text)
                    focus=comment.get_untracked().text.is_empty()
                    on_input=Callback::new(write)
                    on_enter=Callback::new(move |_| leave())
                    on_escape=Callback::new(move |()| leave())
                />
                <small>{live(fate)}</small>
            </div>
            {icon_button(LuX, label!(remove_comment), remove)}
        </div>
    }
    .into_any()
}
