//! Finds the changes that are two halves of one move.

use std::collections::HashMap;

use similar::TextDiff;

use crate::compare::Change;
use crate::entry::{Entry, Form};
use crate::objects::{Id, Objects};

/// As in git, a file that keeps half of its lines is the same file.
const SIMILARITY: f32 = 0.5;
/// Past these, only a move that changed nothing is found.
const PAIRS_COMPARED: usize = 400;
const COMPARED_BYTES: usize = 200 << 10;

/// A file that goes, and the one that takes its contents, by their indexes in a list of changes.
#[derive(Clone, Copy)]
pub(crate) struct Rename {
    pub from: usize,
    pub to: usize,
}

pub(crate) fn find(changes: &[Change], objects: &Objects) -> Vec<Rename> {
    let is_file = |entry: &Entry| matches!(entry.form(), Form::File | Form::Link | Form::Uncovered);
    let empty = Id::empty_blob(gix_hash::Kind::Sha1);
    let contents = |entry: Option<Entry>| {
        entry
            .filter(is_file)
            .map(|entry| entry.id)
            .filter(|id| *id != empty)
    };

    // Taking back a move onto a file that was there modifies that file, so the first half need not be a removal.
    let mut sources: HashMap<Id, Vec<usize>> = HashMap::new();
    for (index, change) in changes.iter().enumerate().rev() {
        if let Some(id) = contents(change.before) {
            sources.entry(id).or_default().push(index);
        }
    }
    let mut renames = Vec::new();
    let mut is_paired = vec![false; changes.len()];
    for (to, change) in changes
        .iter()
        .enumerate()
        .filter(|(_, change)| change.before.is_none())
    {
        if let Some(from) = contents(change.after).and_then(|id| sources.get_mut(&id)?.pop()) {
            renames.push(Rename { from, to });
            is_paired[from] = true;
            is_paired[to] = true;
        }
    }

    let unpaired = |is_half: fn(&Change) -> bool| -> Vec<usize> {
        (0..changes.len())
            .filter(|index| !is_paired[*index] && is_half(&changes[*index]))
            .collect()
    };
    let mut going = unpaired(|change| change.after.is_none() && change.has_form(Form::File));
    let coming = unpaired(|change| change.before.is_none() && change.has_form(Form::File));
    if going.len() * coming.len() > PAIRS_COMPARED {
        return renames;
    }
    let text = |entry: Option<Entry>| {
        let bytes = objects
            .get(entry?.id)
            .ok()
            .filter(|bytes| (1..=COMPARED_BYTES).contains(&bytes.len()))?;
        String::from_utf8(bytes).ok()
    };
    for to in coming {
        let Some(new) = text(changes[to].after) else {
            continue;
        };
        let is_alike = |from: &usize| {
            text(changes[*from].before)
                .is_some_and(|old| TextDiff::from_lines(&old, &new).ratio() >= SIMILARITY)
        };
        if let Some(place) = going.iter().position(is_alike) {
            renames.push(Rename {
                from: going.remove(place),
                to,
            });
        }
    }
    renames
}
