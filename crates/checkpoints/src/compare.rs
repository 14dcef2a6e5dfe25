//! Finds what differs between the files of two checkpoints. A path that either of them did not look
//! at never differs.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::path::Path;

use crate::Checkpoints;
use crate::change::{Change, Importance};
use crate::entry::{Entry, EntryKind};
use crate::lookup::{Lookup, Snapshot};
use crate::pins::Pin;

impl Checkpoints {
    /// Returns the changes to files and folders, in the order of their paths.
    pub(crate) fn file_changes(&self, before: &str, after: &str) -> io::Result<Vec<Change>> {
        let mut comparison = Comparison {
            checkpoints: self,
            before: self.snapshot(before)?,
            after: self.snapshot(after)?,
            changes: Vec::new(),
        };
        let roots = Sides {
            before: Some(comparison.before.root),
            after: Some(comparison.after.root),
        };
        if roots.before == roots.after {
            return Ok(Vec::new());
        }

        let is_in_cache = false;
        comparison.compare_children(Path::new(""), roots, is_in_cache)?;
        for pin in self.pins.all() {
            comparison.compare_pinned(&pin)?;
            comparison.raise_importance(&pin);
        }

        let mut changes = comparison.changes;
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }
}

/// Two checkpoints, and the changes between them that have been found so far.
struct Comparison<'a> {
    checkpoints: &'a Checkpoints,
    before: Snapshot<'a>,
    after: Snapshot<'a>,
    changes: Vec<Change>,
}

impl Comparison<'_> {
    /// Compares what is in the folder at `path`, which either checkpoint may lack.
    fn compare_children(
        &mut self,
        path: &Path,
        folders: Sides,
        is_in_cache: bool,
    ) -> io::Result<()> {
        let listing_before = self.before.list(folders.before)?;
        let listing_after = self.after.list(folders.after)?;
        let names: BTreeSet<&OsString> = listing_before
            .entries
            .keys()
            .chain(listing_after.entries.keys())
            .collect();

        for name in names {
            let listed_before = listing_before.entries.get(name);
            let listed_after = listing_after.entries.get(name);
            if listed_before == listed_after {
                continue;
            }

            let path = path.join(name);
            let is_folder = listed_before.is_some_and(|entry| entry.is_folder())
                || listed_after.is_some_and(|entry| entry.is_folder());
            let before = self.before.look_up_in(&listing_before, &path, is_folder);
            let after = self.after.look_up_in(&listing_after, &path, is_folder);
            if before != Lookup::Unknown && after != Lookup::Unknown {
                self.compare_path(&path, Sides::of(before, after), is_in_cache)?;
            }
        }
        Ok(())
    }

    /// Compares what is at one path, and then what is under it.
    fn compare_path(&mut self, path: &Path, sides: Sides, is_in_cache: bool) -> io::Result<()> {
        if self.cannot_be_compared(sides) {
            return Ok(());
        }
        // What was in a folder that could not be read is not known to be gone.
        if sides.has_kind(EntryKind::Uncovered) && sides.has_kind(EntryKind::Folder) {
            self.add(path, sides, is_in_cache);
            return Ok(());
        }

        let files = sides.without_folders();
        if files.differ() {
            self.add(path, files, is_in_cache);
        }
        if !sides.has_kind(EntryKind::Folder) {
            return Ok(());
        }

        let folders = sides.only_folders();
        let is_in_cache = is_in_cache || folders.entries().all(Entry::is_cache);
        let has_folder_changed = match (folders.before, folders.after) {
            (Some(before), Some(after)) => !before.has_permissions_of(after),
            _ => true,
        };
        if has_folder_changed {
            self.add(path, folders, is_in_cache);
        }
        self.compare_children(path, folders, is_in_cache)
    }

    /// The first format knew a large file only by its stamp, which cannot be compared with the hash
    /// that a later checkpoint has.
    fn cannot_be_compared(&self, sides: Sides) -> bool {
        let (Some(before), Some(after)) = (sides.before, sides.after) else {
            return false;
        };
        if self.before.is_of_first_format() == self.after.is_of_first_format() {
            return false;
        }
        let in_first_format = if self.before.is_of_first_format() {
            before
        } else {
            after
        };
        in_first_format.kind() == EntryKind::Uncovered
    }

    /// Compares a pinned file that only one of the checkpoints looked at. For the other one, the
    /// version that was seen first stands in.
    fn compare_pinned(&mut self, pin: &Pin) -> io::Result<()> {
        let mut before = self.before.look_up(&pin.path)?;
        let mut after = self.after.look_up(&pin.path)?;
        let unknown = match (before, after) {
            (Lookup::Unknown, Lookup::Unknown) => return Ok(()),
            (Lookup::Unknown, _) => &mut before,
            (_, Lookup::Unknown) => &mut after,
            _ => return Ok(()),
        };
        match self.checkpoints.look_up(&pin.checkpoint, &pin.path) {
            Ok(Lookup::Unknown) | Err(_) => return Ok(()),
            Ok(first_seen) => *unknown = first_seen,
        }

        let files = Sides::of(before, after).without_folders();
        if files.differ() {
            let is_in_cache = false;
            self.add(&pin.path, files, is_in_cache);
        }
        Ok(())
    }

    /// What the model has written itself is no build's output, so it is never disposable.
    fn raise_importance(&mut self, pin: &Pin) {
        for change in &mut self.changes {
            if change.path == pin.path {
                change.importance = change.importance.max(Importance::Ignored);
            }
        }
    }

    fn add(&mut self, path: &Path, sides: Sides, is_in_cache: bool) {
        let change = Change::new(path, sides.before, sides.after, is_in_cache);
        self.changes.push(change);
    }
}

/// What is at one path in each of the two checkpoints.
#[derive(Clone, Copy)]
struct Sides {
    before: Option<Entry>,
    after: Option<Entry>,
}

impl Sides {
    fn of(before: Lookup, after: Lookup) -> Self {
        Self {
            before: before.entry(),
            after: after.entry(),
        }
    }

    fn entries(self) -> impl Iterator<Item = Entry> {
        self.before.into_iter().chain(self.after)
    }

    fn has_kind(self, kind: EntryKind) -> bool {
        self.entries().any(|entry| entry.kind() == kind)
    }

    fn only_folders(self) -> Self {
        Self {
            before: self.before.filter(|entry| entry.is_folder()),
            after: self.after.filter(|entry| entry.is_folder()),
        }
    }

    fn without_folders(self) -> Self {
        Self {
            before: self.before.filter(|entry| !entry.is_folder()),
            after: self.after.filter(|entry| !entry.is_folder()),
        }
    }

    /// Says whether the sides differ in their contents or their permissions. Flags do not count.
    fn differ(self) -> bool {
        match (self.before, self.after) {
            (Some(before), Some(after)) => {
                !before.has_contents_of(after) || !before.has_permissions_of(after)
            }
            (None, None) => false,
            _ => true,
        }
    }
}
