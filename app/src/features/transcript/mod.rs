//! The open session's transcript. `rows.rs` chooses the component for each kind of row.

mod activity;
mod message;
mod notes;
mod reply;
mod rows;
mod scroll;
mod tool;
mod tool_line;
mod tool_output;

use client::Client;
use leptos::html::Div;
use leptos::prelude::*;

use self::activity::ActivityNote;
pub use self::message::DeliveryIcon;
use self::notes::ContinueButton;
use self::rows::{RowList, keyed_rows};
use self::scroll::Scroller;
use crate::state::{use_app, use_page};
use crate::text::t;
use crate::ui::{Button, track_out_of_sight};

#[component]
pub fn Transcript() -> impl IntoView {
    let app = use_app();
    let page = use_page();
    let rows = keyed_rows(app.select(|screen| screen.rows.clone()));
    let first_key = Memo::new(move |_| rows.read().first().map(|row| row.key.clone()));
    let oldest_event = app.select(|screen| screen.older_than);
    Effect::new(move || app.set_following(page.is_following.get()));

    // Each page gets a new button, in case that page leaves it in sight.
    let load_older = move || oldest_event.get().map(|_| view! { <LoadOlder /> });

    view! {
        <Scroller first_key>
            <section class="column transcript" aria-label=move || t!("transcript")>
                {load_older}
                <RowList rows />
                <ContinueButton />
                <ActivityNote />
            </section>
        </Scroller>
    }
}

/// The button that loads the page before the first row. Coming into sight presses it.
#[component]
fn LoadOlder() -> impl IntoView {
    let app = use_app();
    let node = NodeRef::<Div>::new();
    let is_out_of_sight = RwSignal::new(true);
    track_out_of_sight(node, is_out_of_sight);

    let load = move || app.update_client(Client::load_older);
    let should_load = Memo::new(move |_| !is_out_of_sight.get() && app.is_online());
    Effect::new(move || {
        if should_load.get() {
            untrack(load);
        }
    });

    view! {
        <div class="older" node_ref=node>
            <Button class="plain" label=move || t!("load-older") on_click=load />
        </div>
    }
}
