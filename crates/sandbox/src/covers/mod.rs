//! Keeps a running command's protected paths protected.
//!
//! bubblewrap protects a path by mounting something over it, which is called a cover here. When the
//! user replaces that path from outside, as editors and `git config` do by renaming a new file onto
//! it, the kernel drops the mount. The host hears of that from inotify, stops the command, mounts
//! over the new file, and lets the command go on.

mod mount;

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, PipeReader, PipeWriter, Write};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::process::{Pid, Signal, kill_process_group};

pub(crate) use self::mount::{first_child, mount_cover, root_of};
use crate::SpawnError;
use crate::git::{read_small, refused_extension, without_doubtful_lines};
use crate::layout::Rule;
use crate::note::Note;

/// The paths to keep covered. It is made before the command starts, so that no change is missed.
pub(crate) struct Covers {
    inotify: OwnedFd,
    /// The paths in each watched folder, by inotify's number for that folder.
    by_folder: HashMap<i32, Vec<Cover>>,
    /// For a lasting process, whether it can write to the workspace yet.
    is_workspace_open: Option<Arc<AtomicBool>>,
}

struct Cover {
    path: PathBuf,
    rule: Rule,
    /// If the path is a git config, its text at the last time when the command cannot have written
    /// it.
    trusted_text: Option<String>,
    /// Whether the path has been replaced since the command was last let go on.
    was_uncovered: bool,
    /// Whether the path changed while the command may have been able to write it.
    is_in_doubt: bool,
}

/// A path that was replaced and could not be covered again.
struct Uncovered(PathBuf);

/// The thread that keeps the covers on. It ends when this is dropped.
pub(crate) struct CoverThread {
    /// Closing this pipe tells the thread to end.
    stop: PipeWriter,
    thread: JoinHandle<Vec<Note>>,
}

impl CoverThread {
    /// Ends the thread, and returns its notes. The command must have ended.
    pub fn finish(self) -> Vec<Note> {
        drop(self.stop);
        self.thread.join().unwrap_or_default()
    }
}

impl Covers {
    /// Starts to watch the paths, if there are any.
    pub fn watch(paths: Vec<(PathBuf, Rule)>) -> Result<Option<Self>, SpawnError> {
        if paths.is_empty() {
            return Ok(None);
        }
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)
            .map_err(|errno| SpawnError::CannotWatch(errno.into()))?;

        let changes = WatchFlags::CREATE | WatchFlags::MOVED_TO | WatchFlags::MODIFY;
        let mut by_folder: HashMap<i32, Vec<Cover>> = HashMap::new();
        for (path, rule) in paths {
            if let Some(folder) = path.parent()
                && let Ok(number) = inotify::add_watch(&inotify, folder, changes)
            {
                by_folder
                    .entry(number)
                    .or_default()
                    .push(Cover::new(path, rule));
            }
        }
        Ok(Some(Self {
            inotify,
            by_folder,
            is_workspace_open: None,
        }))
    }

    /// Has each doubt settled at once, for a process whose end may be hours away.
    pub fn for_lasting_process(self, is_workspace_open: Arc<AtomicBool>) -> Self {
        Self {
            is_workspace_open: Some(is_workspace_open),
            ..self
        }
    }

    /// Keeps the covers on from a new thread. `group` is the command's process group, which
    /// bubblewrap leads.
    pub fn maintain(self, group: Pid) -> io::Result<CoverThread> {
        let (stopped, stop) = io::pipe()?;
        let thread = thread::Builder::new().spawn(move || self.run(group, &stopped))?;
        Ok(CoverThread { stop, thread })
    }

    /// Does the thread's work until `stopped` closes, and returns its notes.
    fn run(mut self, group: Pid, stopped: &PipeReader) -> Vec<Note> {
        let mut notes = Vec::new();
        while self.wait_for_change(stopped) {
            if let Err(Uncovered(path)) = self.cover_again(group) {
                let _ = kill_process_group(group, Signal::KILL);
                notes.push(Note::Uncovered(path));
                break;
            }
        }

        // The last changes may put a config in doubt.
        self.read_changes(None);
        if self.could_write() {
            for cover in self.by_folder.values().flatten() {
                notes.extend(cover.undo_doubtful_lines());
            }
        }

        // Closing inotify takes the kernel longer than a short command runs.
        thread::spawn(move || drop(self.inotify));
        notes
    }

    /// Blocks until something happens. Returns false if the thread has been told to end.
    fn wait_for_change(&self, stopped: &PipeReader) -> bool {
        let mut sources = [
            PollFd::new(&self.inotify, PollFlags::IN),
            PollFd::new(stopped, PollFlags::IN),
        ];
        let _ = poll(&mut sources, None);
        let [_, stopped] = sources;
        stopped.revents().is_empty()
    }

    /// Covers the paths that have been replaced, while the command is stopped.
    fn cover_again(&mut self, group: Pid) -> Result<(), Uncovered> {
        let mut replaced = self.read_changes(Some(group));
        if replaced.is_empty() {
            return Ok(());
        }

        while !replaced.is_empty() {
            let mut texts = HashMap::new();
            for (path, rule) in replaced {
                if let Err(error) = mount_cover(group, &path, &path, rule) {
                    if error.kind() == io::ErrorKind::StaleNetworkFileHandle {
                        self.doubt(&path);
                    }
                    return Err(Uncovered(path));
                }
                if let Some(text) = read_small(&path) {
                    texts.insert(path, text);
                }
            }
            replaced = self.read_changes(None);
            self.trust_texts(texts);
        }

        if self.is_workspace_open.is_some() {
            self.settle_doubts()?;
        }
        for cover in self.by_folder.values_mut().flatten() {
            cover.was_uncovered = false;
        }
        let _ = kill_process_group(group, Signal::CONT);
        Ok(())
    }

    /// Trusts each config that is in doubt, unless the process may have added harmful lines to it.
    fn settle_doubts(&mut self) -> Result<(), Uncovered> {
        let could_write = self.could_write();
        for cover in self.by_folder.values_mut().flatten() {
            if cover.is_in_doubt
                && let Some(trusted) = &cover.trusted_text
                && let Some(now) = read_small(&cover.path)
            {
                if could_write && without_doubtful_lines(&now, trusted) != now {
                    return Err(Uncovered(cover.path.clone()));
                }
                cover.trusted_text = Some(now);
                cover.is_in_doubt = false;
            }
        }
        Ok(())
    }

    fn could_write(&self) -> bool {
        self.is_workspace_open
            .as_ref()
            .is_none_or(|is_open| is_open.load(Ordering::SeqCst))
    }

    /// Doubts a path whose mounts have been moved, since it may have had no cover when it changed.
    fn doubt(&mut self, path: &Path) {
        for cover in self.by_folder.values_mut().flatten() {
            cover.is_in_doubt |= cover.path == path;
        }
    }

    /// Trusts the new text of each config that was replaced only once. That first change was the
    /// user's, since the path was covered then.
    fn trust_texts(&mut self, mut texts: HashMap<PathBuf, String>) {
        for cover in self.by_folder.values_mut().flatten() {
            if cover.trusted_text.is_some()
                && let Some(text) = texts.remove(&cover.path)
                && !cover.is_in_doubt
            {
                cover.trusted_text = Some(text);
            }
        }
    }

    /// Returns the paths that have been replaced. At the first of them, `running` is stopped.
    fn read_changes(&mut self, mut running: Option<Pid>) -> HashMap<PathBuf, Rule> {
        let mut replaced = HashMap::new();
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut events = inotify::Reader::new(&self.inotify, &mut buffer);

        while let Ok(event) = events.next() {
            let Some(covers) = self.by_folder.get_mut(&event.wd()) else {
                continue;
            };
            let name = event
                .file_name()
                .map(|name| OsStr::from_bytes(name.to_bytes()));
            let is_replaced = event
                .events()
                .intersects(ReadFlags::CREATE | ReadFlags::MOVED_TO);

            for cover in covers {
                if cover.path.file_name() != name {
                    continue;
                }
                if cover.was_uncovered {
                    cover.is_in_doubt = true;
                }
                if is_replaced {
                    if let Some(group) = running.take() {
                        let _ = kill_process_group(group, Signal::STOP);
                    }
                    cover.was_uncovered = true;
                    replaced.insert(cover.path.clone(), cover.rule);
                }
            }
        }
        replaced
    }
}

impl Cover {
    fn new(path: PathBuf, rule: Rule) -> Self {
        let is_config = rule == Rule::ReadOnly
            && (path.ends_with("config") || path.ends_with("config.worktree"));
        let trusted_text = if is_config { read_small(&path) } else { None };
        Self {
            path,
            rule,
            trusted_text,
            was_uncovered: false,
            is_in_doubt: false,
        }
    }

    /// Takes the lines that the command may have added out of a git config, and says so. The whole
    /// file is kept beside it, in case the user wrote those lines.
    fn undo_doubtful_lines(&self) -> Option<Note> {
        if !self.is_in_doubt {
            return None;
        }
        let trusted = self.trusted_text.as_ref()?;
        let now = read_small(&self.path)?;
        let kept = without_doubtful_lines(&now, trusted);
        if kept == now {
            return None;
        }

        let refused = self.path.with_added_extension(refused_extension());
        fs::rename(&self.path, &refused).ok()?;
        let mut file = File::create_new(&self.path).ok()?;
        file.write_all(kept.as_bytes()).ok()?;

        Some(Note::LinesUndone {
            path: self.path.clone(),
            kept: refused,
        })
    }
}
