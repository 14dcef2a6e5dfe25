//! Follows the newest row until the user scrolls up, and then holds their place.
//!
//! If the newest row is a plan or a report that does not fit, following stops at its top, until the
//! user scrolls or acts in it.

use std::sync::Arc;

use icondata_lu::LuArrowDown;
use leptos::ev::MouseEvent;
use leptos::html::Div;
use leptos::prelude::*;
use web_sys::{Element, Event, HtmlElement};

use crate::browser;
use crate::state::use_page;
use crate::text::t;
use crate::ui::{IconButton, on_resize};

/// This many pixels from the end count as the end.
const NEAR_END: i32 = 24;

/// From this many pixels away, a button leads back to the end.
const FAR_FROM_END: i32 = 200;

/// Scrolling this soon after a turn of the wheel or a move of a finger is the user's own.
const GESTURE_MS: f64 = 500.0;

/// This finds a card that is read from its top, if no more than notes come after it. A plan that was
/// set aside stays last, but there the news is the reply before it.
const LAST_CARD: &str = ".transcript > .reply:has(+ .set-aside), \
    .transcript > .opens-at-top:not(:has(~ :is(.message, .reply, .card, .fold)))";
/// The room that is left above such a card, in pixels.
const ABOVE_CARD: f64 = 12.0;
/// That room and the pill of an ask take this many pixels.
const ABOVE_QUESTION: f64 = 72.0;

/// What was true when the scroller last looked.
#[derive(Default)]
struct LastSeen {
    scroll_top: i32,
    content_height: i32,
    viewport_height: i32,
    first_key: Option<Arc<str>>,
    /// The marker of a search's hit that has been scrolled to.
    hit: Option<HtmlElement>,
    /// A fold that the user has opened, and has not scrolled since.
    opened_fold: Option<Element>,
    /// When the user last turned the wheel or moved a finger.
    gesture_at: Option<f64>,
    /// The element that [`LAST_CARD`] found.
    card: Option<HtmlElement>,
    /// Whether that card's top is still kept in sight.
    is_card_held: bool,
}

#[derive(Clone, Copy)]
struct ScrollState {
    viewport: NodeRef<Div>,
    first_key: Memo<Option<Arc<str>>>,
    is_following: RwSignal<bool>,
    is_far_from_end: RwSignal<bool>,
    last: StoredValue<LastSeen, LocalStorage>,
}

#[component]
pub fn Scroller(
    /// The key of the first row. It changes when older rows are put in front.
    first_key: Memo<Option<Arc<str>>>,
    children: Children,
) -> impl IntoView {
    let viewport = NodeRef::<Div>::new();
    let content = NodeRef::<Div>::new();
    let is_following = use_page().is_following;
    let state = ScrollState {
        viewport,
        first_key,
        is_following,
        is_far_from_end: RwSignal::new(false),
        last: StoredValue::new_local(LastSeen::default()),
    };

    is_following.set(true);
    Effect::new(move |earlier: Option<()>| {
        // Whoever turns following on wants the very end.
        if earlier.is_some() {
            state.last.write_value().is_card_held = false;
        }
        if is_following.get() {
            state.keep_place();
        }
    });
    on_resize(viewport, move || state.keep_place());
    on_resize(content, move || state.keep_place());
    for gesture in ["wheel", "touchmove"] {
        browser::on_document(gesture, move |event| {
            state.last.write_value().gesture_at = Some(event.time_stamp());
        });
    }

    view! {
        <div
            class="scroller"
            tabindex="0"
            class:following=is_following
            node_ref=viewport
            on:scroll=move |event| state.on_scroll(&event)
            on:click=move |event| state.on_click(&event)
            on:focusin=move |_| state.release_card()
        >
            <div node_ref=content>{children()}</div>
        </div>
        <div class="latest">
            <Show when=move || state.is_far_from_end.get()>
                <IconButton
                    icon=LuArrowDown
                    label=move || t!("jump-to-latest")
                    on_click=move || is_following.set(true)
                />
            </Show>
        </div>
    }
}

impl ScrollState {
    /// Scrolls to where the user should be, after the content or the viewport has changed.
    fn keep_place(self) {
        let Some(viewport) = self.viewport.try_get_untracked().flatten() else {
            return;
        };
        let mut last = self.last.write_value();
        let content_height = viewport.scroll_height();
        let first_key = self.first_key.get_untracked();
        let card = browser::find(LAST_CARD);
        if card != last.card {
            last.is_card_held = card.is_some();
            last.card = card;
        }

        if let Some(hit) = browser::find("#hit")
            && last.hit.as_ref() != Some(&hit)
        {
            // A search's hit is scrolled to once, when it first shows.
            hit.scroll_into_view();
            last.hit = Some(hit);
            self.is_following.set(false);
        } else if viewport.client_height() < last.viewport_height
            && let Some(field) = browser::find(".scroller textarea:focus")
        {
            // A phone's keyboard has opened for this field.
            browser::scroll_into_view(&field, r#"{"block": "nearest"}"#);
            self.is_following.set(false);
        } else if self.is_following.get_untracked() {
            match &last.card {
                Some(card) if last.is_card_held => scroll_to_top_of(&viewport, card),
                _ => viewport.set_scroll_top(content_height),
            }
        } else if first_key != last.first_key {
            viewport.set_scroll_top(last.scroll_top + content_height - last.content_height);
        } else if let Some(fold) = &last.opened_fold {
            bring_into_sight(&viewport, fold);
        }

        last.first_key = first_key;
        last.scroll_top = viewport.scroll_top();
        last.content_height = content_height;
        last.viewport_height = viewport.client_height();
        self.update_far_from_end(&viewport, last.card.as_ref());
    }

    fn on_scroll(self, event: &Event) {
        let Some(viewport) = self.viewport.try_get_untracked().flatten() else {
            return;
        };
        let mut last = self.last.write_value();
        let scroll_top = viewport.scroll_top();
        self.update_far_from_end(&viewport, last.card.as_ref());

        // Rows that arrive move the end away without the user doing anything, so only going up
        // stops the following. But a card that folds pulls the page up too, so after a change of
        // size it takes a wheel or a finger.
        let is_resized = viewport.scroll_height() != last.content_height
            || viewport.client_height() != last.viewport_height;
        let is_gesture = last
            .gesture_at
            .is_some_and(|at| event.time_stamp() - at < GESTURE_MS);
        let is_users_own = scroll_top != last.scroll_top && (is_gesture || !is_resized);
        let is_user_going_up = is_users_own && scroll_top < last.scroll_top;
        let leaves_card = is_users_own && std::mem::take(&mut last.is_card_held);

        if distance_from_end(&viewport) <= NEAR_END {
            if !self.is_following.get_untracked() {
                self.is_following.set(true);
            }
        } else if is_user_going_up || leaves_card {
            self.is_following.set(false);
        }

        if scroll_top != last.scroll_top {
            last.opened_fold = None;
        }
        last.scroll_top = scroll_top;
    }

    /// Notes a fold that the user opens, so that it comes into sight as it grows.
    fn on_click(self, event: &MouseEvent) {
        self.release_card();
        if let Ok(Some(summary)) =
            event_target::<Element>(event).closest("details:not([open]) > summary")
        {
            self.last.write_value().opened_fold = summary.parent_element();
            self.is_following.set(false);
        }
    }

    /// Leaves the page where it is from now on, since the user has begun to work with the card.
    fn release_card(self) {
        let was_held = std::mem::take(&mut self.last.write_value().is_card_held);
        if was_held
            && let Some(viewport) = self.viewport.get_untracked()
            && distance_from_end(&viewport) > NEAR_END
        {
            self.is_following.set(false);
        }
    }

    fn update_far_from_end(self, viewport: &Element, last_card: Option<&HtmlElement>) {
        // Whoever reads the last card is at the latest already, and the button would cover it.
        let is_at_card = last_card.is_some_and(|card| {
            card.get_bounding_client_rect().top() < viewport.get_bounding_client_rect().bottom()
        });
        let is_far = distance_from_end(viewport) > FAR_FROM_END && !is_at_card;
        if is_far != self.is_far_from_end.get_untracked() {
            self.is_far_from_end.set(is_far);
        }
    }
}

fn distance_from_end(viewport: &Element) -> i32 {
    viewport.scroll_height() - viewport.client_height() - viewport.scroll_top()
}

/// Puts a card's top at the top of the viewport, or as near to that as the page's end allows.
fn scroll_to_top_of(viewport: &Element, card: &Element) {
    let distance =
        card.get_bounding_client_rect().top() - viewport.get_bounding_client_rect().top();
    viewport.set_scroll_top(viewport.scroll_top() + (distance - ABOVE_CARD).round() as i32);

    // If an ask nearly fits, its last button matters more than the pill above its question.
    if let Ok(Some(button)) = card.query_selector(".ask .actions > button:last-of-type") {
        let hidden_below = button.get_bounding_client_rect().bottom()
            - viewport.get_bounding_client_rect().bottom();
        if (0.0..=ABOVE_QUESTION).contains(&hidden_below) {
            viewport.set_scroll_top(viewport.scroll_top() + hidden_below.ceil() as i32);
        }
    }
}

/// Scrolls down to the end of a row, but only as far as its first line stays in sight.
fn bring_into_sight(viewport: &Element, row: &Element) {
    let row_box = row.get_bounding_client_rect();
    let viewport_box = viewport.get_bounding_client_rect();
    let hidden_below = row_box.bottom() - viewport_box.bottom();
    let room_above = row_box.top() - viewport_box.top();
    let distance = hidden_below.min(room_above).max(0.0);
    viewport.set_scroll_top(viewport.scroll_top() + distance.ceil() as i32);
}
