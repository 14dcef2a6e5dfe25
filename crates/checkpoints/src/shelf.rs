//! The git directory: which checkpoints it keeps, and for how long. A ref's time is its checkpoint's last use.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::SystemTime;

use crate::entry::{Entry, Form};
use crate::objects::{Id, Objects, parse};

pub(crate) struct Shelf {
    git_dir: PathBuf,
    refs: PathBuf,
    limit: u64,
    /// The limit, and what the newest checkpoint took when the others were last pruned.
    prune_at: u64,
    is_measured: bool,
}

impl Shelf {
    pub fn new(git_dir: &Path, limit: u64) -> Self {
        let refs = git_dir.join("refs/checkpoints");
        Self {
            git_dir: git_dir.to_owned(),
            refs,
            limit,
            prune_at: limit,
            is_measured: false,
        }
    }

    pub fn prepare(&mut self, objects: &Objects) -> io::Result<()> {
        if !self.is_measured {
            [&self.refs, &self.git_dir.join("objects")]
                .into_iter()
                .try_for_each(fs::create_dir_all)?;
            fs::write(self.git_dir.join("HEAD"), "ref: refs/heads/main\n")?;
            objects.bytes.store(
                objects.all().map(|id| objects.size(id)).sum(),
                Ordering::Relaxed,
            );
            self.is_measured = true;
        }
        Ok(())
    }

    pub fn mark_used(&self, id: Id) -> io::Result<()> {
        let mut file = File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(self.refs.join(id.to_string()))?;
        file.write_all(format!("{id}\n").as_bytes())?;
        file.set_modified(SystemTime::now())
    }

    /// What a restore overwrites must survive a power cut.
    pub fn flush(&self) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        rustix::fs::syncfs(File::open(&self.git_dir)?)?;
        #[cfg(not(target_os = "linux"))]
        rustix::fs::sync();
        Ok(())
    }

    /// Goes down to three quarters of the limit, so that it is not needed again at once. The newest checkpoint does not count,
    /// or in a large workspace it would leave no room for the one that it is to be compared with.
    pub fn prune(&mut self, objects: &Objects, newest: Id) -> io::Result<()> {
        if objects.bytes.load(Ordering::Relaxed) <= self.prune_at {
            return Ok(());
        }
        let used = |entry: fs::DirEntry| {
            Some((
                entry.metadata().ok()?.modified().ok()?,
                parse(entry.file_name().to_str()?).ok()?,
            ))
        };
        let mut refs: Vec<(SystemTime, Id)> = fs::read_dir(&self.refs)?
            .flatten()
            .filter_map(used)
            .collect();
        refs.sort_by_key(|(time, id)| std::cmp::Reverse((*id == newest, *time)));
        let (mut kept, mut bytes, mut is_full) = (HashSet::new(), 0, false);
        let mut newest_bytes = 0;
        for (_, id) in refs {
            let mut more = HashSet::new();
            let is_whole = !is_full && reach(objects, Entry::folder(id), &kept, &mut more).is_ok();
            let size: u64 = more.iter().map(|id| objects.size(*id)).sum();
            if id == newest {
                newest_bytes = size;
            }
            is_full |= bytes + size > newest_bytes + self.limit / 4 * 3;
            if is_whole && !is_full {
                bytes += size;
                kept.extend(more);
            } else {
                fs::remove_file(self.refs.join(id.to_string()))?;
            }
        }
        objects
            .all()
            .filter(|id| !kept.contains(id))
            .try_for_each(|id| fs::remove_file(objects.path(id)))?;
        objects.bytes.store(bytes, Ordering::Relaxed);
        self.prune_at = self.limit + newest_bytes;
        Ok(())
    }
}

/// Adds the objects that `entry` needs and `kept` lacks.
fn reach(
    objects: &Objects,
    entry: Entry,
    kept: &HashSet<Id>,
    more: &mut HashSet<Id>,
) -> io::Result<()> {
    // A file for which this checkpoint had no room keeps its contents if another has stored them.
    if !kept.contains(&entry.id) && more.insert(entry.id) && entry.form() == Form::Folder {
        objects
            .tree(entry.id)?
            .into_iter()
            .try_for_each(|(_, child)| reach(objects, child, kept, more))?;
    }
    Ok(())
}
