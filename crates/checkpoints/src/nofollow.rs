//! Opens the workspace and what is in it, a name at a time and never through a symbolic link.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::path::Path;

use rustix::fd::{AsFd, OwnedFd};
use rustix::fs::{CWD, Mode, OFlags, openat};
use wording::phrase;

pub(crate) fn open_workspace(workspace: &Path) -> io::Result<OwnedFd> {
    if workspace.canonicalize()? != workspace {
        return Err(io::Error::other(phrase!("a symbolic link has taken the workspace's place")));
    }
    open_folder(CWD, workspace.as_os_str())
}

pub(crate) fn open_folder(parent: impl AsFd, name: &OsStr) -> io::Result<OwnedFd> {
    Ok(openat(parent, name, OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?)
}

/// For reading. A pipe in its place does not block.
pub(crate) fn open_file(folder: &OwnedFd, name: &OsStr) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(File::from(openat(folder, name, flags, Mode::empty())?))
}
