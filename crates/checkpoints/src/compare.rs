//! What differs between two trees.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use crate::objects::{Entry, Form, Id, Objects};

/// A folder that takes the place of a file, or the reverse, is two of these.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub path: PathBuf,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

impl Change {
    /// Not only a folder's coming or going.
    pub fn is_of_file(&self) -> bool {
        !self.has_form(Form::Folder) || self.has_form(Form::Uncovered)
    }

    pub fn has_form(&self, form: Form) -> bool {
        self.before.iter().chain(&self.after).any(|entry| entry.form() == form)
    }
}

struct Comparison<'a> {
    objects: &'a Objects,
    is_ignored: &'a dyn Fn(&Path, bool) -> bool,
    changes: Vec<Change>,
}

pub(crate) fn trees(
    objects: &Objects,
    before: Id,
    after: Id,
    is_ignored: &dyn Fn(&Path, bool) -> bool,
) -> io::Result<Vec<Change>> {
    let mut comparison = Comparison { objects, is_ignored, changes: Vec::new() };
    comparison.folders(Path::new(""), [Some(Entry::folder(before)), Some(Entry::folder(after))])?;
    Ok(comparison.changes)
}

impl Comparison<'_> {
    fn folders(&mut self, path: &Path, sides: [Option<Entry>; 2]) -> io::Result<()> {
        let mut children: BTreeMap<OsString, [Option<Entry>; 2]> = BTreeMap::new();
        for (index, side) in sides.into_iter().enumerate() {
            for (name, entry) in side.map(|folder| self.objects.tree(folder.id)).transpose()?.unwrap_or_default() {
                children.entry(name).or_default()[index] = Some(entry);
            }
        }
        for (name, [before, after]) in children.into_iter().filter(|(_, [before, after])| before != after) {
            let change = Change { path: path.join(name), before, after };
            // What was in a folder that could not be read is not known to be gone.
            if change.has_form(Form::Uncovered) {
                self.note(change, false);
                continue;
            }
            let only = |is_folder: bool| {
                [before, after].map(|side| side.filter(|entry| (entry.form() == Form::Folder) == is_folder))
            };
            let ([before, after], folders) = (only(false), only(true));
            if before != after {
                self.note(Change { before, after, ..change.clone() }, false);
            }
            if let [before @ None, after @ Some(_)] | [before @ Some(_), after @ None] = folders {
                self.note(Change { before, after, ..change.clone() }, true);
            }
            if folders != [None, None] && !(self.is_ignored)(&change.path, true) {
                self.folders(&change.path, folders)?;
            }
        }
        Ok(())
    }

    fn note(&mut self, change: Change, is_folder: bool) {
        if !(self.is_ignored)(&change.path, is_folder) {
            self.changes.push(change);
        }
    }
}
