//! Mounts over a path inside the namespace of a command that is already running.

use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::fs::{StatVfsMountFlags, statvfs};
use rustix::mount::{MountFlags, mount, mount_bind, mount_remount};
use rustix::process::Pid;
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use crate::layout::Rule;

/// This request of `ioctl_nsfs(2)` gives the user namespace that owns a namespace.
const NS_GET_USERNS: libc::Ioctl = 0xb701;

/// Mounts over `path` in the mount namespace of the command that `group` runs.
///
/// Only a process with one thread may enter that namespace, so a child does it.
#[expect(
    unsafe_code,
    reason = "no library enters a namespace between fork and exec"
)]
pub(super) fn mount_cover(group: Pid, path: &Path, rule: Rule) -> io::Result<()> {
    let Ok(metadata) = path.symlink_metadata() else {
        return Ok(());
    };
    let mounts = mount_namespace(group)?;
    let owner = owning_user_namespace(&mounts)?;
    let read_only = MountFlags::BIND | MountFlags::RDONLY | locked_flags(path)?;
    let path = CString::new(path.as_os_str().as_bytes())?;
    let is_folder = metadata.is_dir();

    let enter_and_mount = move || {
        move_into_link_name_space(owner.as_fd(), Some(LinkNameSpaceType::User))?;
        move_into_link_name_space(mounts.as_fd(), Some(LinkNameSpaceType::Mount))?;
        match rule {
            Rule::Hidden if is_folder => {
                mount(c"tmpfs", &*path, c"tmpfs", MountFlags::RDONLY, None)?
            }
            Rule::Hidden => mount_bind(c"/dev/null", &*path)?,
            Rule::ReadOnly | Rule::Writable => {
                mount_bind(&*path, &*path)?;
                mount_remount(&*path, read_only, c"")?;
            }
        }
        // The child has done its work. Failing here keeps it from starting a program with the
        // namespace's privileges.
        Err(io::Error::from_raw_os_error(libc::ECANCELED))
    };

    let mut child = Command::new("/bin/true");
    // SAFETY: the closure makes only system calls, and allocates nothing.
    unsafe { child.pre_exec(enter_and_mount) };
    match child.status() {
        Err(error) if error.raw_os_error() != Some(libc::ECANCELED) => Err(error),
        _ => Ok(()),
    }
}

/// Opens the mount namespace of the first child of bubblewrap, which leads `group`.
fn mount_namespace(group: Pid) -> io::Result<File> {
    let leader = group.as_raw_nonzero();
    let children = fs::read_to_string(format!("/proc/{leader}/task/{leader}/children"))?;
    let inside = children
        .split_whitespace()
        .next()
        .ok_or(io::ErrorKind::NotFound)?;
    File::open(format!("/proc/{inside}/ns/mnt"))
}

#[expect(unsafe_code, reason = "no library makes this request")]
fn owning_user_namespace(namespace: &File) -> io::Result<OwnedFd> {
    // SAFETY: this request takes no argument.
    let owner = unsafe { libc::ioctl(namespace.as_raw_fd(), NS_GET_USERNS) };
    if owner < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the kernel has just made this descriptor, and nothing else has it.
    Ok(unsafe { OwnedFd::from_raw_fd(owner) })
}

/// Returns the flags that a mount in a user namespace must keep of the mount that it is made from.
fn locked_flags(path: &Path) -> io::Result<MountFlags> {
    let mut flags = MountFlags::NOSUID | MountFlags::NODEV;
    if statvfs(path)?.f_flag.contains(StatVfsMountFlags::NOEXEC) {
        flags |= MountFlags::NOEXEC;
    }
    Ok(flags)
}
