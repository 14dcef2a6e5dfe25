//! What a compaction summarises, what it keeps as it is, and what it asks the model.

use protocol::history_entry::Entry;
use protocol::{estimate_tokens, shorten};

use super::history::{History, Item, Said};
use super::{FRAMING, Window, abridge, head, tokens};

pub const SUMMARY_PROMPT: &str = include_str!("../../prompts/summary.md");

/// Providers limit the images of a request, and its bytes.
const IMAGES: usize = 80;
const IMAGE_BYTES: usize = 20 << 20;
/// Signs that a message is meant to last.
const LASTING: [&str; 24] = [
    "always",
    "never",
    "don't",
    "don’t",
    "do not",
    "must",
    "from now on",
    "only use",
    "use only",
    "avoid",
    "remember",
    "every time",
    "rule",
    "leave ",
    "不要",
    "不能",
    "不许",
    "禁止",
    "必须",
    "始终",
    "总是",
    "永远",
    "以后",
    "记住",
];

pub struct Cut {
    /// The first event that stays, or zero.
    pub kept_from: u64,
    pub kept_tokens: usize,
    /// What goes, written out for the model to summarise.
    pub transcript: String,
    /// The user's own words among that, which go on beside the summary.
    pub said: Vec<String>,
}

impl History {
    pub fn has_too_many_images(&self) -> bool {
        let images = self.items.iter().flat_map(|item| match &item.entry {
            Entry::Result(result) => &result.images[..],
            Entry::Image(image) => std::slice::from_ref(image),
            _ => &[],
        });
        let (count, bytes) = images.fold((0, 0), |(count, bytes), image| {
            (count + 1, bytes + image.base64.len())
        });
        count > IMAGES || bytes > IMAGE_BYTES
    }

    /// `room` is for the transcript, in tokens.
    pub fn cut(&self, window: Window, is_asked_for: bool, room: usize) -> Cut {
        let start = self.first_kept(
            window,
            if is_asked_for || self.compactions() > 0 {
                0
            } else {
                window.recent()
            },
        );
        let (gone, kept) = self.items.split_at(start);
        let kept_from = kept.first().map_or(0, |item| item.sequence);
        let earlier: Vec<&Said> = self
            .said
            .iter()
            .filter(|said| kept.iter().all(|item| item.sequence != said.sequence))
            .collect();
        Cut {
            kept_from,
            kept_tokens: kept.iter().map(|item| tokens(&item.fitted(window))).sum(),
            transcript: transcript(gone, room),
            said: worth_keeping(&earlier, window.summary()),
        }
    }

    /// A result never loses its call. What the model has not answered yet stays, if there can be room for it.
    fn first_kept(&self, window: Window, room: usize) -> usize {
        let newest_reply = self
            .items
            .iter()
            .rposition(|item| matches!(item.entry, Entry::Reply(_)));
        let after_reply = &self.items[newest_reply.map_or(0, |index| index + 1)..];
        let results = after_reply
            .iter()
            .filter(|item| matches!(item.entry, Entry::Result(_)))
            .count();
        if let Some(index) = newest_reply.filter(|_| results < self.keys.len()) {
            return index;
        }
        let fresh = newest_reply.map_or(0, |index| {
            if results > 0 && self.compactions() == 0 {
                index
            } else {
                index + 1
            }
        });
        let (mut start, mut size) = (self.items.len(), 0);
        // The first entry always goes, since it may be the last summary.
        for (index, item) in self.items.iter().enumerate().skip(1).rev() {
            size += tokens(&item.fitted(window));
            if size
                > if index >= fresh {
                    window.message() + 4 * FRAMING
                } else {
                    room
                }
            {
                break;
            } else if !matches!(item.entry, Entry::Result(_) | Entry::Image(_)) {
                start = index;
            }
        }
        start
    }
}

impl Cut {
    /// The summary is cut to its share, however much the model wrote.
    /// A model may spend its whole reply on reasoning. The start of the history, with the last summary, then stands in.
    pub fn fit_summary(&self, summary: &str, window: Window) -> String {
        match summary.trim() {
            "" => abridge(&self.transcript, window.summary(), |_| "[…]".to_owned())
                .unwrap_or(self.transcript.clone()),
            summary => head(summary, window.summary()).to_owned(),
        }
    }
}

/// Long entries are shortened until all fit. Failing that, the middle goes.
fn transcript(items: &[Item], room: usize) -> String {
    let line = |item: &Item| match &item.entry {
        Entry::Text(text) => format!("[User]\n{text}"),
        Entry::Result(result) => format!("[Result]\n{}", result.output),
        Entry::Image(_) => "[Image]".to_owned(),
        Entry::Reply(reply) => {
            let calls: String = reply
                .calls()
                .map(|call| format!("\n[Calls {}] {}", call.name, shorten(&call.arguments, 1000)))
                .collect();
            format!("[Agent]\n{}{calls}", reply.text())
        }
    };
    let (lines, gap): (Vec<String>, _) = (items.iter().map(line).collect(), |_: usize| {
        "[…]".to_owned()
    });
    let (sizes, mut each): (Vec<usize>, usize) = (
        lines.iter().map(|line| estimate_tokens(line) + 1).collect(),
        room,
    );
    // The first is the task, or the last summary.
    let share = |index: usize, each: usize| if index == 0 { room / 3 } else { each };
    while each > 50
        && sizes
            .iter()
            .enumerate()
            .map(|(index, size)| share(index, each).min(*size))
            .sum::<usize>()
            > room
    {
        each = each * 3 / 4;
    }
    let lines = lines
        .into_iter()
        .enumerate()
        .map(|(index, line)| abridge(&line, share(index, each), gap).unwrap_or(line));
    let whole = lines.collect::<Vec<String>>().join("\n\n");
    abridge(&whole, room, gap).unwrap_or(whole)
}

/// Whole messages only, in their order. Room goes to the first message, then to those that read like rules, then to
/// steers and decisions, then to the newest.
fn worth_keeping(said: &[&Said], mut room: usize) -> Vec<String> {
    let rank = |index: usize| {
        let text = said[index].text.to_lowercase();
        (
            LASTING.iter().any(|sign| text.contains(sign)),
            said[index].is_pointed,
            index,
        )
    };
    let mut order: Vec<usize> = (0..said.len())
        .filter(|index| said[*index].text.len() <= room * 4)
        .collect();
    order.sort_by_cached_key(|index| std::cmp::Reverse(rank(*index)));
    let mut kept: Vec<usize> = Vec::new();
    let first = order
        .iter()
        .copied()
        .find(|index| *index == 0 && said[0].text.len() <= room * 2);
    for index in first.into_iter().chain(order) {
        let is_known = kept
            .iter()
            .any(|known| said[*known].text == said[index].text);
        if let Some(left) = room
            .checked_sub(estimate_tokens(&said[index].text) + 6)
            .filter(|_| !is_known)
        {
            room = left;
            kept.push(index);
        }
    }
    kept.sort_unstable();
    kept.into_iter()
        .map(|index| said[index].text.clone())
        .collect()
}
