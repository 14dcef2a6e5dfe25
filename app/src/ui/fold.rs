//! One line that opens to show more.

use icondata_lu::LuChevronRight;
use leptos::prelude::*;
use web_sys::{Event, HtmlDetailsElement};

use super::Icon;

/// A `<details>` whose children exist only while it is open.
#[component]
pub fn Fold(
    /// The line that always shows. It is drawn again when a signal that it reads changes.
    #[prop(into)]
    summary: ViewFn,
    /// Whether it starts open.
    #[prop(optional)]
    open: bool,
    children: ChildrenFn,
) -> impl IntoView {
    let is_open = RwSignal::new(open);
    let on_toggle = move |event: Event| {
        is_open.set(event_target::<HtmlDetailsElement>(&event).open());
    };

    view! {
        <details class="fold" open=open on:toggle=on_toggle>
            <summary>
                <Icon icon=LuChevronRight />
                {move || summary.run()}
            </summary>
            <Show when=move || is_open.get()>{children()}</Show>
        </details>
    }
}
