//! Draws a streaming reply in as few frames as its text allows, since each costs a layout.

use gloo_timers::callback::Timeout;
use leptos::prelude::*;
use protocol::Inspected;
use protocol::inspected::Answer;

use super::{App, set_if_changed};

/// If no more text comes, the colours of finished code wait no longer than this.
const COLOURS_WAIT_MS: u32 = 200;

/// What waits for the next frame of a streaming reply.
#[derive(Default)]
pub(super) struct NextFrame {
    is_requested: bool,
    decorations: Vec<Inspected>,
}

impl App {
    /// Has the text drawn in the next frame, if more of it has come.
    pub(super) fn request_text_frame(self) {
        let is_drawn = match self.client.read_value().partial() {
            Some(partial) => *self.partial.read_untracked() == partial.text,
            None => true,
        };
        if is_drawn || self.next_frame.read_value().is_requested {
            return;
        }

        self.next_frame.write_value().is_requested = true;
        request_animation_frame(move || {
            self.next_frame.write_value().is_requested = false;
            self.refresh_partial();
            self.release_decorations();
        });
    }

    pub(super) fn refresh_partial(self) {
        if let Some(partial) = self.client.read_value().partial() {
            set_if_changed(self.partial, partial.text.clone());
        }
    }

    /// Takes the answer to a query. While a reply streams, colours are drawn with its next text.
    pub(super) fn take_answer(self, inspected: Inspected) {
        let is_streaming = self.client.read_value().partial().is_some();
        if !is_streaming || !matches!(inspected.answer, Some(Answer::Decorated(_))) {
            self.finish_inspection(inspected);
            return;
        }

        let mut next_frame = self.next_frame.write_value();
        if next_frame.decorations.is_empty() {
            let id = inspected.id;
            Timeout::new(COLOURS_WAIT_MS, move || self.release_if_waiting(id)).forget();
        }
        next_frame.decorations.push(inspected);
    }

    fn release_if_waiting(self, id: u32) {
        let oldest = self
            .next_frame
            .read_value()
            .decorations
            .first()
            .map(|it| it.id);
        if oldest == Some(id) {
            self.release_decorations();
        }
    }

    fn release_decorations(self) {
        let decorations = std::mem::take(&mut self.next_frame.write_value().decorations);
        for inspected in decorations {
            self.finish_inspection(inspected);
        }
    }
}
