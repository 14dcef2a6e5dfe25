//! The one text field for messages, feedback and edits. It grows with its text, and leaves an IME alone.

use leptos::ev::KeyboardEvent;
use leptos::html::Textarea;
use leptos::prelude::*;

use super::Picker;
use crate::reactive::effect;
use crate::text::Label;

/// Safari ends a composition before the Enter that confirmed it, and marks that key only by its code.
pub fn is_composing(event: &KeyboardEvent) -> bool {
    event.is_composing() || event.key_code() == 229
}

#[component]
pub fn Field(
    label: Label,
    placeholder: Label,
    text: Signal<String>,
    on_input: Callback<String>,
    /// With whether Ctrl or Cmd was held. With none, Enter starts a new line.
    #[prop(optional)]
    on_enter: Option<Callback<bool>>,
    #[prop(optional)] on_escape: Option<Callback<()>>,
    /// It sees each key first, and says whether it took it.
    #[prop(optional)]
    on_key: Option<Callback<KeyboardEvent, bool>>,
    /// The suggestions for what is being typed.
    #[prop(optional)]
    picker: Option<Picker>,
    /// The field takes the focus whenever this is read as true.
    #[prop(into, default = true.into())]
    focus: Signal<bool>,
) -> impl IntoView {
    let (node, is_in_composition) = (NodeRef::<Textarea>::new(), RwSignal::new(false));
    effect(move || {
        let (area, text) = (node.get()?, text.get());
        if !is_in_composition.get() && area.value() != text {
            area.set_value(&text);
        }
        let style = web_sys::HtmlElement::style(&area);
        // A margin stands in while it is measured, or what scrolls around it would lose its place.
        style.set_css_text(&format!("margin-bottom: {}px", area.offset_height()));
        style.set_css_text(&format!("height: {}px", area.scroll_height()));
        Some(())
    });
    effect(move || {
        node.get()
            .filter(|_| focus.get())
            .map(|area| area.focus().is_ok())
    });
    let on_keydown = move |event: KeyboardEvent| match (event.key().as_str(), on_enter, on_escape) {
        _ if is_composing(&event) => event.stop_propagation(),
        _ if on_key.is_some_and(|on_key| on_key.run(event.clone())) => event.prevent_default(),
        ("Enter", Some(on_enter), _) if !event.shift_key() => {
            event.prevent_default();
            on_enter.run(event.ctrl_key() || event.meta_key());
        }
        ("Escape", _, Some(on_escape)) => {
            event.stop_propagation();
            on_escape.run(());
        }
        _ => {}
    };
    html! {
        <textarea
            node_ref=node
            rows="1"
            aria-label=label
            placeholder=placeholder
            on:input=move |event| on_input.run(event_target_value(&event))
            aria-controls=picker.map(|picker| picker.id)
            aria-activedescendant=move || picker?.current_id()
            on:keydown=on_keydown
            on:compositionstart=move |_| is_in_composition.set(true)
            on:compositionend=move |event| {
                on_input.run(event_target_value(&event));
                is_in_composition.set(false);
            }
        ></textarea>
    }
}
