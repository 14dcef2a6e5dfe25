//! Text that is being written: a session's message box, the field on a card, and edits of queued rows.

use client::composer::restore;
use client::{Loading, Message};
use leptos::prelude::*;

use super::App;
use super::storage::Record;
use crate::reactive::{effect, memo};
use crate::text::tr;

/// A field other than the message box, whose draft's key is simply its session's id.
#[derive(Clone, Copy)]
pub enum Beside {
    Plan,
    QueuedRow,
    Ask,
    Review,
    /// A comment in the Changes panel.
    Line,
}

impl App {
    pub fn draft(self, key: &str) -> String {
        self.drafts
            .with(|drafts| drafts.get(key).cloned().unwrap_or_default())
    }

    pub fn set_draft(self, key: &str, text: String) {
        self.write(vec![self.put_draft(key, text)], move |is_saved| {
            if !is_saved && self.problem.get_untracked().is_none() {
                self.problem.set(Some(tr!(error_draft_storage).to_owned()));
            }
        });
    }

    pub fn discard_draft(self, key: &str) {
        self.write(vec![self.take_draft(key)], drop);
    }

    /// The key of the draft for a card or a row of the open session.
    pub fn key_beside(self, field: Beside, id: &str) -> String {
        format!(
            "{}/{}/{id}",
            self.session_id.get_untracked(),
            ["plan", "row", "ask", "review", "line"][field as usize]
        )
    }

    /// That key, and the draft's text.
    pub fn field_beside(self, field: Beside, id: &str) -> (StoredValue<String>, Signal<String>) {
        let key = StoredValue::new(self.key_beside(field, id));
        (key, memo(move || self.draft(&key.read_value())).into())
    }

    /// The cards or rows of the open session that have a draft.
    pub fn ids_with_drafts(self, field: Beside) -> Vec<String> {
        self.session_id.track();
        let prefix = self.key_beside(field, "");
        self.draft_keys(&prefix)
            .iter()
            .map(|key| key[prefix.len()..].to_owned())
            .collect()
    }

    pub(super) fn draft_keys(self, prefix: &str) -> Vec<String> {
        self.drafts
            .read()
            .keys()
            .filter(|key| key.starts_with(prefix))
            .cloned()
            .collect()
    }

    /// Of every field of a session.
    pub(super) fn take_drafts(self, session_id: &str) -> Vec<Record> {
        let beside = untrack(|| self.draft_keys(&format!("{session_id}/")));
        beside
            .iter()
            .map(String::as_str)
            .chain([session_id])
            .map(|key| self.take_draft(key))
            .collect()
    }

    /// Puts a message that was sent into a session's message box, to be changed and sent again.
    pub fn reuse(self, session_id: &str, message: &Message) {
        let mut writes = self.put_attachments(session_id, &message.id, &message.attachments);
        writes.push(self.put_draft(
            session_id,
            restore(&message.text, &untrack(|| self.draft(session_id))),
        ));
        self.write(writes, drop);
    }

    /// What was being written on a card goes to the message box once that card has been settled without it.
    pub(super) fn rescue_card_drafts(self) {
        let open_cards = self.watch(|screen| {
            let asks = screen.open_asks.iter().map(|card| card.ask.id().to_owned());
            let ids = asks.chain(screen.open_plan.as_ref().map(|card| card.id.to_string()));
            (screen.loading == Loading::Done).then(|| ids.collect::<Vec<String>>())
        });
        let rescue = move || {
            let Some(open_cards) = open_cards.get() else {
                return;
            };
            for field in [Beside::Plan, Beside::Ask] {
                for id in self
                    .ids_with_drafts(field)
                    .iter()
                    .filter(|id| !open_cards.contains(id))
                {
                    let key = self.key_beside(field, id);
                    let text = self.draft(&key);
                    let returned = (!text.is_empty()).then(|| {
                        self.give_back(
                            &self.session_id.get(),
                            &text,
                            tr!(settled_meanwhile).to_owned(),
                        )
                    });
                    self.write(
                        returned
                            .into_iter()
                            .chain([self.take_draft(&key)])
                            .collect(),
                        drop,
                    );
                }
            }
        };
        effect(move || {
            let has_drafts = [Beside::Plan, Beside::Ask].into_iter().any(|field| {
                open_cards.get().is_some_and(|open| {
                    self.ids_with_drafts(field)
                        .iter()
                        .any(|id| !open.contains(id))
                })
            });
            has_drafts.then(|| self.after_reading(Box::new(move || untrack(rescue))))
        });
    }

    /// Puts text into a session's message box, and says why.
    pub(super) fn give_back(self, session_id: &str, text: &str, cause: String) -> Record {
        self.problem.set(Some(if text.is_empty() {
            cause
        } else {
            format!("{cause} {}", tr!(text_returned))
        }));
        self.put_draft(
            session_id,
            restore(text, &untrack(|| self.draft(session_id))),
        )
    }

    pub(super) fn take_draft(self, key: &str) -> Record {
        self.drafts.write().remove(key);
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
