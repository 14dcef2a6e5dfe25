//! The attachments of the message that is being written. Each is a draft, so it is kept and given back as text is.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD as BASE64;
use leptos::prelude::*;
use prost::Message;
use protocol::limits::check_attachments;
use protocol::{Attachment, Refusal};

use super::App;
use super::storage::Record;

impl App {
    /// The keys of their drafts, oldest first.
    pub fn attachment_keys(self, session_id: &str) -> Vec<String> {
        self.draft_keys(&format!("{session_id}/file/"))
    }

    pub fn attachment(self, key: &str) -> Attachment {
        Attachment::decode(
            &BASE64
                .decode(untrack(|| self.draft(key)))
                .unwrap_or_default()[..],
        )
        .unwrap_or_default()
    }

    pub fn attachments(self, session_id: &str) -> Vec<Attachment> {
        untrack(|| self.attachment_keys(session_id))
            .iter()
            .map(|key| self.attachment(key))
            .collect()
    }

    pub fn attach(self, session_id: &str, attachment: Attachment) -> Result<(), Refusal> {
        let mut all = self.attachments(session_id);
        let (key, text) = (
            format!(
                "{session_id}/file/{}-{}",
                js_sys::Date::now() as u64,
                all.len()
            ),
            encode(&attachment),
        );
        all.push(attachment);
        check_attachments(&all).map(|()| self.set_draft(&key, text))
    }

    pub(super) fn take_attachments(self, session_id: &str) -> Vec<Record> {
        untrack(|| self.attachment_keys(session_id))
            .iter()
            .map(|key| self.take_draft(key))
            .collect()
    }

    /// They are named for their message, so two tabs that give the same one back make one copy.
    pub(super) fn put_attachments(
        self,
        session_id: &str,
        message_id: &str,
        attachments: &[Attachment],
    ) -> Vec<Record> {
        let put = |(index, attachment): (usize, &Attachment)| {
            self.put_draft(
                &format!("{session_id}/file/0{message_id}-{index}"),
                encode(attachment),
            )
        };
        attachments.iter().enumerate().map(put).collect()
    }
}

fn encode(attachment: &Attachment) -> String {
    BASE64.encode(attachment.encode_to_vec())
}
