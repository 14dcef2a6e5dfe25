//! Guards those of a repository's dangerous names that no sandbox can make read-only.

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::{
    AtFlags, FileType, Mode, OFlags, mkdirat, open, readlinkat, renameat, statat, symlinkat,
};

use super::{DANGEROUS, dangerous_in, directories};

/// A name that is absent, or a symbolic link, cannot be made read-only. A command that changes one is ended, and the
/// name is put back.
#[derive(Default)]
pub(crate) struct Watch(Vec<Watched>);

struct Watched {
    directory: OwnedFd,
    /// Each with its link's target, or `None` if it is absent.
    names: Vec<(&'static str, Option<Vec<u8>>)>,
}

impl Watch {
    /// Gives the paths that must be read-only.
    pub fn protect(
        &mut self,
        workspace: &Path,
        repository: Option<&Path>,
        with_worktrees: bool,
    ) -> io::Result<Vec<PathBuf>> {
        let mut frozen: Vec<PathBuf> = Some(workspace.join(".git"))
            .filter(|path| path.is_file())
            .into_iter()
            .collect();
        for path in repository
            .map(|root| directories(root, with_worktrees))
            .transpose()?
            .unwrap_or_default()
        {
            let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            let directory = open(&path, flags, Mode::empty())?;
            if path.join("objects").is_dir() {
                let _ = mkdirat(&directory, "hooks", Mode::from_raw_mode(0o755));
            }
            let names = DANGEROUS
                .into_iter()
                .filter_map(|name| Some((name, shape(&directory, name)?)))
                .collect();
            self.0.push(Watched { directory, names });
            frozen.extend(dangerous_in(&path));
        }
        Ok(frozen)
    }

    pub fn is_breached(&self) -> bool {
        self.0
            .iter()
            .any(|watched| watched.changed().next().is_some())
    }

    /// Gives the names that had been changed. What was written is kept beside them, in case the user wrote it.
    pub fn restore(&mut self) -> Vec<&'static str> {
        let mut changed = Vec::new();
        for watched in self.0.drain(..) {
            let directory = &watched.directory;
            for (name, link) in watched.changed() {
                let stamp = std::time::UNIX_EPOCH
                    .elapsed()
                    .unwrap_or_default()
                    .as_nanos();
                let _ = renameat(
                    directory,
                    *name,
                    directory,
                    format!("{name}.refused-{stamp}"),
                );
                let _ = link
                    .as_deref()
                    .map(|target| symlinkat(target, directory, *name));
                changed.push(*name);
            }
        }
        changed
    }
}

impl Watched {
    fn changed(&self) -> impl Iterator<Item = &(&'static str, Option<Vec<u8>>)> {
        self.names
            .iter()
            .filter(|(name, link)| shape(&self.directory, name).as_ref() != Some(link))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.restore();
    }
}

/// `None` for a real file or folder.
fn shape(directory: &OwnedFd, name: &str) -> Option<Option<Vec<u8>>> {
    match statat(directory, name, AtFlags::SYMLINK_NOFOLLOW)
        .map(|stat| FileType::from_raw_mode(stat.st_mode))
    {
        Ok(FileType::Symlink) => Some(
            readlinkat(directory, name, Vec::new())
                .ok()
                .map(|target| target.into_bytes()),
        ),
        Ok(_) => None,
        Err(_) => Some(None),
    }
}
