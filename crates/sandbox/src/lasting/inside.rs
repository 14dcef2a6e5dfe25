//! Looks at and changes the mounts of a process that is already in its sandbox.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{
    AtFlags, Mode, OFlags, ResolveFlags, StatVfsMountFlags, StatxAttributes, StatxFlags, fstatvfs,
    open, openat2, statx,
};
use rustix::io::Errno;
use rustix::mount::MountAttrFlags;
use rustix::process::Pid;
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use crate::kernel::{in_child, owning_user_namespace, relax_mount, restrict_mount};
use crate::layout::Layout;

/// The file system of one sandbox.
pub(super) struct Inside {
    /// The folder in `/proc` of the sandbox's first process.
    process: PathBuf,
    root: OwnedFd,
    namespace: Arc<File>,
}

/// The mounts of a workspace that have been made read-only for now.
///
/// They are held by descriptors. The process can rename folders on the way to them, so a path
/// could later lead to a mount that must stay read-only.
pub(super) struct ClosedMounts(Arc<Vec<OwnedFd>>);

impl Inside {
    pub fn of(first_process: Pid) -> io::Result<Self> {
        let process = PathBuf::from(format!("/proc/{}", first_process.as_raw_nonzero()));
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        Ok(Self {
            root: open(process.join("root"), flags, Mode::empty())?,
            namespace: Arc::new(File::open(process.join("ns/mnt"))?),
            process,
        })
    }

    /// Makes each writable mount of the user's work read-only. The program must not have started.
    ///
    /// Had that been done before bubblewrap made its user namespace, the kernel would not let it be
    /// undone. The program cannot undo it, since it has no privilege in that namespace.
    pub fn close(&self, layout: &Layout) -> io::Result<ClosedMounts> {
        let mut mounts = Vec::new();
        for place in mount_points(&fs::read(self.process.join("mountinfo"))?) {
            if !layout.is_work(&place) {
                continue;
            }
            let mount = match self.open_path(&place) {
                // Another mount lies over it, or the process cannot get there either.
                Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) => continue,
                opened => opened?,
            };
            let is_writable = !fstatvfs(&mount)?.f_flag.contains(StatVfsMountFlags::RDONLY);
            if is_writable && is_mount(&mount)? {
                mounts.push(mount);
            }
        }

        let closed = ClosedMounts(Arc::new(mounts));
        self.change(&closed, restrict_mount)?;
        let workspace = fstatvfs(self.open_path(&layout.workspace)?)?;
        if !workspace.f_flag.contains(StatVfsMountFlags::RDONLY) {
            return Err(io::Error::other(
                "the workspace could not be made read-only",
            ));
        }
        Ok(closed)
    }

    /// Makes the mounts writable again. Those that are inside them stay as they are.
    pub fn open(&self, closed: &ClosedMounts) -> io::Result<()> {
        self.change(closed, relax_mount)
    }

    /// Says whether there is something at a place, and it has no mount of its own.
    pub fn is_bare(&self, place: &Path) -> bool {
        self.open_path(place)
            .is_ok_and(|found| is_mount(&found) == Ok(false))
    }

    fn change(
        &self,
        mounts: &ClosedMounts,
        change: fn(BorrowedFd<'_>, MountAttrFlags) -> rustix::io::Result<()>,
    ) -> io::Result<()> {
        let owner = owning_user_namespace(self.namespace.as_fd())?;
        let namespace = Arc::clone(&self.namespace);
        let mounts = Arc::clone(&mounts.0);
        in_child(move || {
            move_into_link_name_space(owner.as_fd(), Some(LinkNameSpaceType::User))?;
            move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Mount))?;
            for mount in mounts.iter() {
                change(mount.as_fd(), MountAttrFlags::MOUNT_ATTR_RDONLY)?;
            }
            Ok(())
        })
    }

    fn open_path(&self, place: &Path) -> rustix::io::Result<OwnedFd> {
        let way = Path::new(".").join(place.strip_prefix("/").unwrap_or(place));
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        openat2(
            &self.root,
            way,
            flags,
            Mode::empty(),
            ResolveFlags::NO_SYMLINKS,
        )
    }
}

fn is_mount(file: &OwnedFd) -> rustix::io::Result<bool> {
    let found = statx(file, c"", AtFlags::EMPTY_PATH, StatxFlags::empty())?;
    Ok(found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
}

/// Returns the places that the text of a `mountinfo` file lists.
fn mount_points(table: &[u8]) -> impl Iterator<Item = PathBuf> {
    table
        .split(|byte| *byte == b'\n')
        .filter_map(|line| line.split(|byte| *byte == b' ').nth(4))
        .map(unescape)
}

/// The kernel writes white space and backslashes as a backslash and three octal digits.
fn unescape(field: &[u8]) -> PathBuf {
    let mut parts = field.split(|byte| *byte == b'\\');
    let mut bytes = parts.next().unwrap_or_default().to_vec();
    for (digits, rest) in parts.filter_map(|part| part.split_at_checked(3)) {
        bytes.extend(u8::from_str_radix(&String::from_utf8_lossy(digits), 8));
        bytes.extend(rest);
    }
    OsString::from_vec(bytes).into()
}
