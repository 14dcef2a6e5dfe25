//! Opens the workspace and what is in it, a name at a time and never through a symbolic link.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fd::{AsFd, OwnedFd};
use rustix::fs::{CWD, Dir, Mode, OFlags, mkdirat, openat};

use crate::error::Error;

/// The flags that open a file for reading, so that a pipe in its place does not block.
pub(crate) const READ_FLAGS: OFlags = OFlags::RDONLY
    .union(OFlags::NONBLOCK)
    .union(OFlags::CLOEXEC);

/// What to do about a folder that is missing on the way to a path.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MissingFolders {
    Create,
    Fail,
}

/// Opens the workspace, unless its path now leads through a symbolic link.
pub(crate) fn open_workspace(workspace: &Path) -> io::Result<OwnedFd> {
    if workspace.canonicalize()? != workspace {
        return Err(Error::WorkspaceReplaced.into());
    }
    open_folder(CWD, workspace.as_os_str())
}

pub(crate) fn open_folder(parent: impl AsFd, name: &OsStr) -> io::Result<OwnedFd> {
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(openat(parent, name, flags, Mode::empty())?)
}

/// Opens a file for reading. A pipe in its place does not block.
pub(crate) fn open_file(folder: &OwnedFd, name: &OsStr) -> io::Result<File> {
    let file = openat(folder, name, READ_FLAGS | OFlags::NOFOLLOW, Mode::empty())?;
    Ok(File::from(file))
}

/// Opens a folder by its path from `root`.
pub(crate) fn open_path(
    root: &OwnedFd,
    path: &Path,
    missing: MissingFolders,
) -> io::Result<OwnedFd> {
    let mut folder = root.try_clone()?;
    for name in path {
        if missing == MissingFolders::Create {
            let _ = mkdirat(&folder, name, Mode::from_raw_mode(0o777));
        }
        folder = open_folder(&folder, name)?;
    }
    Ok(folder)
}

/// Returns the names in a folder, sorted.
pub(crate) fn names_in(folder: &OwnedFd) -> io::Result<Vec<OsString>> {
    let mut names = Vec::new();
    for entry in Dir::read_from(folder)? {
        let entry = entry?;
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        if name != "." && name != ".." {
            names.push(name.to_owned());
        }
    }
    names.sort_unstable();
    Ok(names)
}

/// Reads a file, if it is a regular one of at most `limit` bytes. Unlike the rest of this module,
/// it does follow symbolic links.
pub fn read_regular(path: &Path, limit: u64) -> Option<Vec<u8>> {
    let file = File::from(openat(CWD, path, READ_FLAGS, Mode::empty()).ok()?);
    let metadata = file.metadata().ok()?;
    if !metadata.is_file() || metadata.len() > limit {
        return None;
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    file.take(limit).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// Returns a text that tells this folder from any other, wherever it is moved. It includes the time
/// of creation, since an inode's number alone is soon used again.
pub(crate) fn folder_identity(folder: &OwnedFd) -> Option<String> {
    let metadata = File::from(folder.try_clone().ok()?).metadata().ok()?;
    Some(format!("{} {:?}", metadata.ino(), metadata.created().ok()?))
}
