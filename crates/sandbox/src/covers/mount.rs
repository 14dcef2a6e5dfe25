//! Mounts over a path inside the namespace of a command that is already running.

use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, StatVfsMountFlags, fstat, open, stat, statvfs};
use rustix::io::Errno;
use rustix::mount::{MountFlags, mount, mount_bind, mount_remount};
use rustix::process::{Pid, fchdir};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use crate::kernel::{in_child, owning_user_namespace};
use crate::layout::Rule;

/// Mounts over the host's `path`, which the command that `group` runs finds at `place`.
/// It fails with `ESTALE` if that place no longer leads there, as when the command has renamed a
/// folder of its private home that holds the workspace.
pub(crate) fn mount_cover(group: Pid, path: &Path, place: &Path, rule: Rule) -> io::Result<()> {
    let Ok(metadata) = path.symlink_metadata() else {
        return Ok(());
    };
    let (Some(real_folder), Some(folder), Some(name)) =
        (path.parent(), place.parent(), place.file_name())
    else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    let mounts = File::open(folder_of(first_child(group)?).join("ns/mnt"))?;
    let owner = owning_user_namespace(mounts.as_fd())?;
    let read_only = MountFlags::BIND | MountFlags::RDONLY | locked_flags(path)?;
    let expected = stat(real_folder)?;
    let folder = CString::new(folder.as_os_str().as_bytes())?;
    let name = CString::new(name.as_bytes())?;
    let is_folder = metadata.is_dir();

    in_child(move || {
        move_into_link_name_space(owner.as_fd(), Some(LinkNameSpaceType::User))?;
        move_into_link_name_space(mounts.as_fd(), Some(LinkNameSpaceType::Mount))?;

        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let folder = open(&*folder, flags, Mode::empty()).map_err(|_| Errno::STALE)?;
        let found = fstat(&folder)?;
        if (found.st_dev, found.st_ino) != (expected.st_dev, expected.st_ino) {
            return Err(Errno::STALE);
        }
        fchdir(folder)?;

        match rule {
            Rule::Hidden if is_folder => {
                mount(c"tmpfs", &*name, c"tmpfs", MountFlags::RDONLY, None)
            }
            Rule::Hidden => mount_bind(c"/dev/null", &*name),
            Rule::ReadOnly | Rule::Writable => {
                mount_bind(&*name, &*name)?;
                mount_remount(&*name, read_only, c"")
            }
        }
    })
}

/// Returns the path by which the host can look into the root of the command that `group` runs, once
/// bubblewrap has started that command.
pub(crate) fn root_of(group: Pid) -> Option<PathBuf> {
    // bubblewrap leads the group. Its child sets the sandbox up, and then starts the command.
    let inside = first_child(group).ok()?;
    first_child(inside).ok()?;
    Some(folder_of(inside).join("root"))
}

/// Returns the oldest child of a process.
pub(crate) fn first_child(parent: Pid) -> io::Result<Pid> {
    let task = format!("task/{}/children", parent.as_raw_nonzero());
    let children = fs::read_to_string(folder_of(parent).join(task))?;
    let first = children.split_whitespace().next();
    let child = first.and_then(|id| Pid::from_raw(id.parse().ok()?));
    Ok(child.ok_or(io::ErrorKind::NotFound)?)
}

fn folder_of(process: Pid) -> PathBuf {
    format!("/proc/{}", process.as_raw_nonzero()).into()
}

/// Returns the flags that a mount in a user namespace must keep of the mount that it is made from.
fn locked_flags(path: &Path) -> io::Result<MountFlags> {
    let mut flags = MountFlags::NOSUID | MountFlags::NODEV;
    if statvfs(path)?.f_flag.contains(StatVfsMountFlags::NOEXEC) {
        flags |= MountFlags::NOEXEC;
    }
    Ok(flags)
}
