//! Follows the newest row until the user scrolls up, and then holds their place.

use std::sync::Arc;

use gloo_events::EventListener;
use icondata_lu::LuArrowDown;
use leptos::html::Div;
use leptos::prelude::*;
use web_sys::Element;

use crate::js::element;
use crate::reactive::{Memo, effect};
use crate::shell::use_page;
use crate::text::label;
use crate::widgets::{icon_button, on_resize, when};

/// This close to the end counts as the end.
const SLACK: i32 = 24;
/// From this far away, a button leads back to it.
const FAR: i32 = 200;
const GESTURE_MS: f64 = 500.0;

#[component]
pub fn Scroller(first_row: Memo<Option<Arc<str>>>, children: Children) -> impl IntoView {
    let (viewport, content, is_following) = (
        NodeRef::<Div>::new(),
        NodeRef::<Div>::new(),
        use_page().is_following,
    );
    let (last_top, last_height, last_first_row) = (
        StoredValue::new(0),
        StoredValue::new(0),
        StoredValue::new(None),
    );
    let (last_frame, moved_at) = (StoredValue::new(0), StoredValue::new(f64::MIN));
    let opened = StoredValue::new_local(None::<Element>);
    let (last_hit, is_far) = (StoredValue::new_local(None), RwSignal::new(false));
    let measure = move |viewport: &Element| {
        let below = viewport.scroll_height() - viewport.client_height() - viewport.scroll_top();
        is_far.maybe_update(|is_far| std::mem::replace(is_far, below > FAR) != *is_far);
        below
    };
    is_following.set(true);
    let keep_place = move || {
        let Some(viewport) = viewport.try_get_untracked().flatten() else {
            return;
        };
        let height = viewport.scroll_height();
        let was_prepended = std::mem::replace(
            &mut *last_first_row.write_value(),
            first_row.get_untracked(),
        ) != first_row.get_untracked();
        // A search's hit is scrolled to once, when it first shows.
        if let Some(hit) = element("#hit").filter(|hit| last_hit.get_value().as_ref() != Some(hit))
        {
            hit.scroll_into_view();
            last_hit.set_value(Some(hit));
            is_following.set(false);
        } else if is_following.get_untracked() {
            viewport.set_scroll_top(height);
        } else if was_prepended {
            viewport.set_scroll_top(last_top.get_value() + height - last_height.get_value());
        } else if let Some(row) = opened.get_value() {
            let (row, frame) = (
                row.get_bounding_client_rect(),
                viewport.get_bounding_client_rect(),
            );
            let hidden = (row.bottom() - frame.bottom())
                .min(row.top() - frame.top())
                .max(0.0);
            viewport.set_scroll_top(viewport.scroll_top() + hidden.ceil() as i32);
        }
        last_top.set_value(viewport.scroll_top());
        last_height.set_value(height);
        last_frame.set_value(viewport.client_height());
        measure(&viewport);
    };
    effect(move || is_following.get().then(keep_place));
    on_resize(viewport, keep_place);
    on_resize(content, keep_place);
    let on_scroll = move |event: web_sys::Event| {
        let Some(viewport) = viewport.try_get_untracked().flatten() else {
            return;
        };
        let top = viewport.scroll_top();
        // Rows that arrive move the end away without the user doing anything, so only going up stops the following. But
        // a card that folds pulls the page up too, so after a change of size it takes a wheel or a finger.
        let is_resized = (viewport.scroll_height(), viewport.client_height())
            != (last_height.get_value(), last_frame.get_value());
        let is_meant = !is_resized || event.time_stamp() - moved_at.get_value() < GESTURE_MS;
        if measure(&viewport) <= SLACK {
            is_following.maybe_update(|is_following| !std::mem::replace(is_following, true));
        } else if top < last_top.get_value() && is_meant {
            is_following.set(false);
        }
        if top != last_top.get_value() {
            opened.set_value(None);
        }
        last_top.set_value(top);
    };
    // These listeners are passive, so that scrolling never waits for them.
    let note = move |event: &web_sys::Event| moved_at.set_value(event.time_stamp());
    StoredValue::new_local(
        ["wheel", "touchmove"].map(|name| EventListener::new(&document(), name, note)),
    );
    // A row that the user has opened comes into sight, as far as it can without its first line leaving.
    let on_click = move |event: leptos::ev::MouseEvent| {
        if let Ok(Some(summary)) =
            event_target::<Element>(&event).closest("details:not([open]) > summary")
        {
            opened.set_value(summary.parent_element());
            is_following.set(false);
        }
    };
    html! {
        <div class="scroller" tabindex="0" class:following=is_following node_ref=viewport on:scroll=on_scroll on:click=on_click>
            <div node_ref=content>{children()}</div>
        </div>
        <div class="latest">{when(move || is_far.get(), move || icon_button(LuArrowDown, label!(jump_to_latest), move || is_following.set(true)))}</div>
    }
}
