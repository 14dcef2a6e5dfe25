//! Finds the changes that are the two halves of one rename.

use std::collections::{HashMap, HashSet};

use similar::TextDiff;

use crate::change::Change;
use crate::entry::{Entry, EntryKind};
use crate::objects::{Id, ObjectStore};

/// As in git, a file that keeps half of its lines is the same file.
const MIN_SIMILARITY: f32 = 0.5;
/// With more pairs of files than this, only a rename that changed nothing is found.
const MAX_PAIRS_COMPARED: usize = 400;
/// The rename of a larger file is found only if it changed nothing.
const MAX_COMPARED_BYTES: usize = 200 << 10;

/// A file that goes and the one that takes its contents, by their indexes in a list of changes.
#[derive(Clone, Copy)]
pub(crate) struct Rename {
    pub from: usize,
    pub to: usize,
}

/// Returns the renames among some changes: first those that changed nothing, and then the others.
pub(crate) fn find(changes: &[&Change], objects: &ObjectStore) -> Vec<Rename> {
    let mut renames = find_exact(changes);
    let paired = renames
        .iter()
        .flat_map(|rename| [rename.from, rename.to])
        .collect();
    renames.extend(find_similar(changes, &paired, objects));
    renames
}

fn find_exact(changes: &[&Change]) -> Vec<Rename> {
    // Taking back a move onto a file that was there modifies that file, so the first half of a
    // rename need not be a removal. Each list is in reverse, so that `pop` gives the first.
    let mut sources: HashMap<Id, Vec<usize>> = HashMap::new();
    for (index, change) in changes.iter().enumerate().rev() {
        if let Some(id) = change.before.and_then(contents_id) {
            sources.entry(id).or_default().push(index);
        }
    }

    let mut renames = Vec::new();
    for (to, change) in changes.iter().enumerate() {
        if change.before.is_none()
            && let Some(id) = change.after.and_then(contents_id)
            && let Some(from) = sources.get_mut(&id).and_then(Vec::pop)
        {
            renames.push(Rename { from, to });
        }
    }
    renames
}

/// Returns the id by which a file's contents are recognised. An empty file has none.
fn contents_id(entry: Entry) -> Option<Id> {
    let is_file = matches!(
        entry.kind(),
        EntryKind::File | EntryKind::Link | EntryKind::Uncovered
    );
    if !is_file || entry.id == Id::empty_blob(gix_hash::Kind::Sha1) {
        return None;
    }
    Some(entry.id)
}

/// Pairs removed and created text files that are alike, apart from those that are `paired` already.
fn find_similar(
    changes: &[&Change],
    paired: &HashSet<usize>,
    objects: &ObjectStore,
) -> Vec<Rename> {
    let mut removed = Vec::new();
    let mut created = Vec::new();
    for (index, change) in changes.iter().enumerate() {
        if paired.contains(&index) || !change.has_kind(EntryKind::File) {
            continue;
        }
        match (change.before, change.after) {
            (Some(entry), None) => removed.push((index, entry)),
            (None, Some(entry)) => created.push((index, entry)),
            _ => {}
        }
    }
    if removed.len() * created.len() > MAX_PAIRS_COMPARED {
        return Vec::new();
    }

    let mut renames = Vec::new();
    for (to, entry) in created {
        let Some(new_text) = comparable_text(entry, objects) else {
            continue;
        };
        let position = removed
            .iter()
            .position(|(_, old)| is_similar(*old, &new_text, objects));
        if let Some(position) = position {
            let (from, _) = removed.remove(position);
            renames.push(Rename { from, to });
        }
    }
    renames
}

fn is_similar(old: Entry, new_text: &str, objects: &ObjectStore) -> bool {
    let Some(old_text) = comparable_text(old, objects) else {
        return false;
    };
    TextDiff::from_lines(old_text.as_str(), new_text).ratio() >= MIN_SIMILARITY
}

/// Returns a file's text, unless it is empty, too large or not UTF-8.
fn comparable_text(entry: Entry, objects: &ObjectStore) -> Option<String> {
    let bytes = objects.get(entry.id).ok()?;
    if bytes.is_empty() || bytes.len() > MAX_COMPARED_BYTES {
        return None;
    }
    String::from_utf8(bytes).ok()
}
