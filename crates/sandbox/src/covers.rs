//! Keeps a running command's protected paths protected.
//!
//! bubblewrap protects a path by mounting something over it. When the user replaces that path from outside, as editors and
//! `git config` do by renaming a new file onto it, the kernel drops the mount. The host hears of that from inotify, stops
//! the command, mounts over the new file, and lets the command go on.

use std::collections::HashMap;
use std::ffi::{CString, OsStr};
use std::fs::{self, File};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::JoinHandle;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::fs::{StatVfsMountFlags, statvfs};
use rustix::mount::{MountFlags, mount, mount_bind, mount_remount};
use rustix::process::{Pid, Signal, kill_process_group};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use crate::git::{read_small, without_doubtful_lines};
use crate::layout::Rule;

/// `ioctl_nsfs(2)`: gives the user namespace that owns a namespace.
const NS_GET_USERNS: libc::Ioctl = 0xb701;

/// The paths to keep covered. It is made before the command starts, so that no change is missed.
pub(crate) struct Covers {
    events: OwnedFd,
    /// The paths in each watched folder, by inotify's number for that folder.
    paths: HashMap<i32, Vec<Cover>>,
}

struct Cover {
    path: PathBuf,
    rule: Rule,
    /// If it is a git config: its text when the command last cannot have written it.
    trusted: Option<String>,
    was_uncovered: bool,
    /// It changed while the command may have been able to write it.
    is_in_doubt: bool,
}

/// The thread that keeps the covers on.
pub(crate) struct Keeper {
    stop: Option<io::PipeWriter>,
    thread: Option<JoinHandle<Vec<String>>>,
}

impl Covers {
    pub fn new(paths: Vec<(PathBuf, Rule)>) -> io::Result<Self> {
        let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).map_err(|error| {
            io::Error::other(format!(
                "its protected files cannot be watched ({error}); raise fs.inotify.max_user_instances"
            ))
        })?;
        let mut by_folder: HashMap<i32, Vec<Cover>> = HashMap::new();
        for (path, rule) in paths {
            let kinds = WatchFlags::CREATE | WatchFlags::MOVED_TO | WatchFlags::MODIFY;
            let Some(Ok(folder)) = path
                .parent()
                .map(|folder| inotify::add_watch(&events, folder, kinds))
            else {
                continue;
            };
            let is_config = rule == Rule::ReadOnly
                && (path.ends_with("config") || path.ends_with("config.worktree"));
            let trusted = is_config.then(|| read_small(&path)).flatten();
            let cover = Cover {
                path,
                rule,
                trusted,
                was_uncovered: false,
                is_in_doubt: false,
            };
            by_folder.entry(folder).or_default().push(cover);
        }
        Ok(Self {
            events,
            paths: by_folder,
        })
    }

    /// `group` is the command's process group, which bubblewrap leads.
    pub fn keep(mut self, group: Pid) -> io::Result<Keeper> {
        let (stopped, stop) = io::pipe()?;
        let thread = std::thread::Builder::new().spawn(move || {
            let mut notes = Vec::new();
            loop {
                let mut sources = [PollFd::new(&self.events, PollFlags::IN), PollFd::new(&stopped, PollFlags::IN)];
                let _ = poll(&mut sources, None);
                if !sources[1].revents().is_empty() {
                    break;
                }
                if let Err(path) = self.cover_again(group) {
                    let _ = kill_process_group(group, Signal::KILL);
                    notes.push(format!(
                        "\n[Ended: the user replaced {}, and it could not be protected again. Run the command again.]",
                        path.display()
                    ));
                    break;
                }
            }
            self.read_changes(&mut HashMap::new(), None);
            notes.extend(self.paths.values().flatten().filter_map(Cover::undo_doubtful_lines));
            // Closing it takes the kernel longer than a short command runs.
            std::thread::spawn(move || drop(self.events));
            notes
        })?;
        Ok(Keeper {
            stop: Some(stop),
            thread: Some(thread),
        })
    }

    /// Gives the path that could not be covered, if there is one.
    fn cover_again(&mut self, group: Pid) -> Result<(), PathBuf> {
        let mut replaced = HashMap::new();
        self.read_changes(&mut replaced, Some(group));
        if replaced.is_empty() {
            return Ok(());
        }
        while !replaced.is_empty() {
            let mut texts = HashMap::new();
            for (path, rule) in std::mem::take(&mut replaced) {
                put_cover(group, &path, rule).map_err(|_| path.clone())?;
                texts.insert(path.clone(), read_small(&path));
            }
            self.read_changes(&mut replaced, None);
            for cover in self
                .paths
                .values_mut()
                .flatten()
                .filter(|cover| cover.trusted.is_some())
            {
                // The first change was the user's, since the path was covered then. If it was the only one, so is the text.
                if let Some(text) = texts.remove(&cover.path).filter(|_| !cover.is_in_doubt) {
                    cover.trusted = text.or(cover.trusted.take());
                }
            }
        }
        for cover in self.paths.values_mut().flatten() {
            cover.was_uncovered = false;
        }
        let _ = kill_process_group(group, Signal::CONT);
        Ok(())
    }

    /// Adds the paths that have been replaced. At the first of them, `running` is stopped.
    fn read_changes(&mut self, replaced: &mut HashMap<PathBuf, Rule>, mut running: Option<Pid>) {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut events = inotify::Reader::new(&self.events, &mut buffer);
        while let Ok(event) = events.next() {
            let name = event
                .file_name()
                .map(|name| OsStr::from_bytes(name.to_bytes()));
            let is_new = event
                .events()
                .intersects(ReadFlags::CREATE | ReadFlags::MOVED_TO);
            let covers = self.paths.get_mut(&event.wd()).into_iter().flatten();
            for cover in covers.filter(|cover| cover.path.file_name() == name) {
                cover.is_in_doubt |= cover.was_uncovered;
                if is_new {
                    if let Some(group) = running.take() {
                        let _ = kill_process_group(group, Signal::STOP);
                    }
                    cover.was_uncovered = true;
                    replaced.insert(cover.path.clone(), cover.rule);
                }
            }
        }
    }
}

impl Cover {
    /// The whole file is kept beside it, in case the user wrote those lines.
    fn undo_doubtful_lines(&self) -> Option<String> {
        let trusted = self.trusted.as_ref().filter(|_| self.is_in_doubt)?;
        let now = read_small(&self.path)?;
        let kept = without_doubtful_lines(&now, trusted);
        if kept == now {
            return None;
        }
        let stamp = std::time::UNIX_EPOCH
            .elapsed()
            .unwrap_or_default()
            .as_nanos();
        let refused = self.path.with_added_extension(format!("refused-{stamp}"));
        fs::rename(&self.path, &refused).ok()?;
        io::Write::write_all(&mut File::create_new(&self.path).ok()?, kept.as_bytes()).ok()?;
        Some(format!(
            "\n[Refused: {} got settings that could run programs. They were moved to {}. Tell the user.]",
            self.path.display(),
            refused.display()
        ))
    }
}

impl Keeper {
    /// Call it once the command has ended. Gives what the model must be told.
    pub fn finish(&mut self) -> Vec<String> {
        self.stop = None;
        self.thread
            .take()
            .and_then(|thread| thread.join().ok())
            .unwrap_or_default()
    }
}

/// Mounts over `path` in the command's mount namespace. Only a process with one thread may enter that, so a child does it.
#[expect(
    unsafe_code,
    reason = "no library enters a namespace between fork and exec"
)]
fn put_cover(group: Pid, path: &Path, rule: Rule) -> io::Result<()> {
    let Ok(metadata) = path.symlink_metadata() else {
        return Ok(());
    };
    let children = fs::read_to_string(format!(
        "/proc/{0}/task/{0}/children",
        group.as_raw_nonzero()
    ))?;
    let inside = children
        .split_whitespace()
        .next()
        .ok_or(io::ErrorKind::NotFound)?;
    let mounts = File::open(format!("/proc/{inside}/ns/mnt"))?;
    // SAFETY: this request takes no argument.
    let owner = unsafe { libc::ioctl(mounts.as_raw_fd(), NS_GET_USERNS) };
    if owner < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the kernel has just made this descriptor, and nothing else has it.
    let owner = unsafe { OwnedFd::from_raw_fd(owner) };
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
            _ => {
                mount_bind(&*path, &*path)?;
                mount_remount(&*path, read_only, c"")?;
            }
        }
        // The child has done its work. Failing here keeps it from starting a program with the namespace's privileges.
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

/// A mount in a user namespace must keep these flags of the mount that it was made from.
fn locked_flags(path: &Path) -> io::Result<MountFlags> {
    let is_no_exec = statvfs(path)?.f_flag.contains(StatVfsMountFlags::NOEXEC);
    Ok(MountFlags::NOSUID
        | MountFlags::NODEV
        | if is_no_exec {
            MountFlags::NOEXEC
        } else {
            MountFlags::empty()
        })
}
