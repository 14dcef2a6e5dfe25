//! What differs between the files of two checkpoints. A path that either of them did not look at never differs.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use crate::entry::{DISPOSABLE, Entry, Form, IGNORED};
use crate::lookup::{Known, Snapshot};
use crate::repository::Reference;
use crate::{Checkpoints, kinds};

/// A folder that takes the place of a file, or the reverse, is two of these.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub path: PathBuf,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
    pub weight: Weight,
    /// It is a cache folder or is in one, which was nothing else at either end.
    pub is_in_cache: bool,
    pub(crate) reference: Option<Box<Reference>>,
}

/// How much a change matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// It is to what a build or a tool writes as it goes.
    Disposable,
    /// It is to something that git ignores but that nobody may be able to remake, or to git's own records.
    Ignored,
    Work,
}

impl Change {
    fn new(path: &Path, before: Option<Entry>, after: Option<Entry>, is_in_cache: bool) -> Self {
        let weigh = |entry: &Entry| {
            let is_output = entry.form() == Form::Folder
                && kinds::is_output_folder(path.file_name().unwrap_or_default());
            match entry.has(IGNORED) {
                true if entry.has(DISPOSABLE) || is_output => Weight::Disposable,
                true => Weight::Ignored,
                false => Weight::Work,
            }
        };
        let weight = before
            .iter()
            .chain(&after)
            .map(weigh)
            .max()
            .unwrap_or(Weight::Work);
        Self {
            path: path.to_owned(),
            before,
            after,
            weight,
            is_in_cache,
            reference: None,
        }
    }

    /// Whether it is more than a folder's mode, or its coming or going. A folder whose contents are left out stands for them.
    pub fn is_of_file(&self) -> bool {
        match (self.before, self.after) {
            (Some(folder), None) | (None, Some(folder)) if folder.is_partial() => true,
            _ => self
                .before
                .iter()
                .chain(&self.after)
                .any(|entry| entry.form() != Form::Folder),
        }
    }

    pub fn has_form(&self, form: Form) -> bool {
        self.before
            .iter()
            .chain(&self.after)
            .any(|entry| entry.form() == form)
    }
}

struct Comparison<'a> {
    ends: [Snapshot<'a>; 2],
    changes: Vec<Change>,
}

impl Checkpoints {
    /// They are in the order of their paths, and folders are among them.
    pub(crate) fn file_changes(&self, before: &str, after: &str) -> io::Result<Vec<Change>> {
        let mut comparison = Comparison {
            ends: [self.snapshot(before)?, self.snapshot(after)?],
            changes: Vec::new(),
        };
        let roots = [0, 1].map(|end| Some(comparison.ends[end].root));
        if roots[0] == roots[1] {
            return Ok(Vec::new());
        }
        comparison.folders(Path::new(""), roots, false)?;

        let mut changes = comparison.changes;
        for pin in self.pins.all() {
            let [old, new] = [
                comparison.ends[0].look_up(&pin.path)?,
                comparison.ends[1].look_up(&pin.path)?,
            ];
            if (old == Known::Unknown) != (new == Known::Unknown) {
                let first_seen = self
                    .look_up(&pin.checkpoint, &pin.path)
                    .unwrap_or(Known::Unknown);
                let ends = [old, new].map(|known| {
                    if known == Known::Unknown {
                        first_seen
                    } else {
                        known
                    }
                });
                let [old, new] =
                    ends.map(|known| known.entry().filter(|entry| entry.form() != Form::Folder));
                if first_seen != Known::Unknown && differ(old, new) {
                    changes.push(Change::new(&pin.path, old, new, false));
                }
            }
            // What the model has written by hand is no build's output.
            for change in changes.iter_mut().filter(|change| change.path == pin.path) {
                change.weight = change.weight.max(Weight::Ignored);
            }
        }
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }
}

impl Comparison<'_> {
    fn folders(
        &mut self,
        path: &Path,
        folders: [Option<Entry>; 2],
        is_in_cache: bool,
    ) -> io::Result<()> {
        let listings = [
            self.ends[0].list(folders[0])?,
            self.ends[1].list(folders[1])?,
        ];
        let names: BTreeSet<&OsString> = listings
            .iter()
            .flat_map(|listing| listing.entries.keys())
            .collect();
        for name in names {
            let listed = [0, 1].map(|end| listings[end].entries.get(name));
            if listed[0] == listed[1] {
                continue;
            }
            let path = path.join(name);
            let is_folder = listed
                .iter()
                .flatten()
                .any(|entry| entry.form() == Form::Folder);
            let known = [0, 1].map(|end| self.ends[end].child(&listings[end], &path, is_folder));
            if !known.contains(&Known::Unknown) {
                self.entries(&path, known.map(Known::entry), is_in_cache)?;
            }
        }
        Ok(())
    }

    fn entries(
        &mut self,
        path: &Path,
        entries: [Option<Entry>; 2],
        is_in_cache: bool,
    ) -> io::Result<()> {
        let has_form =
            |end: usize, form: Form| entries[end].is_some_and(|entry| entry.form() == form);
        // The first format knew a large file only by its stamp, which cannot be compared with a hash.
        let is_stamp =
            |end: usize| has_form(end, Form::Uncovered) && self.ends[end].is_of_first_format();
        if is_stamp(0) != is_stamp(1)
            && self.ends[0].is_of_first_format() != self.ends[1].is_of_first_format()
            && !entries.contains(&None)
        {
            return Ok(());
        }
        // What was in a folder that could not be read is not known to be gone.
        if (0..2).any(|end| has_form(end, Form::Uncovered) && has_form(1 - end, Form::Folder)) {
            self.changes
                .push(Change::new(path, entries[0], entries[1], is_in_cache));
            return Ok(());
        }
        let files = entries.map(|entry| entry.filter(|entry| entry.form() != Form::Folder));
        if differ(files[0], files[1]) {
            self.changes
                .push(Change::new(path, files[0], files[1], is_in_cache));
        }
        let folders = entries.map(|entry| entry.filter(|entry| entry.form() == Form::Folder));
        if folders == [None, None] {
            return Ok(());
        }
        let is_in_cache = is_in_cache || folders.iter().flatten().all(|folder| folder.is_cache());
        if !matches!(folders, [Some(before), Some(after)] if before.has_permissions_of(after)) {
            self.changes
                .push(Change::new(path, folders[0], folders[1], is_in_cache));
        }
        self.folders(path, folders, is_in_cache)
    }
}

fn differ(before: Option<Entry>, after: Option<Entry>) -> bool {
    match (before, after) {
        (Some(before), Some(after)) => {
            !before.has_contents_of(after) || !before.has_permissions_of(after)
        }
        _ => before != after,
    }
}
