//! Buttons, and options that are turned on and off.

use icondata_lu::LuCheck;
use leptos::prelude::*;

use super::{Icon, IconData, track_layer};

/// A button with a text, and perhaps an icon before it.
#[component]
pub fn Button(
    #[prop(optional)] class: &'static str,
    #[prop(optional)] icon: Option<IconData>,
    #[prop(into)] label: Signal<String>,
    #[prop(into)] on_click: Callback<()>,
) -> impl IntoView {
    view! {
        <button type="button" class=class on:click=move |_| on_click.run(())>
            {icon.map(|icon| view! { <Icon icon /> })}
            {label}
        </button>
    }
}

/// A square button that shows only an icon. Its label is its name and its tooltip.
#[component]
pub fn IconButton(
    #[prop(default = "square")] class: &'static str,
    icon: IconData,
    #[prop(into)] label: Signal<String>,
    #[prop(into)] on_click: Callback<()>,
) -> impl IntoView {
    view! {
        <button
            type="button"
            class=class
            aria-label=label
            title=label
            on:click=move |_| on_click.run(())
        >
            <Icon icon />
        </button>
    }
}

/// An icon button that asks first: one click shows `confirm_label`, and another one confirms.
/// The second half of a double click does not, since the page drops it.
#[component]
pub fn ConfirmButton(
    icon: IconData,
    #[prop(into)] label: Signal<String>,
    #[prop(into)] confirm_label: Signal<String>,
    #[prop(into)] on_confirm: Callback<()>,
) -> impl IntoView {
    let is_asking = RwSignal::new(false);
    track_layer(move || is_asking.get(), move || is_asking.set(false));
    let on_click = move |_| {
        // Once it has acted, the button may stand for the next item, and must ask again.
        let is_confirmed = is_asking.get();
        is_asking.set(!is_confirmed);
        if is_confirmed {
            on_confirm.run(());
        }
    };

    view! {
        <button
            type="button"
            class=move || if is_asking.get() { "plain bad" } else { "square" }
            aria-label=move || if is_asking.get() { confirm_label.get() } else { label.get() }
            title=label
            on:click=on_click
            on:blur=move |_| is_asking.set(false)
        >
            <span class="row">
                <Show when=move || is_asking.get() fallback=move || view! { <Icon icon /> }>
                    {confirm_label}
                </Show>
            </span>
        </button>
    }
}

/// Whether an option is the only one of its list that can be on.
#[derive(Clone, Copy, PartialEq)]
pub enum OptionRole {
    Radio,
    Checkbox,
}

/// One option of a list, with a line that explains it.
#[component]
pub fn OptionButton(
    role: OptionRole,
    #[prop(into)] title: Signal<String>,
    #[prop(optional, into)] detail: Signal<String>,
    #[prop(into)] checked: Signal<bool>,
    #[prop(into)] on_click: Callback<()>,
) -> impl IntoView {
    let role = match role {
        OptionRole::Radio => "radio",
        OptionRole::Checkbox => "checkbox",
    };

    view! {
        <button
            type="button"
            class="option"
            role=role
            aria-checked=move || checked.get().to_string()
            on:click=move |_| on_click.run(())
        >
            <span class="tick"><Icon icon=LuCheck /></span>
            <span class="wrap"><b>{title}</b> " " <small>{detail}</small></span>
        </button>
    }
}

/// A checkbox that flips a signal.
#[component]
pub fn Switch(
    #[prop(into)] title: Signal<String>,
    #[prop(into)] detail: Signal<String>,
    checked: RwSignal<bool>,
) -> impl IntoView {
    let toggle = move || checked.set(!checked.get());
    view! { <OptionButton role=OptionRole::Checkbox title detail checked on_click=toggle /> }
}
