//! What one checkpoint knows of a path. Not knowing a file is different from knowing that it is not
//! there.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;
use std::sync::Arc;

use crate::entry::{Entry, IDENTITY};
use crate::ignores::IgnoreRules;
use crate::{Checkpoints, names};

/// The result of looking a path up in a checkpoint.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Lookup {
    Present(Entry),
    Absent,
    /// The path is somewhere that the checkpoint did not look.
    Unknown,
}

impl Lookup {
    pub fn entry(self) -> Option<Entry> {
        match self {
            Self::Present(entry) => Some(entry),
            Self::Absent | Self::Unknown => None,
        }
    }
}

/// One checkpoint's files.
pub(crate) struct Snapshot<'a> {
    checkpoints: &'a Checkpoints,
    pub root: Entry,
    /// Only a checkpoint of the first format has these. It left out all that they ignore.
    first_format_rules: Option<Arc<IgnoreRules>>,
}

/// One folder of a checkpoint. The default one is a folder that is not there.
#[derive(Default)]
pub(crate) struct Listing {
    pub entries: BTreeMap<OsString, Entry>,
    is_partial: bool,
}

impl Checkpoints {
    pub(crate) fn snapshot(&self, checkpoint: &str) -> io::Result<Snapshot<'_>> {
        let parts = self.parts(checkpoint)?;
        let first_format_rules = match parts.references {
            Some(_) => None,
            None => Some(self.ignore_rules(checkpoint)?),
        };
        Ok(Snapshot {
            checkpoints: self,
            root: Entry::folder(parts.files),
            first_format_rules,
        })
    }

    pub(crate) fn look_up(&self, checkpoint: &str, path: &Path) -> io::Result<Lookup> {
        self.snapshot(checkpoint)?.look_up(path)
    }
}

impl Snapshot<'_> {
    pub fn is_of_first_format(&self) -> bool {
        self.first_format_rules.is_some()
    }

    /// Lists a folder. Anything else has an empty listing.
    pub fn list(&self, folder: Option<Entry>) -> io::Result<Listing> {
        let Some(folder) = folder.filter(|entry| entry.is_folder()) else {
            return Ok(Listing::default());
        };
        let mut entries = BTreeMap::from_iter(self.checkpoints.objects.tree(folder.id)?);
        if folder.is_partial() {
            entries.remove(OsStr::new(IDENTITY));
        }
        Ok(Listing {
            entries,
            is_partial: folder.is_partial(),
        })
    }

    /// Looks a path up in the listing of the folder that it is in.
    pub fn look_up_in(&self, parent: &Listing, path: &Path, is_folder: bool) -> Lookup {
        let name = path.file_name().unwrap_or_default();
        match parent.entries.get(name) {
            Some(entry) if *entry == Entry::absent() => Lookup::Absent,
            Some(entry) => Lookup::Present(*entry),
            // Even a partial folder lists all of its irreplaceable files.
            None if parent.is_partial && !names::is_irreplaceable(name) => Lookup::Unknown,
            None if self.first_format_left_out(path, is_folder) => Lookup::Unknown,
            None => Lookup::Absent,
        }
    }

    fn first_format_left_out(&self, path: &Path, is_folder: bool) -> bool {
        let Some(rules) = &self.first_format_rules else {
            return false;
        };
        path.ends_with(".git") || rules.ignores(&self.checkpoints.workspace, path, is_folder)
    }

    /// Looks a path up from the top of the workspace.
    pub fn look_up(&self, path: &Path) -> io::Result<Lookup> {
        let mut remaining: Vec<&Path> = path
            .ancestors()
            .filter(|ancestor| ancestor.file_name().is_some())
            .collect();

        let mut found = Lookup::Present(self.root);
        while let Some(next) = remaining.pop() {
            let parent = self.list(found.entry())?;
            let is_folder = !remaining.is_empty();
            found = self.look_up_in(&parent, next, is_folder);
            if found == Lookup::Unknown {
                break;
            }
        }
        Ok(found)
    }
}
