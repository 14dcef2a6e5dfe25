//! What a compaction summarises, what it keeps as it is, and what it asks the model.

use std::cmp::Reverse;

use protocol::history_entry::Entry;
use protocol::{Image, estimate_tokens, shorten};

use super::history::{History, Item, UserMessage};
use super::window::{FRAMING, Window, abridge, entry_tokens, start_that_fits};

/// The system prompt of the request for a summary.
pub const SUMMARY_PROMPT: &str = include_str!("../../prompts/summary.md");

/// Providers limit how many images a request has, and its bytes.
const IMAGES: usize = 80;
const IMAGE_BYTES: usize = 20 << 20;

/// An entry of the transcript is not shortened below this many tokens.
const SHORTEST_ENTRY: usize = 50;
const CALL_ARGUMENT_CHARS: usize = 1000;
/// The tokens for the tags around one of the user's messages.
const MESSAGE_TAG_TOKENS: usize = 6;

/// These are signs that a message is meant to last.
#[rustfmt::skip]
const LASTING: [&str; 24] = [
    "always", "never", "don't", "don’t", "do not", "must", "from now on", "only use", "use only",
    "avoid", "remember", "every time", "rule", "leave ",
    "不要", "不能", "不许", "禁止", "必须", "始终", "总是", "永远", "以后", "记住",
];

/// How a compaction splits the history into an older part that goes and a newer one that stays.
pub struct Split {
    /// The sequence number of the first event that stays, or zero if none does.
    pub kept_from: u64,
    pub kept_tokens: usize,
    /// The part that goes, written out for the model to summarise.
    pub transcript: String,
    /// The user's own words in that part which go on beside the summary.
    pub user_messages: Vec<String>,
}

impl History {
    /// Says whether a provider would refuse the history for its images alone.
    pub fn has_too_many_images(&self) -> bool {
        let images: Vec<&Image> = self.items.iter().flat_map(images_of).collect();
        let bytes: usize = images.iter().map(|image| image.base64.len()).sum();
        images.len() > IMAGES || bytes > IMAGE_BYTES
    }

    /// Splits the history for a compaction. `room` is for the transcript, in tokens.
    pub fn split(&self, window: Window, is_asked_for: bool, room: usize) -> Split {
        // If the user asked for it, or one compaction was not enough, as much as possible goes.
        let keeps_recent = !is_asked_for && self.compactions() == 0;
        let room_for_recent = if keeps_recent { window.recent() } else { 0 };
        let (gone, kept) = self
            .items
            .split_at(self.first_kept(window, room_for_recent));

        let earlier_messages: Vec<&UserMessage> = self
            .user_messages
            .iter()
            .filter(|message| kept.iter().all(|item| item.sequence != message.sequence))
            .collect();
        Split {
            kept_from: kept.first().map_or(0, |item| item.sequence),
            kept_tokens: kept
                .iter()
                .map(|item| entry_tokens(&item.fitted(window)))
                .sum(),
            transcript: transcript(gone, room),
            user_messages: worth_keeping(&earlier_messages, window.summary()),
        }
    }

    /// Returns the index of the first item that stays.
    ///
    /// A result never loses its call. What the model has not answered yet stays, if there can be
    /// room for it.
    fn first_kept(&self, window: Window, room_for_recent: usize) -> usize {
        let mut first_unanswered = 0;
        let newest_reply = self
            .items
            .iter()
            .rposition(|item| matches!(item.entry, Entry::Reply(_)));
        if let Some(index) = newest_reply {
            let later = self.items[index + 1..].iter();
            let results = later
                .filter(|item| matches!(item.entry, Entry::Result(_)))
                .count();
            if results < self.call_keys.len() {
                // A result is still to come.
                return index;
            }
            let stays_with_results = results > 0 && self.compactions() == 0;
            first_unanswered = if stays_with_results { index } else { index + 1 };
        }

        let mut start = self.items.len();
        let mut size = 0;
        // The first entry always goes, since it may be the last summary.
        for (index, item) in self.items.iter().enumerate().skip(1).rev() {
            let room = if index >= first_unanswered {
                window.message() + 4 * FRAMING
            } else {
                room_for_recent
            };
            size += entry_tokens(&item.fitted(window));
            if size > room {
                break;
            }
            if !matches!(item.entry, Entry::Result(_) | Entry::Image(_)) {
                start = index;
            }
        }
        start
    }
}

impl Split {
    /// Cuts the summary to its share, however much the model wrote.
    ///
    /// A model may spend its whole reply on reasoning. The start of the history, which has the last
    /// summary, then stands in.
    pub fn fit_summary(&self, summary: &str, window: Window) -> String {
        match summary.trim() {
            "" => abridge(&self.transcript, window.summary(), gap),
            summary => start_that_fits(summary, window.summary()).to_owned(),
        }
    }
}

fn images_of(item: &Item) -> &[Image] {
    match &item.entry {
        Entry::Result(result) => &result.images,
        Entry::Image(image) => std::slice::from_ref(image),
        Entry::Text(_) | Entry::Reply(_) => &[],
    }
}

fn gap(_offset: usize) -> String {
    "[…]".to_owned()
}

/// Long entries are shortened until all fit in `room`. Failing that, the middle goes.
fn transcript(items: &[Item], room: usize) -> String {
    let texts: Vec<String> = items.iter().map(write_out).collect();
    let sizes: Vec<usize> = texts.iter().map(|text| estimate_tokens(text) + 1).collect();
    // The first entry is the task or the last summary, so it has a share of its own.
    let share = |index: usize, each: usize| if index == 0 { room / 3 } else { each };
    let total = |each: usize| -> usize {
        let sizes = sizes.iter().enumerate();
        sizes
            .map(|(index, size)| share(index, each).min(*size))
            .sum()
    };

    let mut each = room;
    while each > SHORTEST_ENTRY && total(each) > room {
        each = each * 3 / 4;
    }
    let shortened: Vec<String> = texts
        .iter()
        .enumerate()
        .map(|(index, text)| abridge(text, share(index, each), gap))
        .collect();
    abridge(&shortened.join("\n\n"), room, gap)
}

fn write_out(item: &Item) -> String {
    match &item.entry {
        Entry::Text(text) => format!("[User]\n{text}"),
        Entry::Result(result) => format!("[Result]\n{}", result.output),
        Entry::Image(_) => "[Image]".to_owned(),
        Entry::Reply(reply) => {
            let mut text = format!("[Agent]\n{}", reply.text());
            for call in reply.calls() {
                let arguments = shorten(&call.arguments, CALL_ARGUMENT_CHARS);
                text += &format!("\n[Calls {}] {arguments}", call.name);
            }
            text
        }
    }
}

/// Returns whole messages only, in their order. Room goes to the first message, then to those that
/// read like rules, then to steers and decisions, and then to the newest.
fn worth_keeping(messages: &[&UserMessage], mut room: usize) -> Vec<String> {
    let mut candidates: Vec<usize> = (0..messages.len()).collect();
    candidates.retain(|index| messages[*index].text.len() <= room * 4);
    candidates.sort_by_cached_key(|index| {
        let message = messages[*index];
        Reverse((
            reads_like_a_rule(&message.text),
            message.is_correction,
            *index,
        ))
    });
    // The first message is the task. It goes first unless it would take over half of the room.
    if messages
        .first()
        .is_some_and(|first| first.text.len() <= room * 2)
    {
        candidates.insert(0, 0);
    }

    let mut kept: Vec<usize> = Vec::new();
    for index in candidates {
        let text = &messages[index].text;
        let size = estimate_tokens(text) + MESSAGE_TAG_TOKENS;
        let is_repeat = kept.iter().any(|known| messages[*known].text == *text);
        if size <= room && !is_repeat {
            room -= size;
            kept.push(index);
        }
    }
    kept.sort_unstable();
    kept.into_iter()
        .map(|index| messages[index].text.clone())
        .collect()
}

fn reads_like_a_rule(text: &str) -> bool {
    let text = text.to_lowercase();
    LASTING.iter().any(|sign| text.contains(sign))
}
