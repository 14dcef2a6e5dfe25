//! Builds a command's file system, in the forked child that will start bubblewrap.
//!
//! A job may be changing the folders in which the mounts are made. So no link is ever followed, and
//! each place is reached from the descriptor of the mount around it, never from the root. All is
//! worked out before the fork, since the child must not allocate.

use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use rustix::fs::{
    AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags, fchmod, fstat, mkdirat, mknodat, openat,
    openat2, readlinkat_raw, renameat, symlinkat, unlinkat,
};
use rustix::io::{Errno, Result};
use rustix::mount::{
    FsMountFlags, FsOpenFlags, MountAttrFlags, MountPropagationFlags, MoveMountFlags,
    OpenTreeFlags, fsconfig_create, fsconfig_set_string, fsmount, fsopen, move_mount, open_tree,
};

use super::mounts::Mount;
use super::overlay::Overlay;
use super::{Mounts, SpaceMounts};
use crate::SpawnError;
use crate::kernel::{
    before_exec, restrict_mount, restrict_mounts, set_propagation, unshare_mounts,
};

/// The child can report only one number. The system's errors are below this, so it reports that
/// many times the number of the step that failed, plus the error.
const ERRORS: i32 = 4096;

const PATH_BYTES: usize = 4096;

const WRITABLE: MountAttrFlags =
    MountAttrFlags::MOUNT_ATTR_NOSUID.union(MountAttrFlags::MOUNT_ATTR_NODEV);
const READ_ONLY: MountAttrFlags = WRITABLE.union(MountAttrFlags::MOUNT_ATTR_RDONLY);

const WHOLE_COPY: OpenTreeFlags = OpenTreeFlags::OPEN_TREE_CLONE
    .union(OpenTreeFlags::OPEN_TREE_CLOEXEC)
    .union(OpenTreeFlags::AT_RECURSIVE)
    .union(OpenTreeFlags::AT_EMPTY_PATH);

/// A file system that a child is to build. It remains to explain the child's failure.
pub(crate) struct Tree(Mounts);

/// The making of one mount or link.
struct Step {
    /// The number of mounts around the place. Only the root has none.
    depth: usize,
    /// The folders that lead from the mount around the place to it.
    way: Vec<CString>,
    /// The name of the place in the last of those, or the whole path if it is the root.
    name: CString,
    ground: Ground,
    source: Source,
    /// Whether the command may start even if this step fails.
    is_optional: bool,
    /// Whether the mount is in a private folder and has others inside it. See [`anchor`].
    needs_anchor: bool,
}

/// What may be done to the folders that lead to a place.
enum Ground {
    /// They are the user's, and stay as they are.
    Real,
    /// What is missing is made.
    Open,
    /// What is missing is made, and what is in the way is removed. A folder that is in the way gets
    /// the name `aside` instead.
    Private { aside: CString },
}

enum Source {
    Path(CString, MountAttrFlags),
    Overlay {
        overlay: Overlay,
        is_required: bool,
    },
    Empty,
    /// The folder that is already at the place.
    Itself,
    Link(CString),
    BareFolder,
}

/// A mount in which further mounts may be made.
struct OpenMount {
    top: OwnedFd,
    /// Whether it becomes read-only once they are made.
    is_sealed_later: bool,
    needs_anchor: bool,
}

impl Tree {
    /// Has the command's child join the space, and build the mounts on the folder `root`.
    pub fn build_before_exec(
        command: &mut Command,
        mounts: Mounts,
        space_mounts: Arc<SpaceMounts>,
        root: &Path,
    ) -> io::Result<Self> {
        let steps = steps(&mounts, root)?;
        let mut open_mounts = Vec::with_capacity(steps.len());
        before_exec(command, move || {
            space_mounts.enter()?;
            unshare_mounts()?;
            build(&steps, &mut open_mounts)
        });
        Ok(Self(mounts))
    }

    /// Names the place that could not be mounted, if that is why the child was not started.
    pub fn explain(&self, error: SpawnError) -> SpawnError {
        let SpawnError::Io(cause) = &error else {
            return error;
        };
        let code = cause.raw_os_error().unwrap_or_default();
        let index = usize::try_from(code / ERRORS - 1).ok();
        let Some((place, mount)) = index.and_then(|index| self.0.0.iter().nth(index)) else {
            return error;
        };

        let path = place.clone();
        let cause = io::Error::from_raw_os_error(code % ERRORS);
        match mount {
            Mount::Copy { .. } => SpawnError::CannotCopy { path, cause },
            _ => SpawnError::CannotOpen { path, cause },
        }
    }
}

/// Returns a step for each mount, in their order.
fn steps(mounts: &Mounts, root: &Path) -> io::Result<Vec<Step>> {
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let mut steps = Vec::new();
    let mut around: Vec<(&PathBuf, &Mount)> = Vec::new();

    for (place, mount) in &mounts.0 {
        around.retain(|(outer, _)| place.starts_with(outer));
        let mut way = Vec::new();
        if let Some((outer, _)) = around.last() {
            for name in place.iter().skip(outer.iter().count()) {
                way.push(CString::new(name.as_bytes())?);
            }
        }
        let name = match way.pop() {
            Some(name) => name,
            None => c_path(root)?,
        };

        let ground = match (around.last(), mount) {
            (Some((_, Mount::Private(_) | Mount::Pinned)), mount)
                if *mount != Mount::BlockedSocket =>
            {
                let aside = CString::new(format!("moved-aside-{now}-{}", steps.len()))?;
                Ground::Private { aside }
            }
            (Some((_, Mount::Empty)), _) | (_, Mount::Substitute(_)) => Ground::Open,
            _ => Ground::Real,
        };
        let is_optional = matches!(mount, Mount::BlockedSocket | Mount::Link(_));
        let is_private = matches!(ground, Ground::Private { .. });
        steps.push(Step {
            needs_anchor: is_private && mounts.inside(place).next().is_some(),
            depth: around.len(),
            way,
            name,
            ground,
            source: Source::new(place, mount)?,
            is_optional,
        });
        if !is_optional && *mount != Mount::BareFolder {
            around.push((place, mount));
        }
    }
    Ok(steps)
}

/// Takes the steps. `open_mounts` is empty, and has room for one mount from each.
fn build(steps: &[Step], open_mounts: &mut Vec<OpenMount>) -> io::Result<()> {
    for (number, step) in (1..).zip(steps) {
        close_mounts(open_mounts, step.depth)?;
        let around = open_mounts.last().map_or(CWD, |mount| mount.top.as_fd());
        match step.take(around) {
            Ok(mount) => open_mounts.extend(mount),
            Err(_) if step.is_optional => {}
            Err(errno) => {
                let code = number * ERRORS + errno.raw_os_error();
                return Err(io::Error::from_raw_os_error(code));
            }
        }
    }

    if let Some(root) = open_mounts.first() {
        set_propagation(root.top.as_fd(), MountPropagationFlags::PRIVATE)?;
    }
    Ok(close_mounts(open_mounts, 0)?)
}

/// Closes the innermost mounts, until only `kept` of them are open.
fn close_mounts(open_mounts: &mut Vec<OpenMount>, kept: usize) -> Result<()> {
    while open_mounts.len() > kept
        && let Some(mount) = open_mounts.pop()
    {
        if mount.is_sealed_later {
            restrict_mount(mount.top.as_fd(), READ_ONLY)?;
        }
        if mount.needs_anchor
            && let Some(root) = open_mounts.first()
        {
            anchor(&mount.top, &root.top)?;
        }
    }
    Ok(())
}

/// Mounts a second copy of some mounts under `/proc`, where bubblewrap's own will lie over it.
///
/// A command with another workspace can delete the folder that they are mounted on, since it has
/// no mount there itself. The kernel then takes them out of this namespace, and would let this
/// command rename what they had covered. It does not while the copy is there.
fn anchor(top: &OwnedFd, root: &OwnedFd) -> Result<()> {
    let place = Ground::Open.folder(root.as_fd(), c"proc")?;
    attach(&open_tree(top, c"", WHOLE_COPY)?, &place)
}

fn attach(top: &OwnedFd, place: &OwnedFd) -> Result<()> {
    let by_descriptors =
        MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    move_mount(top, c"", place, c"", by_descriptors)
}

impl Source {
    fn new(place: &Path, mount: &Mount) -> io::Result<Self> {
        Ok(match mount {
            Mount::ReadOnly(path) => Self::Path(c_path(path)?, READ_ONLY),
            Mount::Writable(path) | Mount::Substitute(path) | Mount::Private(path) => {
                Self::Path(c_path(path)?, WRITABLE)
            }
            Mount::Copy { copy, is_required } => Self::Overlay {
                overlay: Overlay::prepare(place, copy)?.0,
                is_required: *is_required,
            },
            Mount::Empty => Self::Empty,
            Mount::Pinned => Self::Itself,
            // A device cannot be opened on these mounts.
            Mount::Blocked | Mount::BlockedSocket => Self::Path(c"/dev/null".into(), READ_ONLY),
            Mount::Link(target) => Self::Link(c_path(target)?),
            Mount::BareFolder => Self::BareFolder,
        })
    }
}

impl Step {
    /// Makes the mount or link inside `around`, and returns the mount.
    fn take(&self, around: BorrowedFd<'_>) -> Result<Option<OpenMount>> {
        let mut reached: Option<OwnedFd> = None;
        for name in &self.way {
            let folder = reached.as_ref().map_or(around, AsFd::as_fd);
            reached = Some(self.ground.folder(folder, name)?);
        }
        let folder = reached.as_ref().map_or(around, AsFd::as_fd);

        let top = match &self.source {
            Source::Path(path, flags) => clone_mounts(path, *flags)?,
            Source::Overlay {
                overlay,
                is_required,
            } => match overlay.mount() {
                Ok(mount_point) => clone_mounts(mount_point, WRITABLE)?,
                Err(errno) if *is_required => return Err(errno),
                Err(_) => clone_mounts(overlay.real(), READ_ONLY)?,
            },
            Source::Empty => empty_mount()?,
            Source::Itself => open_tree(self.ground.folder(folder, &self.name)?, c"", WHOLE_COPY)?,
            Source::Link(target) => {
                return self.ground.link(folder, &self.name, target).map(|()| None);
            }
            Source::BareFolder => return self.ground.folder(folder, &self.name).map(|_| None),
        };

        let place = match file_type(&top)? {
            FileType::Directory => self.ground.folder(folder, &self.name)?,
            _ => self.ground.file(folder, &self.name)?,
        };
        attach(&top, &place)?;

        if self.depth == 0 {
            // A folder that is shown may hold the tree, which must not be copied into itself.
            set_propagation(top.as_fd(), MountPropagationFlags::UNBINDABLE)?;
        }
        Ok(Some(OpenMount {
            top,
            is_sealed_later: matches!(self.source, Source::Empty),
            needs_anchor: self.needs_anchor,
        }))
    }
}

impl Ground {
    /// Opens a folder, and makes it if need be.
    fn folder(&self, parent: BorrowedFd<'_>, name: &CStr) -> Result<OwnedFd> {
        let is_private = matches!(self, Self::Private { .. });
        let access = if is_private {
            OFlags::RDONLY
        } else {
            OFlags::PATH
        };
        let flags = access | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let folder = self.find_or_make(
            parent,
            name,
            || openat(parent, name, flags, Mode::empty()),
            || mkdirat(parent, name, Mode::from_raw_mode(0o755)),
        )?;

        // An earlier command may have closed it to all later ones.
        if is_private && !Mode::from_raw_mode(fstat(&folder)?.st_mode).contains(Mode::RWXU) {
            fchmod(&folder, Mode::RWXU)?;
        }
        Ok(folder)
    }

    /// Opens something that is neither a folder nor a link, and makes an empty file if need be.
    fn file(&self, parent: BorrowedFd<'_>, name: &CStr) -> Result<OwnedFd> {
        let find = || {
            let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            let file = openat(parent, name, flags, Mode::empty())?;
            match file_type(&file)? {
                FileType::Directory => Err(Errno::ISDIR),
                FileType::Symlink => Err(Errno::LOOP),
                _ => Ok(file),
            }
        };
        let make = || {
            mknodat(
                parent,
                name,
                FileType::RegularFile,
                Mode::RUSR | Mode::WUSR,
                0,
            )
        };
        self.find_or_make(parent, name, find, make)
    }

    fn link(&self, parent: BorrowedFd<'_>, name: &CStr, target: &CStr) -> Result<()> {
        let find = || {
            let mut buffer = [0; PATH_BYTES];
            let length = readlinkat_raw(parent, name, &mut buffer[..])?;
            if buffer.get(..length) != Some(target.to_bytes()) {
                return Err(Errno::INVAL);
            }
            Ok(())
        };
        self.find_or_make(parent, name, find, || symlinkat(target, parent, name))
    }

    fn find_or_make<T>(
        &self,
        parent: BorrowedFd<'_>,
        name: &CStr,
        find: impl Fn() -> Result<T>,
        make: impl Fn() -> Result<()>,
    ) -> Result<T> {
        match (find(), self) {
            (Err(Errno::NOENT), Self::Open | Self::Private { .. }) => {}
            (
                Err(Errno::NOTDIR | Errno::ISDIR | Errno::LOOP | Errno::INVAL),
                Self::Private { aside },
            ) => {
                if unlinkat(parent, name, AtFlags::empty()) == Err(Errno::ISDIR) {
                    renameat(parent, name, parent, &**aside)?;
                }
            }
            (found, _) => return found,
        }
        match make() {
            // Another command of the space may have been quicker.
            Ok(()) | Err(Errno::EXIST) => find(),
            Err(errno) => Err(errno),
        }
    }
}

/// Returns a copy of the mounts at and inside a path, which is not attached anywhere yet.
fn clone_mounts(path: &CStr, flags: MountAttrFlags) -> Result<OwnedFd> {
    let top = open_tree(open_without_links(path)?, c"", WHOLE_COPY)?;
    restrict_mounts(top.as_fd(), flags)?;
    Ok(top)
}

fn empty_mount() -> Result<OwnedFd> {
    let context = fsopen(c"tmpfs", FsOpenFlags::FSOPEN_CLOEXEC)?;
    fsconfig_set_string(&context, c"mode", c"755")?;
    fsconfig_create(&context)?;
    fsmount(&context, FsMountFlags::FSMOUNT_CLOEXEC, WRITABLE)
}

fn file_type(file: &OwnedFd) -> Result<FileType> {
    Ok(FileType::from_raw_mode(fstat(file)?.st_mode))
}

/// Opens a path of the host's. A job could have swapped any part of it for a link to elsewhere.
pub(super) fn open_without_links(path: &CStr) -> Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
}

pub(super) fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}
