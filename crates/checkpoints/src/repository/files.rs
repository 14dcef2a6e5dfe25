//! A backup's copy of a git directory's files other than its objects, and how any file is copied
//! between a repository and its backup.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::{CWD, OFlags};
use walkdir::{DirEntry, WalkDir};

use crate::stamp::Stamp;

/// These folders of a git directory are not copied here. Submodules have backups of their own.
const SKIPPED_FOLDERS: [&str; 3] = ["objects", "modules", "lfs"];
const MAX_FILES: usize = 100_000;
const MAX_FILE_BYTES: u64 = 256 << 20;

/// The stamps of files, by their paths in a git directory. The default stamp matches no file.
type Stamps = HashMap<PathBuf, Stamp>;

/// The `files` folder of a backup.
pub(super) struct FileCopies {
    folder: PathBuf,
    /// The stamp that each file had when it was copied. It is `None` until an update has succeeded.
    stamps: Option<Stamps>,
}

impl FileCopies {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            stamps: None,
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Makes the copies match the git directory, which is open as `repository`. Returns whether any
    /// of them may have changed.
    pub fn update(&mut self, git_dir: &Path, repository: &Dir) -> io::Result<bool> {
        let mut has_changed = self.stamps.is_none();
        let copied = match self.stamps.take() {
            Some(stamps) => stamps,
            // The stamps of the copies that an earlier process made are not known.
            None => files_in(&self.folder)
                .map(|path| (path, Stamp::default()))
                .collect(),
        };
        let mut current = current_stamps(git_dir);

        // What has gone is removed first, since a folder may have taken the name of a file, or the
        // reverse.
        for path in copied.keys() {
            if !current.contains_key(path) {
                let _ = fs::remove_file(self.folder.join(path));
                has_changed = true;
            }
        }

        for (path, stamp) in &mut current {
            if copied.get(path) == Some(stamp) {
                continue;
            }
            has_changed = true;
            let copy = self.folder.join(path);
            let _ = fs::remove_dir_all(&copy);
            match copy_to_backup(repository, path, &copy) {
                Ok(()) => {}
                // Git has just removed the file, and the next update will find that out.
                Err(error) if error.kind() == ErrorKind::NotFound => *stamp = Stamp::default(),
                Err(error) => return Err(error),
            }
        }
        self.stamps = Some(current);
        Ok(has_changed)
    }

    /// Gives the repository every file that it lacks.
    pub fn restore_missing(&self, repository: &Dir) -> io::Result<()> {
        repository.create_dir_all("refs/heads")?;
        for path in files_in(&self.folder) {
            if repository.symlink_metadata(&path).is_err() {
                copy_to_repository(&self.folder.join(&path), repository, &path)?;
            }
        }
        Ok(())
    }
}

/// Returns the stamps of those files of a git directory that are within the limits.
fn current_stamps(git_dir: &Path) -> Stamps {
    let mut stamps = Stamps::new();
    for path in files_in(git_dir).take(MAX_FILES) {
        if let Some(stamp) = Stamp::at(CWD, git_dir.join(&path))
            && stamp.size <= MAX_FILE_BYTES
        {
            stamps.insert(path, stamp);
        }
    }
    stamps
}

/// Returns the regular files of a git directory that are copied, by their paths from it. They are
/// in the order of their names, so those of other worktrees come last.
fn files_in(git_dir: &Path) -> impl Iterator<Item = PathBuf> {
    WalkDir::new(git_dir)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_copied)
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .filter_map(move |entry| Some(entry.path().strip_prefix(git_dir).ok()?.to_owned()))
}

fn is_copied(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    let is_skipped = entry.depth() == 1 && SKIPPED_FOLDERS.iter().any(|skipped| name == *skipped);
    let is_lock = entry.path().extension().is_some_and(|end| end == "lock");
    !is_skipped && !is_lock
}

/// Copies a file of the repository to the backup. No link leads out of the repository, and a pipe
/// does not block.
pub(super) fn copy_to_backup(repository: &Dir, path: &Path, copy: &Path) -> io::Result<()> {
    let flags = (OFlags::NONBLOCK | OFlags::NOFOLLOW).bits() as i32;
    let mut source = repository
        .open_with(path, OpenOptions::new().read(true).custom_flags(flags))?
        .into_std();
    if let Some(folder) = copy.parent() {
        fs::create_dir_all(folder)?;
    }

    let temporary = copy.with_added_extension("lock");
    let _ = fs::remove_file(&temporary);
    let mut file = File::create_new(&temporary)?;
    io::copy(&mut source, &mut file)?;
    file.set_permissions(source.metadata()?.permissions())?;
    fs::rename(temporary, copy)
}

/// Copies a file of the backup to the repository.
pub(super) fn copy_to_repository(copy: &Path, repository: &Dir, path: &Path) -> io::Result<()> {
    let mut source = File::open(copy)?;
    if let Some(folder) = path.parent() {
        repository.create_dir_all(folder)?;
    }

    let temporary = path.with_file_name("tmp_countersign");
    let _ = repository.remove_file(&temporary);
    let mut file = repository
        .open_with(&temporary, OpenOptions::new().write(true).create_new(true))?
        .into_std();
    io::copy(&mut source, &mut file)?;
    file.set_permissions(source.metadata()?.permissions())?;
    repository.rename(temporary, repository, path)
}
