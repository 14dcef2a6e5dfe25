//! Puts a file's new text on the disk, in one step, so that a crash or a full disk never leaves half of it.

use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};

use cap_std::fs::{Metadata, MetadataExt};
use cap_tempfile::TempFile;
use walkdir::{DirEntry, DirEntryExt, WalkDir};

use crate::workspace::Workspace;

/// The search for a file's other names gives up after this many, and those that it has not found keep the old text.
const NAMES_SEARCHED: usize = 1_000_000;
const TEMPORARY_LINK: &str = ".countersign-linking";

impl Workspace {
    /// Creates or replaces a file. `old` is the text that it must still have, or `None` if it must still be missing.
    pub(crate) fn save(&self, resolved: &Path, old: Option<&str>, text: &str) -> io::Result<()> {
        if self.is_frozen(resolved) {
            return Err(io::Error::other(
                "it tells Countersign which programs to run, so only the user may change it",
            ));
        }
        let (folder, name) = self.enter(resolved, true)?;
        let metadata = folder.symlink_metadata(name).ok().filter(Metadata::is_file);
        if metadata
            .as_ref()
            .is_some_and(|metadata| metadata.permissions().readonly())
        {
            return Err(io::Error::other("it is read-only"));
        }
        let other_names = metadata
            .as_ref()
            .map(|metadata| self.other_names(resolved, metadata))
            .unwrap_or_default();
        let mut file = TempFile::new(&folder)?;
        file.write_all(text.as_bytes())?;
        if let Some(metadata) = &metadata {
            // Only root may give a file away, and anyone else may choose only among their own groups.
            let _ = std::os::unix::fs::fchown(
                file.as_file(),
                Some(metadata.uid()),
                Some(metadata.gid()),
            )
            .or_else(|_| std::os::unix::fs::fchown(file.as_file(), None, Some(metadata.gid())));
            file.as_file().set_permissions(metadata.permissions())?;
        }
        file.as_file().sync_all()?;
        // The user's editor takes no turns, and syncing takes long enough for a save to fall into it.
        if !self.still_has(resolved, old) {
            return Err(io::Error::other(
                "somebody saved it just now, so nothing was written; read it again",
            ));
        }
        file.replace(name)?;

        for other in other_names {
            let (other_folder, other_name) = self.enter(&other, false)?;
            let _ = other_folder.remove_file(TEMPORARY_LINK);
            folder.hard_link(name, &other_folder, TEMPORARY_LINK)?;
            other_folder.rename(TEMPORARY_LINK, &other_folder, other_name)?;
        }
        Ok(())
    }

    fn still_has(&self, resolved: &Path, old: Option<&str>) -> bool {
        let mut bytes = Vec::new();
        let length = old.map_or(0, str::len) as u64;
        match self
            .open_resolved(resolved)
            .and_then(|file| file.take(length + 1).read_to_end(&mut bytes))
        {
            Ok(_) => old.is_some_and(|old| old.as_bytes() == bytes),
            Err(_) => old.is_none(),
        }
    }

    /// The file's hard links that go on sharing its text. One that leads outside the workspace does not, and neither do a
    /// package manager's, which join the unrelated files of different packages for no reason but that they are equal.
    fn other_names(&self, resolved: &Path, metadata: &Metadata) -> Vec<PathBuf> {
        if metadata.nlink() < 2
            || resolved
                .iter()
                .any(|part| part == "node_modules" || part == "site-packages")
        {
            return Vec::new();
        }
        let is_same_file = |entry: &DirEntry| {
            entry.ino() == metadata.ino()
                && entry
                    .metadata()
                    .is_ok_and(|other| other.dev() == metadata.dev())
        };
        let entries = WalkDir::new(self.root())
            .into_iter()
            .filter_entry(|entry| entry.file_name() != ".git");
        let names = entries
            .take(NAMES_SEARCHED)
            .flatten()
            .filter(is_same_file)
            .take(metadata.nlink() as usize);
        let relative =
            names.filter_map(|entry| Some(entry.path().strip_prefix(self.root()).ok()?.to_owned()));
        let may_change = |path: &PathBuf| {
            !self.is_hidden(path) && !self.is_frozen(path) && !self.belongs_to_git(path)
        };
        relative
            .filter(|path| path != resolved)
            .filter(may_change)
            .collect()
    }
}
