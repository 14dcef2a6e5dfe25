//! Follows the newest row until the user scrolls up, and then holds their place.

use std::sync::Arc;

use leptos::html::Div;
use leptos::prelude::*;
use web_sys::Element;

use crate::shell::use_page;
use crate::widgets::on_resize;

/// This close to the end counts as the end.
const SLACK: i32 = 24;

#[component]
pub fn Scroller(first_row: Memo<Option<Arc<str>>>, children: Children) -> impl IntoView {
    let (viewport, content, is_following) = (NodeRef::<Div>::new(), NodeRef::<Div>::new(), use_page().is_following);
    let (last_top, last_height, last_first_row) = (StoredValue::new(0), StoredValue::new(0), StoredValue::new(None));
    let opened = StoredValue::new_local(None::<Element>);
    is_following.set(true);
    let keep_place = move || {
        let Some(viewport) = viewport.try_get_untracked().flatten() else { return };
        let height = viewport.scroll_height();
        let was_prepended = std::mem::replace(&mut *last_first_row.write_value(), first_row.get_untracked())
            != first_row.get_untracked();
        if is_following.get_untracked() {
            viewport.set_scroll_top(height);
        } else if was_prepended {
            viewport.set_scroll_top(last_top.get_value() + height - last_height.get_value());
        } else if let Some(row) = opened.get_value() {
            let (row, frame) = (row.get_bounding_client_rect(), viewport.get_bounding_client_rect());
            let hidden = (row.bottom() - frame.bottom()).min(row.top() - frame.top()).max(0.0);
            viewport.set_scroll_top(viewport.scroll_top() + hidden.ceil() as i32);
        }
        last_top.set_value(viewport.scroll_top());
        last_height.set_value(height);
    };
    on_resize(viewport, keep_place);
    on_resize(content, keep_place);
    let on_scroll = move |_: web_sys::Event| {
        let Some(viewport) = viewport.try_get_untracked().flatten() else { return };
        let top = viewport.scroll_top();
        // Rows that arrive move the end away without the user doing anything, so only going up stops the following.
        if viewport.scroll_height() - viewport.client_height() - top <= SLACK {
            is_following.set(true);
        } else if top < last_top.get_value() {
            is_following.set(false);
        }
        if top != last_top.get_value() {
            opened.set_value(None);
        }
        last_top.set_value(top);
    };
    // A row that the user has opened comes into sight, as far as it can without its first line leaving.
    let on_click = move |event: leptos::ev::MouseEvent| {
        if let Ok(Some(summary)) = event_target::<Element>(&event).closest("details:not([open]) > summary") {
            opened.set_value(summary.parent_element());
            is_following.set(false);
        }
    };
    html! {
        <div class="scroller" class:following=is_following node_ref=viewport on:scroll=on_scroll on:click=on_click>
            <div node_ref=content>{children()}</div>
        </div>
    }
}
