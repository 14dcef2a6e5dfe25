//! The folders in which sessions' commands keep their temporary files and caches, and the sandbox's
//! [`Space`] for each.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::{Duration, SystemTime};

use channel::random_id;
use protocol::SessionId;
use sandbox::{Sandbox, Space};

use crate::util::{is_older_than, lock};

/// A session's folders outlive a restart, since a command that waits for approval may need them.
/// They go once they have been unused for this long.
const LIFETIME: Duration = Duration::from_secs(3 * 24 * 3600);
const SWEEP_INTERVAL: Duration = Duration::from_secs(3600);

/// The folder of what checks see has the name of its work space, with this extension.
const CHECKS: &str = "checks";
/// A folder gets this extension when it is about to be deleted.
const DOOMED: &str = "deleted";

/// Every session's spaces.
pub(crate) struct Spaces {
    sandbox: Arc<Sandbox>,
    /// The folder that holds all of theirs.
    root: PathBuf,
    /// The spaces that are in use, by their folders. A folder must never have two at once.
    in_use: Mutex<HashMap<PathBuf, Weak<Space>>>,
}

impl Spaces {
    /// Starts to delete what a crash has left in `root`, and what nobody uses any more.
    pub fn new(sandbox: Arc<Sandbox>, root: PathBuf) -> Arc<Self> {
        let spaces = Arc::new(Self {
            sandbox,
            root,
            in_use: Mutex::default(),
        });
        let weak = Arc::downgrade(&spaces);
        thread::spawn(move || {
            while let Some(spaces) = weak.upgrade() {
                spaces.sweep();
                drop(spaces);
                thread::sleep(SWEEP_INTERVAL);
            }
        });
        spaces
    }

    /// Returns the space of a session's commands, jobs and checks.
    pub fn for_work(&self, id: &SessionId) -> Arc<Space> {
        self.space_in(self.work_folder(id))
    }

    /// Returns the space of its planning commands and rehearsals, which cannot reach the other.
    pub fn for_planning(&self, id: &SessionId) -> Arc<Space> {
        self.space_in(self.planning_folder(id))
    }

    /// Returns the folder that holds what a session's checks see in place of unreviewed folders. It
    /// is outside the session's spaces, so its commands cannot reach it.
    pub fn check_folder(&self, id: &SessionId) -> PathBuf {
        self.work_folder(id).with_added_extension(CHECKS)
    }

    /// Deletes all of a session's folders. It blocks.
    pub fn delete_folders_of(&self, id: &SessionId) {
        delete_folder(&self.check_folder(id));
        delete_folder(&self.planning_folder(id));
        delete_folder(&self.work_folder(id));
    }

    fn work_folder(&self, id: &SessionId) -> PathBuf {
        self.root.join(id.as_str())
    }

    fn planning_folder(&self, id: &SessionId) -> PathBuf {
        self.work_folder(id).with_added_extension("planning")
    }

    fn space_in(&self, folder: PathBuf) -> Arc<Space> {
        let mut in_use = lock(&self.in_use);
        // Commands write only to the folders inside, so nothing else shows that this one is used.
        if let Ok(opened) = File::open(&folder) {
            let _ = opened.set_modified(SystemTime::now());
        }
        if let Some(space) = in_use.get(&folder).and_then(Weak::upgrade) {
            return space;
        }
        let space = Arc::new(self.sandbox.space(folder.clone()));
        in_use.insert(folder, Arc::downgrade(&space));
        space
    }

    fn sweep(&self) {
        for entry in fs::read_dir(&self.root).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir())
                && let Some(doomed) = self.tidy(entry.path())
            {
                delete_folder(&doomed);
            }
        }
    }

    /// Tidies a folder that is not in use. What is to go is only moved, so that no session has to
    /// wait for the deleting. This returns where it now is.
    fn tidy(&self, folder: PathBuf) -> Option<PathBuf> {
        let has_extension = |wanted: &str| folder.extension().is_some_and(|found| found == wanted);
        if has_extension(DOOMED) {
            return Some(folder);
        }

        let mut in_use = lock(&self.in_use);
        in_use.retain(|_, space| space.strong_count() > 0);
        let owner = if has_extension(CHECKS) {
            folder.with_extension("")
        } else {
            folder.clone()
        };
        if in_use.contains_key(&owner) {
            return None;
        }

        let doomed = self.root.join(random_id()).with_added_extension(DOOMED);
        if has_extension(CHECKS) || is_older_than(&folder, LIFETIME) {
            fs::rename(&folder, &doomed).ok()?;
        } else {
            sandbox::move_out_leftovers(&folder, &doomed);
        }
        Some(doomed)
    }
}

fn delete_folder(folder: &Path) {
    sandbox::empty_folder(folder);
    let _ = fs::remove_dir(folder);
}
