//! Leaves out the parts of a history that a model refuses, so that none of them can make every
//! later request fail.
//!
//! Providers do not say which part they mean, so the request is sent again without each suspect in
//! turn. The reply that then comes records what was left out. Later requests read that from the
//! history, and so agree with it after a restart or a rewind.

use std::borrow::Cow;

use i18n::{Message, message};
use protocol::block::Content;
use protocol::history_entry::Entry;
use protocol::{HistoryEntry, Image, Reply};
use sha2::{Digest, Sha256};

use crate::Model;
use crate::failure::{Failure, Suspect};

/// What the model reads in place of an image.
const IMAGE_NOTICE: &str = "[An image was left out here, because this model did not accept it.]";

/// What a request leaves out of its history.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Omissions {
    /// The digests of images.
    images: Vec<String>,
    /// The replies before this index of the history go without their provider's own items.
    native_items_before: usize,
}

impl Omissions {
    /// Returns what the model's earlier replies say that it refuses.
    pub fn recorded(history: &[HistoryEntry], model: &Model) -> Self {
        let mut omissions = Self::default();
        for (index, entry) in history.iter().enumerate() {
            if let Some(Entry::Reply(reply)) = &entry.entry
                && let Some(origin) = &reply.origin
                && model.could_have_written(origin)
            {
                omissions.images.extend_from_slice(&reply.refused_images);
                if reply.refused_native_items {
                    omissions.native_items_before = index;
                }
            }
        }
        omissions
    }

    /// Returns these omissions, and every image of `entries` as well.
    pub fn and_images_of(&self, entries: &[HistoryEntry]) -> Self {
        let mut more = self.clone();
        for digest in entries.iter().flat_map(images_of).map(digest) {
            if !more.images.contains(&digest) {
                more.images.push(digest);
            }
        }
        more
    }

    /// Returns what else to leave out after a failure, the likeliest first.
    pub fn to_try(&self, history: &[HistoryEntry], failure: &Failure) -> Vec<Self> {
        let candidates = match failure.suspect {
            None | Some(Suspect::ReasoningSummary) => Vec::new(),
            Some(Suspect::NativeItems) => vec![Self {
                native_items_before: history.len(),
                ..self.clone()
            }],
            Some(Suspect::Images) => {
                // The images before the last reply have been accepted once, if by another model.
                let is_reply = |entry: &HistoryEntry| matches!(entry.entry, Some(Entry::Reply(_)));
                let (old, new) = history.split_at(history.iter().rposition(is_reply).unwrap_or(0));
                Vec::from([new, old, history].map(|entries| self.and_images_of(entries)))
            }
        };

        let mut distinct = Vec::new();
        for candidate in candidates {
            if candidate != *self && !distinct.contains(&candidate) {
                distinct.push(candidate);
            }
        }
        distinct
    }

    /// Returns the history as it is to be sent. Only the entries that change are copied.
    pub fn apply<'a>(&self, history: &'a [HistoryEntry]) -> Vec<Cow<'a, Entry>> {
        let is_refused =
            |image: &Image| !self.images.is_empty() && self.images.contains(&digest(image));

        let mut entries = Vec::new();
        for (index, entry) in history.iter().enumerate() {
            let Some(entry) = &entry.entry else {
                continue;
            };
            entries.push(match entry {
                Entry::Image(image) if is_refused(image) => {
                    Cow::Owned(Entry::Text(IMAGE_NOTICE.to_owned()))
                }
                Entry::Result(result) if result.images.iter().any(is_refused) => {
                    let mut result = result.clone();
                    for _ in result.images.extract_if(.., |image| is_refused(image)) {
                        result.output.push('\n');
                        result.output.push_str(IMAGE_NOTICE);
                    }
                    Cow::Owned(Entry::Result(result))
                }
                Entry::Reply(reply) if index < self.native_items_before => {
                    let mut reply = reply.clone();
                    remove_native_items(&mut reply);
                    Cow::Owned(Entry::Reply(reply))
                }
                _ => Cow::Borrowed(entry),
            });
        }
        entries
    }

    /// Records in the reply what was left out for it besides `earlier`. Returns what to tell the
    /// user of that.
    pub fn record(&self, earlier: &Self, reply: &mut Reply, model: &str) -> Option<Message> {
        reply.refused_native_items = self.native_items_before > earlier.native_items_before;
        reply.refused_images = self.images.clone();
        reply
            .refused_images
            .retain(|digest| !earlier.images.contains(digest));

        let count = reply.refused_images.len();
        if count > 0 {
            Some(message!(
                "models-images-left-out",
                model = model,
                count = count
            ))
        } else if reply.refused_native_items {
            Some(message!("models-reasoning-left-out", model = model))
        } else {
            None
        }
    }
}

fn images_of(entry: &HistoryEntry) -> &[Image] {
    match &entry.entry {
        Some(Entry::Image(image)) => std::slice::from_ref(image),
        Some(Entry::Result(result)) => &result.images,
        _ => &[],
    }
}

fn digest(image: &Image) -> String {
    let hash = Sha256::digest(&image.base64);
    hash.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Keeps only a reply's words and calls, with no signature and no encrypted reasoning.
fn remove_native_items(reply: &mut Reply) {
    reply
        .blocks
        .retain(|block| matches!(block.content, Some(Content::Text(_) | Content::Call(_))));
    for block in &mut reply.blocks {
        block.native.clear();
    }
}
