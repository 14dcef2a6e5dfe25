//! A command's output in bounded memory: its start, its end, and a count of what lay between.

use std::collections::VecDeque;

const HEAD_BYTES: usize = 10_000;
const TAIL_BYTES: usize = 20_000;
/// What is shown of a command that is running.
const LIVE_BYTES: usize = 4000;
const LIVE_LINES: usize = 10;

#[derive(Default)]
pub struct Output {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: usize,
}

impl Output {
    pub fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len();
        let (head, rest) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(rest);
        self.tail
            .drain(..self.tail.len().saturating_sub(TAIL_BYTES));
    }

    pub fn total(&self) -> usize {
        self.total
    }

    /// With their escapes.
    pub fn last_lines(&self) -> String {
        let kept = self.head.len() + self.tail.len();
        let bytes: Vec<u8> = self
            .head
            .iter()
            .chain(&self.tail)
            .skip(kept.saturating_sub(LIVE_BYTES))
            .copied()
            .collect();
        let text = String::from_utf8_lossy(bytes.trim_ascii_end());
        text[text
            .rmatch_indices('\n')
            .nth(LIVE_LINES - 1)
            .map_or(0, |(index, _)| index + 1)..]
            .to_owned()
    }

    /// For the model, to which escapes are noise.
    pub fn text(&self) -> String {
        let raw = self.raw();
        if raw.contains('\x1b') {
            crate::terminal::styled(&raw).text
        } else {
            raw
        }
    }

    pub fn raw(&self) -> String {
        let mut bytes = self.head.clone();
        match self.total - self.head.len() - self.tail.len() {
            0 => {}
            omitted => bytes.extend(format!("\n[{omitted} bytes omitted]\n").bytes()),
        }
        bytes.extend(&self.tail);
        String::from_utf8_lossy(&bytes).trim_end().to_owned()
    }
}
