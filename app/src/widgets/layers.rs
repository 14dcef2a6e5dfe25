//! Things that open: folds, menus and dialogs.

use gloo_events::EventListener;
use icondata_core::Icon;
use icondata_lu::{LuChevronRight, LuX};
use leptos::ev::KeyboardEvent;
use leptos::html::{Button, Details, Dialog as DialogElement, Div};
use leptos::prelude::*;
use wasm_bindgen::JsCast;

use super::{icon, icon_button, when};
use crate::reactive::effect;
use crate::text::{Label, label};

/// One line that opens. Its contents are not built until then.
#[component]
pub fn Fold(summary: AnyView, #[prop(optional)] open: bool, children: ChildrenFn) -> impl IntoView {
    let (node, is_open) = (NodeRef::<Details>::new(), RwSignal::new(open));
    html! {
        <details class="fold" open=open node_ref=node on:toggle=move |_| is_open.set(node.get_untracked().is_some_and(|node| node.open()))>
            <summary>{icon(LuChevronRight)} {summary}</summary>
            {when(move || is_open.get(), move || children())}
        </details>
    }
}

/// A button that shows more buttons.
#[component]
pub fn Menu(picture: Icon, label: Label, children: ChildrenFn) -> impl IntoView {
    let (root, trigger, is_open) = (
        NodeRef::<Div>::new(),
        NodeRef::<Button>::new(),
        RwSignal::new(false),
    );
    let close_if_outside = move |event: &web_sys::Event| {
        let target = event
            .target()
            .and_then(|target| target.dyn_into::<web_sys::Node>().ok());
        if root
            .try_get_untracked()
            .flatten()
            .is_some_and(|root| !root.contains(target.as_ref()))
        {
            is_open.set(false);
        }
    };
    let close = move || {
        is_open.try_set(false);
        let _ = trigger
            .try_get_untracked()
            .flatten()
            .map(|trigger| trigger.focus());
    };
    let on_key = move |event: KeyboardEvent| {
        if event.key() == "Escape" && is_open.get_untracked() {
            event.stop_propagation();
            close();
        }
    };
    let items = move || {
        StoredValue::new_local(
            ["pointerdown", "focusin"]
                .map(|name| EventListener::new(&document(), name, close_if_outside)),
        );
        html! { <div class="menu-items" on:click=move |_| close()>{children()}</div> }.into_any()
    };
    html! {
        <div class="menu" node_ref=root on:keydown=on_key>
            <button
                type="button"
                class="square"
                node_ref=trigger
                aria-label=label
                title=label
                aria-expanded=move || is_open.get().to_string()
                on:click=move |_| is_open.update(|is_open| *is_open = !*is_open)
            >
                {icon(picture)}
            </button>
            {when(move || is_open.get(), items)}
        </div>
    }
}

#[component]
pub fn Dialog(title: Label, is_open: RwSignal<bool>, children: ChildrenFn) -> impl IntoView {
    let dialog = move || {
        let node = NodeRef::<DialogElement>::new();
        effect(move || node.get().map(|dialog| dialog.show_modal().is_ok()));
        html! {
            <dialog node_ref=node aria-label=title on:close=move |_: web_sys::Event| is_open.set(false)>
                <div class="row">
                    <h2 class="grow">{title}</h2>
                    {icon_button(LuX, label!(close), close_dialog)}
                </div>
                {children()}
            </dialog>
        }
        .into_any()
    };
    when(move || is_open.get(), dialog)
}

/// Closing it by its own method gives the focus back to where it was.
pub fn close_dialog() {
    crate::js::element("dialog[open]")
        .into_iter()
        .for_each(|dialog| {
            dialog
                .unchecked_into::<web_sys::HtmlDialogElement>()
                .close()
        });
}
