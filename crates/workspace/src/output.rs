//! Keeps a command's output in bounded memory.

use std::collections::VecDeque;

use crate::terminal::without_escapes;

const HEAD_BYTES: usize = 10_000;
const TAIL_BYTES: usize = 20_000;
/// While a command runs, at most this many of its last bytes are shown.
const LIVE_BYTES: usize = 4000;
/// While a command runs, at most this many of its last lines are shown.
const LIVE_LINES: usize = 10;

/// The start and the end of a command's output, and a count of what lay between them.
#[derive(Default)]
pub struct Output {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: usize,
}

impl Output {
    /// Adds what the command has just printed.
    pub fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len();

        let room_in_head = HEAD_BYTES - self.head.len();
        let (for_head, for_tail) = bytes.split_at(bytes.len().min(room_in_head));
        self.head.extend(for_head);
        self.tail.extend(for_tail);

        let excess = self.tail.len().saturating_sub(TAIL_BYTES);
        self.tail.drain(..excess);
    }

    /// Returns how many bytes the command has printed, whether they were kept or not.
    pub fn total(&self) -> usize {
        self.total
    }

    /// Returns the last few lines, with their escapes, to show while the command runs.
    pub fn last_lines(&self) -> String {
        let kept = self.head.iter().chain(&self.tail);
        let skipped = (self.head.len() + self.tail.len()).saturating_sub(LIVE_BYTES);
        let bytes: Vec<u8> = kept.skip(skipped).copied().collect();

        let text = String::from_utf8_lossy(bytes.trim_ascii_end());
        match text.rmatch_indices('\n').nth(LIVE_LINES - 1) {
            Some((line_end, _)) => text[line_end + 1..].to_owned(),
            None => text.into_owned(),
        }
    }

    /// Returns the output without its escapes, which are noise to a model.
    pub fn text(&self) -> String {
        without_escapes(self.raw())
    }

    /// Returns the output with its escapes, and with a note in place of what was not kept.
    pub fn raw(&self) -> String {
        let mut bytes = self.head.clone();
        let omitted = self.total - self.head.len() - self.tail.len();
        if omitted > 0 {
            bytes.extend(format!("\n[{omitted} bytes omitted]\n").bytes());
        }
        bytes.extend(&self.tail);
        String::from_utf8_lossy(&bytes).trim_end().to_owned()
    }
}
