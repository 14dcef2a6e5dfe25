//! Deletes what commands have left behind. They may have made it read-only, and a job that is still
//! running may swap any folder in it for a link.

use std::fs::{self, Permissions};
use std::os::fd::BorrowedFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::fs::{CWD, Dir, FileType, Mode, OFlags, openat};
use rustix::path::Arg;

use crate::places::entries_of;

/// Deletes what is in a folder, as far as it can. That includes folders that cannot be read or
/// written, such as an overlay's work folder and those of Go's module cache.
pub fn empty_folder(folder: &Path) {
    let _ = fs::set_permissions(folder, Permissions::from_mode(0o700));
    for entry in entries_of(folder) {
        delete(&entry.path());
    }
}

/// Deletes a file, a link or a whole folder, as far as it can.
pub(crate) fn delete(path: &Path) {
    if fs::remove_file(path).is_err() && fs::remove_dir_all(path).is_err() {
        unlock_all(path);
        let _ = fs::remove_dir_all(path);
    }
}

/// Gives the user every right to each folder in a tree.
fn unlock_all(top: &Path) {
    let mut open_folders = Vec::from_iter(unlock(CWD, top).ok());
    while let Some(folder) = open_folders.last_mut() {
        let Some(Ok(entry)) = folder.next() else {
            open_folders.pop();
            continue;
        };
        let name = entry.file_name();
        let may_be_folder = matches!(entry.file_type(), FileType::Directory | FileType::Unknown);
        if may_be_folder
            && name != c"."
            && name != c".."
            && let Ok(inner) = folder.fd().and_then(|parent| unlock(parent, name))
        {
            open_folders.push(inner);
        }
    }
}

/// Gives the user every right to a folder, and opens it. It follows no link.
fn unlock(parent: BorrowedFd<'_>, name: impl Arg + Copy) -> rustix::io::Result<Dir> {
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;

    // Linux changes a mode without following a link only by way of a descriptor.
    #[cfg(target_os = "linux")]
    {
        use std::os::fd::AsRawFd;
        let handle = openat(parent, name, flags | OFlags::PATH, Mode::empty())?;
        let _ = rustix::fs::chmod(format!("/proc/self/fd/{}", handle.as_raw_fd()), Mode::RWXU);
    }
    #[cfg(not(target_os = "linux"))]
    let _ = rustix::fs::chmodat(
        parent,
        name,
        Mode::RWXU,
        rustix::fs::AtFlags::SYMLINK_NOFOLLOW,
    );

    Dir::new(openat(parent, name, flags, Mode::empty())?)
}
