//! The attachments of the message that is being written.
//!
//! Each one is a draft, so it is stored and given back just as text is.

use leptos::prelude::*;
use protocol::limits::check_attachments;
use protocol::{Attachment, Refusal};

use super::App;
use super::drafts::{decode, encode};
use super::storage::Record;

impl App {
    /// Returns the draft keys of a session's attachments, oldest first.
    pub fn attachment_keys(self, session_id: &str) -> Vec<String> {
        self.draft_keys(&format!("{session_id}/file/"))
    }

    /// Returns the attachment that is stored under a draft key. It is not tracked.
    pub fn attachment(self, key: &str) -> Attachment {
        decode(&self.draft_untracked(key))
    }

    /// Returns the attachments of a session's message box. They are not tracked.
    pub fn attachments(self, session_id: &str) -> Vec<Attachment> {
        let keys = untrack(|| self.attachment_keys(session_id));
        keys.iter().map(|key| self.attachment(key)).collect()
    }

    /// Adds an attachment to a session's message box, unless the message would pass a limit.
    pub fn attach(self, session_id: &str, attachment: Attachment) -> Result<(), Refusal> {
        let mut all = self.attachments(session_id);
        let now = js_sys::Date::now() as u64;
        let key = format!("{session_id}/file/{now}-{}", all.len());
        let encoded = encode(&attachment);

        all.push(attachment);
        check_attachments(&all)?;
        self.set_draft(&key, encoded);
        Ok(())
    }

    /// Empties a message box of its attachments, and returns the records to store.
    pub(super) fn take_attachments(self, session_id: &str) -> Vec<Record> {
        let keys = untrack(|| self.attachment_keys(session_id));
        keys.iter().map(|key| self.take_draft(key)).collect()
    }

    /// Puts a message's attachments back into a message box, and returns the records to store.
    ///
    /// They are named for their message, so two tabs that give the same one back make one copy.
    pub(super) fn put_attachments(
        self,
        session_id: &str,
        message_id: &str,
        attachments: &[Attachment],
    ) -> Vec<Record> {
        let mut records = Vec::new();
        for (index, attachment) in attachments.iter().enumerate() {
            let key = format!("{session_id}/file/0{message_id}-{index}");
            records.push(self.put_draft(&key, encode(attachment)));
        }
        records
    }
}
