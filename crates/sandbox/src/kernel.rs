//! The calls that no library makes safely. All of this crate's unsafe code is here.
#![expect(
    unsafe_code,
    reason = "no library enters a namespace between fork and exec"
)]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::io::Errno;
use rustix::mount::{MountAttrFlags, MountPropagationFlags};
use rustix::thread::{UnshareFlags, unshare_unsafe};

/// This request of `ioctl_nsfs(2)` gives the user namespace that owns a namespace.
const NS_GET_USERNS: libc::Ioctl = 0xb701;

const NO_FLAGS: MountAttrFlags = MountAttrFlags::empty();

/// Has the child do `work` before it starts its program. Only a process with one thread may enter a
/// user or mount namespace, so the host cannot do that itself.
///
/// `work` may only make system calls. It must not allocate, lock or panic, since a thread that the
/// child lacks may have held a lock when it was forked.
pub(crate) fn before_exec(
    command: &mut Command,
    work: impl FnMut() -> io::Result<()> + Send + Sync + 'static,
) {
    // SAFETY: every caller is in this crate, and keeps to the rule above.
    unsafe { command.pre_exec(work) };
}

/// Does `work` in a child that starts no program. The rule of [`before_exec`] holds for it.
pub(crate) fn in_child(
    mut work: impl FnMut() -> rustix::io::Result<()> + Send + Sync + 'static,
) -> io::Result<()> {
    let mut child = Command::new("/bin/true");
    before_exec(&mut child, move || {
        work()?;
        // Failing here keeps the child from starting a program with a namespace's privileges.
        Err(Errno::CANCELED.into())
    });
    match child.status() {
        Err(error) if Errno::from_io_error(&error) != Some(Errno::CANCELED) => Err(error),
        _ => Ok(()),
    }
}

/// Moves the process into a copy of its mount namespace.
pub(crate) fn unshare_mounts() -> rustix::io::Result<()> {
    // SAFETY: only unsharing the table of descriptors is unsafe, and this flag does not do that.
    unsafe { unshare_unsafe(UnshareFlags::NEWNS) }
}

/// Sets flags on a mount, and leaves those that are inside it alone.
pub(crate) fn restrict_mount(
    mount: BorrowedFd<'_>,
    flags: MountAttrFlags,
) -> rustix::io::Result<()> {
    mount_setattr(mount, 0, flags, NO_FLAGS, MountPropagationFlags::empty())
}

/// Takes flags off a mount, and leaves those that are inside it alone.
pub(crate) fn relax_mount(mount: BorrowedFd<'_>, flags: MountAttrFlags) -> rustix::io::Result<()> {
    mount_setattr(mount, 0, NO_FLAGS, flags, MountPropagationFlags::empty())
}

/// Sets flags on a mount and on all that are inside it.
pub(crate) fn restrict_mounts(
    top: BorrowedFd<'_>,
    flags: MountAttrFlags,
) -> rustix::io::Result<()> {
    mount_setattr(
        top,
        libc::AT_RECURSIVE,
        flags,
        NO_FLAGS,
        MountPropagationFlags::empty(),
    )
}

pub(crate) fn set_propagation(
    mount: BorrowedFd<'_>,
    propagation: MountPropagationFlags,
) -> rustix::io::Result<()> {
    mount_setattr(mount, 0, NO_FLAGS, NO_FLAGS, propagation)
}

fn mount_setattr(
    mount: BorrowedFd<'_>,
    lookup: libc::c_int,
    set: MountAttrFlags,
    cleared: MountAttrFlags,
    propagation: MountPropagationFlags,
) -> rustix::io::Result<()> {
    let attributes = libc::mount_attr {
        attr_set: set.bits().into(),
        attr_clr: cleared.bits().into(),
        propagation: propagation.bits().into(),
        userns_fd: 0,
    };
    // SAFETY: the kernel only reads the path and the attributes, which outlive the call.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            mount.as_raw_fd(),
            c"".as_ptr(),
            libc::AT_EMPTY_PATH | lookup,
            &raw const attributes,
            size_of_val(&attributes),
        )
    };
    if result < 0 {
        return Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO));
    }
    Ok(())
}

pub(crate) fn owning_user_namespace(namespace: BorrowedFd<'_>) -> io::Result<OwnedFd> {
    // SAFETY: this request takes no argument.
    let owner = unsafe { libc::ioctl(namespace.as_raw_fd(), NS_GET_USERNS) };
    if owner < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the kernel has just made this descriptor, and nothing else has it.
    Ok(unsafe { OwnedFd::from_raw_fd(owner) })
}
