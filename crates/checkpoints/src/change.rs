//! One difference between two checkpoints.

use std::path::{Path, PathBuf};

use crate::entry::{DISPOSABLE, Entry, EntryKind, IGNORED};
use crate::names;
use crate::repository::Reference;

/// What happened to one path. A folder that takes the place of a file, or the reverse, is two
/// changes.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// The path in the workspace.
    pub path: PathBuf,
    /// What was there before, or `None` if the change creates it.
    pub before: Option<Entry>,
    /// What is there afterwards, or `None` if the change removes it.
    pub after: Option<Entry>,
    pub importance: Importance,
    /// Whether the path is a cache folder or is in one. That folder was nothing else in either
    /// checkpoint.
    pub is_in_cache: bool,
    /// The git reference that the path stands for, if it is not a file's.
    pub(crate) reference: Option<Box<Reference>>,
}

/// How much a change matters, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Importance {
    /// The change is to something that a build or a tool writes as it goes.
    Disposable,
    /// The change is to git's own records, or to something that git ignores but that nobody may be
    /// able to remake.
    Ignored,
    /// The change is to the project itself.
    Work,
}

impl Change {
    /// Makes a change to a file or a folder. It matters as much as the more important of its sides.
    pub(crate) fn new(
        path: &Path,
        before: Option<Entry>,
        after: Option<Entry>,
        is_in_cache: bool,
    ) -> Self {
        let importance = [before, after]
            .into_iter()
            .flatten()
            .map(|entry| Importance::of(path, entry))
            .max();
        Self {
            path: path.to_owned(),
            before,
            after,
            importance: importance.unwrap_or(Importance::Work),
            is_in_cache,
            reference: None,
        }
    }

    /// Says whether the change is more than a folder's mode, or a folder's coming or going. A
    /// partial folder that comes or goes does count, since it stands for the files in it.
    pub fn affects_file(&self) -> bool {
        match (self.before, self.after) {
            (Some(folder), None) | (None, Some(folder)) if folder.is_partial() => true,
            _ => self.entries().any(|entry| !entry.is_folder()),
        }
    }

    /// Says whether the path is of this kind before or after the change.
    pub fn has_kind(&self, kind: EntryKind) -> bool {
        self.entries().any(|entry| entry.kind() == kind)
    }

    /// Returns whichever of `before` and `after` there are.
    pub(crate) fn entries(&self) -> impl Iterator<Item = Entry> {
        self.before.into_iter().chain(self.after)
    }

    /// Returns the change that takes this one back.
    pub(crate) fn reversed(self) -> Self {
        Self {
            before: self.after,
            after: self.before,
            ..self
        }
    }
}

impl Importance {
    fn of(path: &Path, entry: Entry) -> Self {
        if !entry.has_flag(IGNORED) {
            return Self::Work;
        }
        let name = path.file_name().unwrap_or_default();
        let is_output_folder = entry.is_folder() && names::is_output_folder(name);
        // A cache folder counts as disposable too, since its flag is the same bit.
        if entry.has_flag(DISPOSABLE) || is_output_folder {
            Self::Disposable
        } else {
            Self::Ignored
        }
    }
}
