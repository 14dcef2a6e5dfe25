//! Puts work off, but never past the user's next input.

use futures::StreamExt;
use futures::channel::mpsc::unbounded;
use futures::future::select;
use gloo_events::{EventListener, EventListenerOptions};
use gloo_timers::future::TimeoutFuture;
use leptos::prelude::window;
use leptos::task::spawn_local;

/// Whatever the user does next begins with one of these events.
const INPUTS: [&str; 4] = ["keydown", "beforeinput", "compositionstart", "pointerdown"];

/// Runs `action` after this many milliseconds. If the user does something sooner, it runs before
/// the page sees that.
pub fn before_next_input(at_most_ms: u32, action: impl FnOnce() + 'static) {
    let (sender, mut inputs) = unbounded();
    let listeners = INPUTS.map(|name| {
        let sender = sender.clone();
        let options = EventListenerOptions::run_in_capture_phase();
        EventListener::new_with_options(&window(), name, options, move |_| {
            let _ = sender.unbounded_send(());
        })
    });

    spawn_local(async move {
        select(inputs.next(), TimeoutFuture::new(at_most_ms)).await;
        drop(listeners);
        action();
    });
}
