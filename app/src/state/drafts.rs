//! Text that is being written: a session's message box, the field on a card, or a queued row.
//!
//! Each draft has a key. That of the message box is simply its session's id. The `put_` and `take_`
//! methods change only memory and return a record, so that the caller can store several changes in
//! one transaction.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD as BASE64;
use client::composer::{as_typed, restore};
use client::{Loading, Message, Screen};
use leptos::prelude::*;
use protocol::Refusal;
use protocol::command::Action;

use super::App;
use super::storage::Record;
use crate::text::t;

/// A field with a draft, other than the message box.
#[derive(Clone, Copy)]
pub enum DraftField {
    Plan,
    QueuedRow,
    Ask,
    /// The ticks on the card of an amendment or a question.
    Ticks,
    Review,
    Landing,
    /// The comments on lines in the Changes panel.
    LineComments,
    /// The text of one such comment, as earlier releases stored it.
    LineComment,
    /// The files that are marked as seen.
    Seen,
}

impl DraftField {
    /// Returns the field's part of a stored key.
    fn name(self) -> &'static str {
        match self {
            Self::Plan => "plan",
            Self::QueuedRow => "row",
            Self::Ask => "ask",
            Self::Ticks => "ticks",
            Self::Review => "review",
            Self::Landing => "landing",
            Self::LineComments => "lines",
            Self::LineComment => "line",
            Self::Seen => "seen",
        }
    }
}

/// The draft of one field, for the component that shows it.
#[derive(Clone, Copy)]
pub struct Draft {
    app: App,
    key: StoredValue<String>,
    pub text: Memo<String>,
}

impl Draft {
    pub fn set(self, text: String) {
        self.app.set_draft(&self.key.get_value(), text);
    }

    pub fn discard(self) {
        self.app.discard_draft(&self.key.get_value());
    }

    /// Sends the command that holds this draft's text, and drops the draft in the same step.
    pub fn submit(self, action: Action) {
        self.app.submit_draft(&self.key.get_value(), action);
    }

    /// Submits, unless the text was refused. Then the draft stays, and the page says why.
    pub fn try_submit(self, action: Result<Action, Refusal>) {
        match action {
            Ok(action) => self.submit(action),
            Err(refusal) => self.app.show_refusal(&refusal),
        }
    }
}

impl App {
    /// Returns the text of a draft, which is empty if there is none.
    pub fn draft(self, key: &str) -> String {
        self.drafts.read().get(key).cloned().unwrap_or_default()
    }

    pub fn draft_untracked(self, key: &str) -> String {
        untrack(|| self.draft(key))
    }

    /// Changes a draft and stores it. The user is told if it cannot be stored.
    pub fn set_draft(self, key: &str, text: String) {
        let record = self.put_draft(key, text);
        self.store_then(vec![record], move |is_saved| {
            if !is_saved && self.error.read_untracked().is_none() {
                self.error.set(Some(t!("error-draft-storage")));
            }
        });
    }

    pub fn discard_draft(self, key: &str) {
        self.store(vec![self.take_draft(key)]);
    }

    /// Returns the key of the draft for a card or a row of the open session.
    pub fn draft_key(self, field: DraftField, id: &str) -> String {
        format!("{}/{}/{id}", self.session_id.get_untracked(), field.name())
    }

    /// Returns the draft for a card or a row of the open session.
    pub fn field_draft(self, field: DraftField, id: &str) -> Draft {
        let key = StoredValue::new(self.draft_key(field, id));
        Draft {
            app: self,
            key,
            text: Memo::new(move |_| self.draft(&key.read_value())),
        }
    }

    /// Returns the ids of the cards or rows of the open session that have a draft.
    pub fn ids_with_drafts(self, field: DraftField) -> Vec<String> {
        self.session_id.track();
        let prefix = self.draft_key(field, "");
        let keys = self.draft_keys(&prefix);
        keys.iter()
            .map(|key| key[prefix.len()..].to_owned())
            .collect()
    }

    /// Puts a message that was sent into a session's message box, to be changed and sent again.
    pub fn reuse_message(self, session_id: &str, message: &Message) {
        self.store(self.put_message(session_id, message));
    }

    pub(super) fn put_message(self, session_id: &str, message: &Message) -> Vec<Record> {
        let mut records = self.put_attachments(session_id, &message.id, &message.attachments);
        let text = as_typed(&message.text, message.plan_mode);
        records.push(self.put_before_draft(session_id, &text));
        records
    }

    pub(super) fn draft_keys(self, prefix: &str) -> Vec<String> {
        let drafts = self.drafts.read();
        let keys = drafts.keys().filter(|key| key.starts_with(prefix));
        keys.cloned().collect()
    }

    /// Drops the draft of every field of a session.
    pub(super) fn take_session_drafts(self, session_id: &str) -> Vec<Record> {
        let mut keys = untrack(|| self.draft_keys(&format!("{session_id}/")));
        keys.push(session_id.to_owned());
        keys.iter().map(|key| self.take_draft(key)).collect()
    }

    /// Moves what was being written on a card to the message box, if the card is settled without
    /// it.
    pub(super) fn watch_for_orphaned_drafts(self) {
        let open_cards = self.select(open_card_ids);
        let orphans = move || match open_cards.get() {
            Some(open_cards) => self.orphaned_draft_keys(&open_cards),
            None => Vec::new(),
        };

        Effect::new(move || {
            if orphans().is_empty() {
                return;
            }
            self.read_storage_then(move || {
                for (field, key) in untrack(orphans) {
                    match field {
                        DraftField::Ticks => self.discard_draft(&key),
                        _ => self.return_orphaned_draft(&key, &self.draft_untracked(&key)),
                    }
                }
            });
        });
    }

    fn orphaned_draft_keys(self, open_cards: &[String]) -> Vec<(DraftField, String)> {
        let mut keys = Vec::new();
        for field in [
            DraftField::Plan,
            DraftField::Ask,
            DraftField::Ticks,
            DraftField::LineComment,
        ] {
            for id in self.ids_with_drafts(field) {
                if !open_cards.contains(&id) {
                    keys.push((field, self.draft_key(field, &id)));
                }
            }
        }
        keys
    }

    /// Drops a draft whose card is gone, and puts its `text` into the open session's message box.
    pub(super) fn return_orphaned_draft(self, key: &str, text: &str) {
        let mut records = Vec::new();
        if !text.is_empty() {
            let session_id = self.session_id.get_untracked();
            records.push(self.return_to_composer(&session_id, text, t!("settled-meanwhile")));
        }
        records.push(self.take_draft(key));
        self.store(records);
    }

    /// Puts text back into a session's message box, and tells the user why.
    pub(super) fn return_to_composer(self, session_id: &str, text: &str, cause: String) -> Record {
        let error = if text.is_empty() {
            cause
        } else {
            format!("{cause} {}", self.where_text_is(session_id))
        };
        self.error.set(Some(error));
        self.put_before_draft(session_id, text)
    }

    /// Says which message box has a text that came back. The user may have gone to another session.
    fn where_text_is(self, session_id: &str) -> String {
        if *self.session_id.read_untracked() == session_id {
            return t!("text-returned");
        }
        let sessions = self.sessions.read_untracked();
        match sessions.iter().find(|other| other.session_id == session_id) {
            Some(session) => t!("text-returned-to", title = &session.title),
            None => t!("text-returned-elsewhere"),
        }
    }

    pub(super) fn put_before_draft(self, key: &str, text: &str) -> Record {
        let joined = restore(text, &self.draft_untracked(key));
        self.put_draft(key, joined)
    }

    pub(super) fn take_draft(self, key: &str) -> Record {
        let record = self.take_draft_unseen(key);
        self.drafts.notify();
        record
    }

    /// Drops a draft without telling the views. The caller must do that.
    pub(super) fn take_draft_unseen(self, key: &str) -> Record {
        self.drafts.write_untracked().remove(key);
        Record::Draft {
            key: key.to_owned(),
            text: String::new(),
        }
    }

    pub(super) fn put_draft(self, key: &str, text: String) -> Record {
        self.drafts.write().insert(key.to_owned(), text.clone());
        Record::Draft {
            key: key.to_owned(),
            text,
        }
    }
}

/// Returns the ids of the cards that wait for a decision, once the session is loaded.
fn open_card_ids(screen: &Screen) -> Option<Vec<String>> {
    if screen.loading != Loading::Done {
        return None;
    }
    let asks = screen.open_asks.iter().map(|card| card.ask.id().to_owned());
    let plan = screen.open_plan.iter().map(|card| card.id.to_string());
    Some(asks.chain(plan).collect())
}

/// Turns a protobuf message into text, so that it can be kept as a draft.
pub(super) fn encode(message: &impl prost::Message) -> String {
    BASE64.encode(message.encode_to_vec())
}

/// Reads what [`encode`] wrote. Anything else gives the default.
pub(super) fn decode<T: prost::Message + Default>(text: &str) -> T {
    let bytes = BASE64.decode(text).unwrap_or_default();
    T::decode(&bytes[..]).unwrap_or_default()
}
