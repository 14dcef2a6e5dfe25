//! The choices for a session that does not exist yet. They are stored beside its first message,
//! and last as long as that does.

use std::collections::BTreeMap;

use client::new_session::choices;
use leptos::prelude::*;
use protocol::{CreateSession, HostInfo};

use super::App;
use super::drafts::{decode, encode};
use super::storage::Record;

/// A new session's id is empty, so these are the keys of its message box and of a field of its own.
const MESSAGE_KEY: &str = "";
const CHOICES_KEY: &str = "/choices/";

/// Follows the stored choices, as they apply to what the host offers.
pub(super) fn follow_choices(
    drafts: RwSignal<BTreeMap<String, String>>,
    host: RwSignal<Option<HostInfo>>,
) -> Memo<CreateSession> {
    Memo::new(move |_| {
        let stored = drafts.read().get(CHOICES_KEY).map(|text| decode(text));
        choices(stored.unwrap_or_default(), host.read().as_ref())
    })
}

impl App {
    /// Changes the choices for a new session, and stores them.
    pub fn update_new_session(self, change: impl FnOnce(&mut CreateSession)) {
        let mut choices = self.new_session.get_untracked();
        change(&mut choices);
        let encoded = encode(&choices);
        if encoded != self.draft_untracked(CHOICES_KEY) {
            self.set_draft(CHOICES_KEY, encoded);
        }
    }

    pub fn choose_workspace(self, path: String) {
        self.update_new_session(|choices| choices.workspace = path);
    }

    /// Has the next session start in a folder, unless its first message is being written already.
    pub fn suggest_workspace(self, path: String) {
        if self.draft_untracked(MESSAGE_KEY).is_empty() {
            self.choose_workspace(path);
        }
    }

    /// Stores the choices as they are shown. The host's first folder changes as others are opened,
    /// and must not change under a message that is being written for it.
    pub fn pin_new_session(self) {
        self.update_new_session(|_| {});
    }

    /// Drops the choices once their session has started, unless the next message is being written.
    pub(super) fn take_used_choices(self, used: &CreateSession) -> Option<Record> {
        let is_writing = !self.draft_untracked(MESSAGE_KEY).is_empty();
        if is_writing || self.new_session.get_untracked() != *used {
            return None;
        }
        Some(self.take_draft(CHOICES_KEY))
    }
}
