//! Opens the workspace and what is in it, a name at a time and never through a symbolic link.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fd::{AsFd, OwnedFd};
use rustix::fs::{CWD, Dir, Mode, OFlags, mkdirat, openat};
use wording::phrase;

pub(crate) fn open_workspace(workspace: &Path) -> io::Result<OwnedFd> {
    if workspace.canonicalize()? != workspace {
        return Err(io::Error::other(phrase!(
            "a symbolic link has taken the workspace's place"
        )));
    }
    open_folder(CWD, workspace.as_os_str())
}

pub(crate) fn open_folder(parent: impl AsFd, name: &OsStr) -> io::Result<OwnedFd> {
    Ok(openat(
        parent,
        name,
        OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC,
        Mode::empty(),
    )?)
}

/// For reading. A pipe in its place does not block.
pub(crate) fn open_file(folder: &OwnedFd, name: &OsStr) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(File::from(openat(folder, name, flags, Mode::empty())?))
}

/// The names in a folder, in order.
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

/// Opens a folder by its path from `root`. With `may_create`, the folders on the way are made if they are missing.
pub(crate) fn enter(root: &OwnedFd, path: &Path, may_create: bool) -> io::Result<OwnedFd> {
    let mut folder = root.try_clone()?;
    for name in path {
        if may_create {
            let _ = mkdirat(&folder, name, Mode::from_raw_mode(0o777));
        }
        folder = open_folder(&folder, name)?;
    }
    Ok(folder)
}

/// Reads a file that is not trusted to be one, or to be small. This does follow links.
pub fn read_regular(path: &Path, most: u64) -> Option<Vec<u8>> {
    let file = File::from(
        openat(
            CWD,
            path,
            OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC,
            Mode::empty(),
        )
        .ok()?,
    );
    let metadata = file
        .metadata()
        .ok()
        .filter(|metadata| metadata.is_file() && metadata.len() <= most)?;
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    file.take(most).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// Something that tells this folder from any other, wherever it is moved. An inode's number alone is soon used again.
pub(crate) fn identity(folder: &OwnedFd) -> Option<String> {
    let metadata = File::from(folder.try_clone().ok()?).metadata().ok()?;
    Some(format!("{} {:?}", metadata.ino(), metadata.created().ok()?))
}
