//! Puts a file's new text on the disk all at once, so that a crash or a full disk never leaves half
//! of it.

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt as _, fchown};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, File, Metadata, MetadataExt};
use cap_tempfile::TempFile;
use walkdir::{DirEntry, DirEntryExt, WalkDir};

use super::{FileError, MissingFolders, Workspace};

/// The search for a file's hard links gives up after this many entries. The links that it has not
/// found by then keep the old text.
const MAX_ENTRIES_SEARCHED: usize = 1_000_000;
const TEMPORARY_LINK: &str = ".countersign-linking";

impl Workspace {
    /// Creates or replaces a file, and keeps its mode, its owner and its hard links.
    ///
    /// `old` is the text that the file must still have, or `None` if it must still be missing.
    pub fn save(&self, resolved: &Path, old: Option<&str>, text: &str) -> io::Result<()> {
        if self.is_frozen(resolved) {
            return Err(FileError::Frozen.into());
        }

        let (folder, name) = self.open_parent(resolved, MissingFolders::Create)?;
        let existing = folder.symlink_metadata(name).ok().filter(Metadata::is_file);
        let mut hard_links = Vec::new();
        if let Some(metadata) = &existing {
            if metadata.permissions().readonly() {
                return Err(FileError::ReadOnly.into());
            }
            hard_links = self.hard_links_to_keep(resolved, metadata);
        }

        let mut file = TempFile::new(&folder)?;
        file.write_all(text.as_bytes())?;
        if let Some(metadata) = &existing {
            copy_owner_and_mode(metadata, file.as_file())?;
        }
        file.as_file().sync_all()?;

        // The user's editor takes no lock, and syncing takes long enough for it to save meanwhile.
        if !self.still_has(resolved, old) {
            return Err(FileError::ChangedMeanwhile.into());
        }
        file.replace(name)?;

        for link in hard_links {
            self.replace_with_link(&link, &folder, name)?;
        }
        Ok(())
    }

    fn still_has(&self, resolved: &Path, old: Option<&str>) -> bool {
        let length = old.map_or(0, str::len) as u64;
        let mut bytes = Vec::new();
        let read = self
            .open_resolved(resolved)
            .and_then(|file| file.take(length + 1).read_to_end(&mut bytes));
        match read {
            Ok(_) => old.is_some_and(|old| old.as_bytes() == bytes),
            Err(_) => old.is_none(),
        }
    }

    /// Makes the file at `resolved` a hard link to the file `name` in `folder`, all at once.
    fn replace_with_link(&self, resolved: &Path, folder: &Dir, name: &OsStr) -> io::Result<()> {
        let (link_folder, link_name) = self.open_parent(resolved, MissingFolders::Fail)?;
        let _ = link_folder.remove_file(TEMPORARY_LINK);
        folder.hard_link(name, &link_folder, TEMPORARY_LINK)?;
        link_folder.rename(TEMPORARY_LINK, &link_folder, link_name)
    }

    /// Returns the other names of a file that are to go on sharing its text.
    ///
    /// A name outside the workspace is not one of them. Neither are a package manager's links,
    /// which join unrelated files of different packages only because they are equal.
    fn hard_links_to_keep(&self, resolved: &Path, metadata: &Metadata) -> Vec<PathBuf> {
        let is_in_package = resolved
            .iter()
            .any(|part| part == "node_modules" || part == "site-packages");
        if metadata.nlink() < 2 || is_in_package {
            return Vec::new();
        }

        let entries = WalkDir::new(&self.root)
            .into_iter()
            .filter_entry(|entry| entry.file_name() != ".git")
            .take(MAX_ENTRIES_SEARCHED)
            .flatten();
        let names = entries
            .filter(|entry| is_same_file(entry, metadata))
            .take(metadata.nlink() as usize);

        let mut links = Vec::new();
        for entry in names {
            if let Ok(path) = entry.path().strip_prefix(&self.root)
                && path != resolved
                && !self.is_hidden(path)
                && !self.is_frozen(path)
                && !self.belongs_to_git(path)
                && !self.belongs_to_agent(path)
            {
                links.push(path.to_owned());
            }
        }
        links
    }
}

fn is_same_file(entry: &DirEntry, metadata: &Metadata) -> bool {
    entry.ino() == metadata.ino()
        && entry
            .metadata()
            .is_ok_and(|other| other.dev() == metadata.dev())
}

fn copy_owner_and_mode(from: &Metadata, to: &File) -> io::Result<()> {
    // Only root may give a file away. Anyone else may choose only among their own groups.
    if fchown(to, Some(from.uid()), Some(from.gid())).is_err() {
        let _ = fchown(to, None, Some(from.gid()));
    }
    to.set_permissions(from.permissions())
}
