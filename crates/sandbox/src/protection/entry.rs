//! Reads and puts back one name in a folder that a process can write to.

use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{AtFlags, FileType, Mode, fstat, readlinkat, renameat, statat, symlinkat};
use rustix::io::{Errno, Result};

use crate::git::refused_extension;
use crate::note::Note;

/// What a folder has under a name.
#[derive(PartialEq)]
pub(crate) enum Entry {
    Absent,
    /// This holds the link's target.
    Link(Vec<u8>),
    FileOrFolder,
}

impl Entry {
    pub fn read(folder: &OwnedFd, name: &OsStr) -> Self {
        let Ok(stat) = insist(folder, || statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)) else {
            return Self::Absent;
        };
        if FileType::from_raw_mode(stat.st_mode) != FileType::Symlink {
            return Self::FileOrFolder;
        }
        match readlinkat(folder, name, Vec::new()) {
            Ok(target) => Self::Link(target.into_bytes()),
            Err(_) => Self::Absent,
        }
    }

    /// Puts this entry back at `path`, which is in `folder`. What is there now is kept beside it, in
    /// case the user wrote it.
    pub fn put_back(&self, folder: &OwnedFd, path: &Path) -> Note {
        let kept = path.with_added_extension(refused_extension());
        let name = path.file_name().unwrap_or_default();
        let new_name = kept.file_name().unwrap_or_default();

        let kept = match insist(folder, || renameat(folder, name, folder, new_name)) {
            Ok(()) => Some(kept),
            Err(Errno::NOENT) => None,
            Err(_) => return Note::NotUndone(path.to_owned()),
        };
        if let Self::Link(target) = self {
            let _ = insist(folder, || symlinkat(target.as_slice(), folder, name));
        }
        let path = path.to_owned();
        Note::Undone { path, kept }
    }
}

/// Does something in a folder, even if a process has taken the user's rights to it away.
fn insist<T>(folder: &OwnedFd, action: impl Fn() -> Result<T>) -> Result<T> {
    match action() {
        Err(Errno::ACCESS) => {}
        outcome => return outcome,
    }
    let mode = Mode::from_raw_mode(fstat(folder)?.st_mode) | Mode::RWXU;

    // On Linux, the descriptor may be one that only names the folder.
    #[cfg(target_os = "linux")]
    {
        use std::os::fd::AsRawFd;
        rustix::fs::chmod(format!("/proc/self/fd/{}", folder.as_raw_fd()), mode)?;
    }
    #[cfg(not(target_os = "linux"))]
    rustix::fs::fchmod(folder, mode)?;

    action()
}
