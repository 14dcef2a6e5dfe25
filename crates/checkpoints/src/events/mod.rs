//! Learns from the system's file events which paths have changed since the last scan.
//!
//! A scan has each folder watched before it lists it, so no change falls between the two. Whatever
//! events cannot vouch for counts as changed: a folder on a network file system, or the whole
//! workspace if events were lost or there are too few watches.

#[cfg_attr(target_os = "linux", path = "inotify.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod system;
mod touched;

use std::collections::HashMap;
use std::ffi::OsString;
use std::mem;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use rustix::fd::OwnedFd;

use self::system::Queue;
pub(crate) use self::touched::Touched;
use crate::nofollow::open_workspace;
use crate::{Listed, list_unignored};

type WatchId = i32;

#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
enum Event {
    /// Something changed at this name in a folder. With an empty name, the folder itself did.
    Changed { folder: WatchId, name: OsString },
    /// The folder is no longer watched.
    Unwatched { folder: WatchId },
    /// There were more events than the queue holds.
    Lost,
}

/// Returns how many folders of one workspace may be watched. That is half of what the system
/// allows, since the user's editor needs watches too.
pub(crate) fn watch_limit() -> u64 {
    system::system_limit().unwrap_or(0) / 2
}

/// Whether file events can stand in for scanning a workspace.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EventCoverage {
    Complete,
    /// The workspace has more folders than this, which is how many may be watched.
    TooManyFolders {
        limit: u64,
    },
    /// The system has no such events, or the workspace is on a file system that others write to.
    Unavailable,
}

impl EventCoverage {
    /// Counts a workspace's folders, but not those that git ignores.
    pub fn of(workspace: &Path) -> Self {
        if !open_workspace(workspace).is_ok_and(|root| system::is_local(&root)) {
            return Self::Unavailable;
        }
        let limit = watch_limit();
        let mut folders = 1;
        list_unignored(workspace, Path::new(""), |_, listed| {
            folders += u64::from(listed == Listed::Folder);
            if folders > limit {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        if folders > limit {
            Self::TooManyFolders { limit }
        } else {
            Self::Complete
        }
    }
}

/// The watches on one workspace. The paths that its methods take are from the workspace's top.
pub(crate) struct Watcher {
    /// This is `None` until the first scan, and from when the watches have run out.
    queue: Option<Queue>,
    has_started: bool,
    limit: u64,
    folders: HashMap<WatchId, WatchedFolder>,
    /// What may have changed since the last scan began.
    touched: Touched,
}

struct WatchedFolder {
    path: PathBuf,
    /// Whether a scan has come across it since [`Watcher::forget_unseen`] was last called.
    was_seen: bool,
}

impl Watcher {
    pub fn new(limit: u64) -> Self {
        Self {
            queue: None,
            has_started: false,
            limit,
            folders: HashMap::new(),
            touched: Touched::EVERYTHING,
        }
    }

    /// Returns what may have changed since the last scan began, for the one that begins now.
    pub fn begin_scan(&mut self) -> Touched {
        if !mem::replace(&mut self.has_started, true) {
            self.queue = Queue::open().ok();
        }
        self.read_events();
        mem::take(&mut self.touched)
    }

    /// Returns what may have changed since the scan that is under way began.
    pub fn touched_meanwhile(&mut self) -> &Touched {
        self.read_events();
        &self.touched
    }

    /// Watches an open folder. Returns whether that very folder was already watched at this path.
    pub fn watch(&mut self, folder: &OwnedFd, path: &Path) -> bool {
        let Some(queue) = &self.queue else {
            return false;
        };
        if !system::is_local(folder) {
            self.distrust(path);
            return false;
        }

        let Ok(id) = queue.watch(folder) else {
            self.give_up();
            return false;
        };
        let watched = WatchedFolder {
            path: path.to_owned(),
            was_seen: true,
        };
        let earlier = self.folders.insert(id, watched);
        if self.folders.len() as u64 > self.limit {
            self.give_up();
        }
        earlier.is_some_and(|earlier| earlier.path == path)
    }

    /// Has the next scan look at a path, whatever the events say.
    pub fn distrust(&mut self, path: &Path) {
        self.touched.add(path);
    }

    /// After a full scan, ends the watches on folders that have left the workspace or its
    /// checkpoints.
    pub fn forget_unseen(&mut self) {
        let Some(queue) = &self.queue else {
            return;
        };
        self.folders.retain(|id, folder| {
            if !folder.was_seen {
                queue.unwatch(*id);
            }
            mem::take(&mut folder.was_seen)
        });
    }

    /// Hands every watch back to the system, where other programs may be short of them.
    fn give_up(&mut self) {
        self.queue = None;
        self.folders = HashMap::new();
    }

    fn read_events(&mut self) {
        let Some(queue) = &self.queue else {
            self.touched = Touched::EVERYTHING;
            return;
        };
        for event in queue.read() {
            match event {
                Event::Changed { folder, name } => {
                    if let Some(folder) = self.folders.get(&folder) {
                        self.touched.add(&folder.path.join(name));
                    }
                }
                Event::Unwatched { folder } => {
                    if let Some(folder) = self.folders.remove(&folder) {
                        self.touched.add(&folder.path);
                    }
                }
                Event::Lost => self.touched = Touched::EVERYTHING,
            }
        }
    }
}
