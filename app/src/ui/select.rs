//! A drop-down list with a label.

use leptos::prelude::*;

#[derive(Clone, PartialEq)]
pub struct SelectOption {
    pub value: String,
    pub text: String,
}

impl SelectOption {
    pub fn new(value: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            value: value.into(),
            text: text.into(),
        }
    }
}

#[component]
pub fn Select(
    #[prop(into)] label: Signal<String>,
    #[prop(into)] options: Signal<Vec<SelectOption>>,
    /// The value of the option that is selected.
    #[prop(into)]
    value: Signal<String>,
    #[prop(into)] on_change: Callback<String>,
) -> impl IntoView {
    let option_view = move |option: SelectOption| {
        let own_value = option.value.clone();
        let is_selected = move || value.get() == own_value;
        view! { <option value=option.value prop:selected=is_selected>{option.text}</option> }
    };

    view! {
        <label class="labelled">
            <span>{label}</span>
            <select
                aria-label=label
                on:change=move |event| on_change.run(event_target_value(&event))
            >
                {move || options.get().into_iter().map(option_view).collect_view()}
            </select>
        </label>
    }
}
