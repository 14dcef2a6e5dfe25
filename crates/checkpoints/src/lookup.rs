//! What one checkpoint knows of a path. Not knowing a file is different from knowing that it is not there.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;

use crate::entry::{Entry, Form};
use crate::ignores::Ignores;
use crate::nodes::IDENTITY;
use crate::{Checkpoints, kinds};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Known {
    Present(Entry),
    Absent,
    /// It is somewhere that the checkpoint did not look.
    Unknown,
}

/// One checkpoint's files.
pub(crate) struct Snapshot<'a> {
    owner: &'a Checkpoints,
    pub root: Entry,
    /// A checkpoint of the first format left out all that these rules ignore.
    left_out: Option<Ignores>,
}

/// One folder of a checkpoint. The default one is a folder that is not there.
#[derive(Default)]
pub(crate) struct Listing {
    pub entries: BTreeMap<OsString, Entry>,
    is_partial: bool,
}

impl Known {
    pub fn entry(self) -> Option<Entry> {
        if let Self::Present(entry) = self {
            Some(entry)
        } else {
            None
        }
    }
}

impl Snapshot<'_> {
    pub fn is_of_first_format(&self) -> bool {
        self.left_out.is_some()
    }

    pub fn list(&self, folder: Option<Entry>) -> io::Result<Listing> {
        let Some(folder) = folder.filter(|entry| entry.form() == Form::Folder) else {
            return Ok(Listing::default());
        };
        let mut entries = BTreeMap::from_iter(self.owner.objects.tree(folder.id)?);
        if folder.is_partial() {
            entries.remove(OsStr::new(IDENTITY));
        }
        Ok(Listing {
            entries,
            is_partial: folder.is_partial(),
        })
    }

    /// `listing` is that of the folder that `path` is in.
    pub fn child(&self, listing: &Listing, path: &Path, is_folder: bool) -> Known {
        let name = path.file_name().unwrap_or_default();
        let was_left_out = |rules: &Ignores| {
            name == ".git" || rules.ignore(&self.owner.workspace, path, is_folder)
        };
        match listing.entries.get(name) {
            Some(entry) if *entry == Entry::absent() => Known::Absent,
            Some(entry) => Known::Present(*entry),
            None if listing.is_partial && !kinds::is_precious(name) => Known::Unknown,
            None if self.left_out.as_ref().is_some_and(was_left_out) => Known::Unknown,
            None => Known::Absent,
        }
    }

    pub fn look_up(&self, path: &Path) -> io::Result<Known> {
        let mut known = Known::Present(self.root);
        let mut ancestors: Vec<&Path> = path
            .ancestors()
            .filter(|above| above.file_name().is_some())
            .collect();
        while let Some(next) = ancestors.pop().filter(|_| known != Known::Unknown) {
            known = self.child(&self.list(known.entry())?, next, !ancestors.is_empty());
        }
        Ok(known)
    }
}

impl Checkpoints {
    pub(crate) fn snapshot(&self, checkpoint: &str) -> io::Result<Snapshot<'_>> {
        let parts = self.parts(checkpoint)?;
        let left_out = parts
            .references
            .is_none()
            .then(|| self.ignores(checkpoint))
            .transpose()?;
        Ok(Snapshot {
            owner: self,
            root: Entry::folder(parts.files),
            left_out,
        })
    }

    pub(crate) fn look_up(&self, checkpoint: &str, path: &Path) -> io::Result<Known> {
        self.snapshot(checkpoint)?.look_up(path)
    }
}
