//! Finds the lines of a diff that differ only in how they end, and so would look the same.

use std::collections::{HashMap, HashSet};

use protocol::LineEnd;

use crate::lines::Lines;

/// The ends that one side of a block has for the texts of some lines of its other side.
#[derive(Default)]
pub(crate) struct OtherEnds<'a>(HashMap<&'a str, HashSet<LineEnd>>);

impl<'a> OtherEnds<'a> {
    /// Looks among `others` for the lines that are `shown`.
    pub fn find(shown: &[&'a str], others: impl Iterator<Item = &'a str>) -> Self {
        if shown.is_empty() {
            return Self::default();
        }
        let mut ends = HashMap::new();
        for line in shown {
            ends.insert(split_end(line).0, HashSet::new());
        }
        for (text, end) in others.map(split_end) {
            if let Some(found) = ends.get_mut(text) {
                found.insert(end);
            }
        }
        Self(ends)
    }

    /// Returns a line's end, if the other side has its text with another.
    pub fn changed_end_of(&self, line: &str) -> LineEnd {
        let (text, end) = split_end(line);
        match self.0.get(text) {
            Some(others) if others.iter().any(|other| *other != end) => end,
            _ => LineEnd::default(),
        }
    }
}

/// Says whether two texts would be the same if all their lines ended alike.
pub(crate) fn are_alike_but_for_line_ends(old: &Lines, new: &Lines) -> bool {
    let old_texts = old.within(old.range()).map(|line| split_end(line).0);
    old_texts.eq(new.within(new.range()).map(|line| split_end(line).0))
}

fn split_end(line: &str) -> (&str, LineEnd) {
    let ends = [
        ("\r\n", LineEnd::Crlf),
        ("\n", LineEnd::Lf),
        ("\r", LineEnd::Cr),
    ];
    ends.into_iter()
        .find_map(|(characters, end)| Some((line.strip_suffix(characters)?, end)))
        .unwrap_or((line, LineEnd::Missing))
}
