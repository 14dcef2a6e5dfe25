//! Looks after the checkpoints' git directory: which checkpoints it keeps, and for how long. The
//! time of a ref's file is its checkpoint's last use.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs::{self, DirEntry, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::entry::Entry;
use crate::objects::{Id, ObjectStore, parse_id};

pub(crate) struct Storage {
    git_dir: PathBuf,
    refs: PathBuf,
    /// The room that the checkpoints before the newest may take.
    limit: u64,
    /// The limit, plus what the newest checkpoint took when the others were last pruned.
    prune_at: u64,
    is_prepared: bool,
}

/// The ref that keeps one checkpoint.
struct CheckpointRef {
    id: Id,
    last_used: SystemTime,
}

impl Storage {
    pub fn new(git_dir: &Path, limit: u64) -> Self {
        Self {
            git_dir: git_dir.to_owned(),
            refs: git_dir.join("refs/checkpoints"),
            limit,
            prune_at: limit,
            is_prepared: false,
        }
    }

    /// Makes the git directory and measures its objects, the first time that it is called.
    pub fn prepare(&mut self, objects: &ObjectStore) -> io::Result<()> {
        if self.is_prepared {
            return Ok(());
        }
        fs::create_dir_all(&self.refs)?;
        fs::create_dir_all(self.git_dir.join("objects"))?;
        fs::write(self.git_dir.join("HEAD"), "ref: refs/heads/main\n")?;
        objects.set_disk_usage(objects.all().map(|id| objects.size(id)).sum());
        self.is_prepared = true;
        Ok(())
    }

    /// Gives a checkpoint a ref if it has none, and records that it was used now.
    pub fn mark_used(&self, id: Id) -> io::Result<()> {
        let mut file = File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(self.ref_path(id))?;
        file.write_all(format!("{id}\n").as_bytes())?;
        file.set_modified(SystemTime::now())
    }

    /// Syncs the checkpoints to disk, so that what a restore overwrites survives a power cut.
    pub fn sync(&self) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        rustix::fs::syncfs(File::open(&self.git_dir)?)?;
        #[cfg(not(target_os = "linux"))]
        rustix::fs::sync();
        Ok(())
    }

    /// Deletes the checkpoints that were used longest ago, if the limit has been passed.
    ///
    /// It goes down to three quarters of the limit, so that it is not needed again at once. The
    /// newest checkpoint does not count. Otherwise, in a large workspace, it would leave no room
    /// for the one that it is to be compared with.
    pub fn prune(&mut self, objects: &ObjectStore, newest: Id) -> io::Result<()> {
        if objects.disk_usage() <= self.prune_at {
            return Ok(());
        }

        let mut kept = HashSet::new();
        let mut kept_bytes = 0;
        let mut newest_bytes = 0;
        let mut is_full = false;
        for id in self.most_recently_used_first(newest)? {
            let mut needed = HashSet::new();
            let is_readable =
                !is_full && add_reachable(objects, Entry::folder(id), &kept, &mut needed).is_ok();
            let needed_bytes: u64 = needed.iter().map(|id| objects.size(*id)).sum();
            if id == newest {
                newest_bytes = needed_bytes;
            }
            if kept_bytes + needed_bytes > newest_bytes + self.limit / 4 * 3 {
                is_full = true;
            }

            if is_readable && !is_full {
                kept_bytes += needed_bytes;
                kept.extend(needed);
            } else {
                fs::remove_file(self.ref_path(id))?;
            }
        }

        for id in objects.all() {
            if !kept.contains(&id) {
                objects.delete(id)?;
            }
        }
        objects.set_disk_usage(kept_bytes);
        self.prune_at = self.limit + newest_bytes;
        Ok(())
    }

    /// Lists the checkpoints. `newest` comes first, whatever the clock has done.
    fn most_recently_used_first(&self, newest: Id) -> io::Result<Vec<Id>> {
        let mut refs: Vec<CheckpointRef> = fs::read_dir(&self.refs)?
            .flatten()
            .filter_map(CheckpointRef::read)
            .collect();
        refs.sort_by_key(|stored| Reverse((stored.id == newest, stored.last_used)));
        Ok(refs.iter().map(|stored| stored.id).collect())
    }

    fn ref_path(&self, id: Id) -> PathBuf {
        self.refs.join(id.to_string())
    }
}

impl CheckpointRef {
    fn read(file: DirEntry) -> Option<Self> {
        Some(Self {
            id: parse_id(file.file_name().to_str()?).ok()?,
            last_used: file.metadata().ok()?.modified().ok()?,
        })
    }
}

/// Adds to `needed` the objects that `entry` needs and `kept` lacks.
///
/// An uncovered entry counts too. So a file for which this checkpoint had no room keeps its
/// contents, if another checkpoint has stored them.
fn add_reachable(
    objects: &ObjectStore,
    entry: Entry,
    kept: &HashSet<Id>,
    needed: &mut HashSet<Id>,
) -> io::Result<()> {
    if kept.contains(&entry.id) {
        return Ok(());
    }
    let is_new = needed.insert(entry.id);
    if is_new && entry.is_folder() {
        for (_, child) in objects.tree(entry.id)? {
            add_reachable(objects, child, kept, needed)?;
        }
    }
    Ok(())
}
