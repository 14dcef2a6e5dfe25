//! Guards those of a repository's dangerous names that no engine can make read-only.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::{
    AtFlags, FileType, Mode, OFlags, mkdirat, open, readlinkat, renameat, statat, symlinkat,
};

use super::{DANGEROUS, Worktrees, dangerous_in, directories, refused_extension};
use crate::SpawnError;

/// Watches the dangerous names that are absent or are symbolic links, since those cannot be made
/// read-only. A command that changes one is ended, and the name is put back.
#[derive(Default)]
pub(crate) struct GitWatch(Vec<WatchedDirectory>);

struct WatchedDirectory {
    directory: OwnedFd,
    names: Vec<WatchedName>,
}

struct WatchedName {
    name: &'static str,
    /// What had this name before the command started.
    original: Entry,
}

/// What a directory has under a name.
#[derive(PartialEq)]
enum Entry {
    Absent,
    /// This holds the link's target.
    Link(Vec<u8>),
    FileOrFolder,
}

impl GitWatch {
    /// Starts to watch a repository, and returns those of its paths that must be read-only.
    pub fn protect(
        &mut self,
        workspace: &Path,
        repository: Option<&Path>,
        worktrees: Worktrees,
    ) -> Result<Vec<PathBuf>, SpawnError> {
        let mut frozen = Vec::new();
        let dot_git = workspace.join(".git");
        if dot_git.is_file() {
            frozen.push(dot_git);
        }

        if let Some(root) = repository {
            for path in directories(root, worktrees)? {
                self.0.push(WatchedDirectory::open(&path)?);
                frozen.extend(dangerous_in(&path));
            }
        }
        Ok(frozen)
    }

    /// Says whether a watched name has changed.
    pub fn is_breached(&self) -> bool {
        self.0
            .iter()
            .any(|watched| watched.changed().next().is_some())
    }

    /// Puts back the names that have changed, and returns them. What was written is kept beside
    /// them, in case the user wrote it.
    pub fn restore(&mut self) -> Vec<&'static str> {
        let mut restored = Vec::new();
        for watched in self.0.drain(..) {
            let directory = &watched.directory;
            for WatchedName { name, original } in watched.changed() {
                let set_aside = format!("{name}.{}", refused_extension());
                let _ = renameat(directory, *name, directory, set_aside);
                if let Entry::Link(target) = original {
                    let _ = symlinkat(target.as_slice(), directory, *name);
                }
                restored.push(*name);
            }
        }
        restored
    }
}

impl Drop for GitWatch {
    fn drop(&mut self) {
        self.restore();
    }
}

impl WatchedDirectory {
    fn open(path: &Path) -> rustix::io::Result<Self> {
        let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let directory = open(path, flags, Mode::empty())?;
        if path.join("objects").is_dir() {
            // A folder of hooks can be made read-only once it exists.
            let _ = mkdirat(&directory, "hooks", Mode::from_raw_mode(0o755));
        }

        let mut names = Vec::new();
        for name in DANGEROUS {
            let original = Entry::read(&directory, name);
            if original != Entry::FileOrFolder {
                names.push(WatchedName { name, original });
            }
        }
        Ok(Self { directory, names })
    }

    fn changed(&self) -> impl Iterator<Item = &WatchedName> {
        self.names
            .iter()
            .filter(|watched| Entry::read(&self.directory, watched.name) != watched.original)
    }
}

impl Entry {
    fn read(directory: &OwnedFd, name: &str) -> Self {
        let Ok(stat) = statat(directory, name, AtFlags::SYMLINK_NOFOLLOW) else {
            return Self::Absent;
        };
        if FileType::from_raw_mode(stat.st_mode) != FileType::Symlink {
            return Self::FileOrFolder;
        }
        match readlinkat(directory, name, Vec::new()) {
            Ok(target) => Self::Link(target.into_bytes()),
            Err(_) => Self::Absent,
        }
    }
}
