//! Buttons and choices.

use icondata_core::Icon;
use leptos::prelude::*;

use super::{icon, is_composing, live};
use crate::element::Element;
use crate::text::Label;

pub fn button(
    class: &'static str,
    picture: Option<Icon>,
    label: Label,
    on_click: impl Fn() + 'static,
) -> AnyView {
    boxed_button(class, picture, label, Box::new(on_click))
}

/// Not generic, so that it is compiled once.
fn boxed_button(
    class: &'static str,
    picture: Option<Icon>,
    label: Label,
    on_click: Box<dyn Fn()>,
) -> AnyView {
    let is_icon = class.starts_with("square");
    let name = move || is_icon.then(|| label.get());
    html! {
        <button type="button" class=class aria-label=name title=name on:click=move |_| on_click()>
            {picture.map(icon)}
            {(!is_icon).then_some(label)}
        </button>
    }
    .into_any()
}

pub fn icon_button(picture: Icon, label: Label, on_click: impl Fn() + 'static) -> AnyView {
    button("square", Some(picture), label, on_click)
}

/// An icon that turns into a button with `confirm` on it, which does the deed.
pub fn confirmed(
    picture: Icon,
    label: Label,
    confirm: Label,
    on_confirm: Box<dyn Fn()>,
) -> AnyView {
    let is_armed = RwSignal::new(false);
    html! {
        <button
            type="button"
            class=move || if is_armed.get() { "plain bad" } else { "square" }
            aria-label=move || if is_armed.get() { confirm.get() } else { label.get() }
            title=label
            on:click=move |_| if is_armed.get_untracked() { on_confirm() } else { is_armed.set(true) }
            on:blur=move |_| { is_armed.try_set(false); }
        >
            <span class="row">{live(move || if is_armed.get() { confirm.into_any() } else { icon(picture) })}</span>
        </button>
    }
    .into_any()
}

/// How many of a list's options can be on at once.
#[derive(Clone, Copy, PartialEq)]
pub enum Pick {
    One,
    Several,
}

/// One of a list of choices, with a line that explains it.
pub fn option(
    pick: Pick,
    title: AnyView,
    detail: AnyView,
    is_on: Signal<bool>,
    on_click: Box<dyn Fn()>,
) -> AnyView {
    let role = if pick == Pick::Several {
        "checkbox"
    } else {
        "radio"
    };
    html! {
        <button type="button" class="option" role=role aria-checked=move || is_on.get().to_string() on:click=move |_| on_click()>
            <span class="tick">{icon(icondata_lu::LuCheck)}</span>
            <span class="wrap"><b>{title}</b>" "<small>{detail}</small></span>
        </button>
    }
    .into_any()
}

pub fn switch(title: Label, detail: Label, is_on: RwSignal<bool>) -> AnyView {
    option(
        Pick::Several,
        title.into_any(),
        detail.into_any(),
        is_on.into(),
        Box::new(move || is_on.set(!is_on.get_untracked())),
    )
}

/// A line of text that takes a dialog's focus. In a form, Enter submits it, unless it ends a composition.
pub fn line_input(label: Label, text: RwSignal<String>) -> Element {
    html! {
        <input
            autofocus
            autocomplete="off"
            aria-label=label
            placeholder=label
            value=text.get_untracked()
            on:input=move |event| text.set(event_target_value(&event))
            on:keydown=|event| {
                if event.key() == "Enter" && !event.is_composing() && is_composing(&event) {
                    event.prevent_default();
                }
            }
        />
    }
}

#[component]
pub fn Select(
    label: Label,
    /// Each value, with its text.
    options: Signal<Vec<(String, String)>>,
    value: Signal<String>,
    on_change: Callback<String>,
) -> impl IntoView {
    let option = move |(option, text): (String, String)| {
        html! { <option value=option.clone() prop:selected=move || value.get() == option>{text}</option> }
    };
    html! {
        <label class="labelled">
            <span>{label}</span>
            <select aria-label=label on:change=move |event| on_change.run(event_target_value(&event))>
                {live(move || options.get().into_iter().map(option).collect_view())}
            </select>
        </label>
    }
}
