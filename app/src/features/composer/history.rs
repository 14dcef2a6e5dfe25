//! Bringing earlier messages back into the message box with the arrow keys.

use client::Client;
use client::composer::earlier_message;
use leptos::prelude::*;

use super::{message_textarea, set_message};
use crate::state::App;

#[derive(Clone, Copy)]
pub struct History {
    app: App,
    draft: Memo<String>,
    /// The draft for which no suggestions are shown. A message that is brought back becomes it.
    dismissed_draft: RwSignal<String>,
    /// How many messages before the newest that draft is, if it was brought back.
    position: StoredValue<Option<usize>>,
    pending: StoredValue<Option<PendingRecall>>,
}

/// A message that is wanted, and waits for an older page of the transcript.
struct PendingRecall {
    position: usize,
    /// The wish lapses if the session or the draft is no longer this one.
    session_id: String,
    draft: String,
}

impl History {
    pub fn new(app: App, draft: Memo<String>, dismissed_draft: RwSignal<String>) -> Self {
        let history = Self {
            app,
            draft,
            dismissed_draft,
            position: StoredValue::new(None),
            pending: StoredValue::new(None),
        };
        let oldest_event = app.select(|screen| screen.older_than);
        Effect::watch(
            move || oldest_event.get(),
            move |_, _, _| history.resume_pending(),
            false,
        );
        history
    }

    /// Goes one message back, and says whether the key was used for that.
    pub fn older(self) -> bool {
        match self.current_position() {
            Some(position) => is_caret_at_end() && self.recall(position + 1),
            None => self.draft.read().is_empty() && self.recall(0),
        }
    }

    /// Goes one message forward, or after the newest to an empty box, and says whether it did.
    pub fn newer(self) -> bool {
        match self.current_position() {
            Some(_) if !is_caret_at_end() => false,
            Some(0) => {
                self.show(None, String::new());
                true
            }
            Some(position) => self.recall(position - 1),
            None => false,
        }
    }

    /// Makes the text in the box count as the user's own again.
    pub fn reset(self) {
        self.position.set_value(None);
    }

    /// Returns the position of the message in the box, unless the user has changed it since.
    fn current_position(self) -> Option<usize> {
        let draft = self.draft.get();
        if draft.is_empty() || draft != *self.dismissed_draft.read() {
            return None;
        }
        self.position.get_value()
    }

    /// Shows an earlier message, or loads the page that may have it. It returns false if there is
    /// none.
    fn recall(self, position: usize) -> bool {
        let text = earlier_message(&self.app.screen.read(), position).map(str::to_owned);
        if let Some(text) = text {
            self.show(Some(position), text);
            return true;
        }

        if self.app.screen.read().older_than.is_none() {
            return false;
        }
        self.pending.set_value(Some(PendingRecall {
            position,
            session_id: self.app.session_id.get(),
            draft: self.draft.get(),
        }));
        self.app.update_client(Client::load_older);
        true
    }

    fn resume_pending(self) {
        let Some(pending) = self.pending.write_value().take() else {
            return;
        };
        if pending.session_id == self.app.session_id.get() && pending.draft == self.draft.get() {
            self.recall(pending.position);
        }
    }

    fn show(self, position: Option<usize>, text: String) {
        self.position.set_value(position);
        self.dismissed_draft.set(text.clone());
        set_message(self.app, text);
    }
}

/// Says whether the caret is after the last letter. Anywhere else, the arrows move the caret.
fn is_caret_at_end() -> bool {
    message_textarea()
        .is_some_and(|textarea| textarea.selection_start() == Ok(Some(textarea.text_length())))
}
