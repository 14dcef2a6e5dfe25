//! Checkpoints: a workspace's files, byte for byte, in a git directory of our own. No git program runs and no git config
//! of the workspace is read, so no hook, filter or line-end conversion applies.
//!
//! A checkpoint is a tree with the entries `files` and `ignores`, and a ref under `refs/checkpoints`. A file's mode keeps
//! all its permission bits. What cannot be held is an entry with a submodule's mode, whose id changes when it does.
//!
//! This crate is internal, and its interface may change in any release.

mod compare;
mod ignores;
mod nofollow;
mod objects;
mod restore;
mod scan;
mod shelf;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use crate::compare::Change;
use crate::ignores::{Ignores, Matchers};
pub use crate::objects::{Entry, Form};
use crate::objects::{Objects, Parts};
pub use crate::restore::Restoration;
use crate::scan::{Node, Scan};
use crate::shelf::Shelf;

#[derive(Clone, Copy)]
pub struct Limits {
    /// A larger file is left out, and named.
    pub file_bytes: u64,
    /// Past either of these two, a workspace gets no checkpoint.
    pub files: u64,
    pub workspace_bytes: u64,
    /// On disk. Past it, the checkpoints that were used longest ago go.
    pub stored_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { file_bytes: 20 << 20, files: 200_000, workspace_bytes: 1 << 30, stored_bytes: 2 << 30 }
    }
}

/// Whose ignore rules a checkpoint follows.
#[derive(Clone, Copy)]
pub enum Rules<'a> {
    Current,
    /// It also holds what this checkpoint did not ignore, so that ignoring a file does not hide a change to it.
    Loosest(&'a str),
    /// It also ignores what this checkpoint did, so that restoring a `.gitignore` does not bring ignored files in.
    Strictest(&'a str),
}

pub struct Taken {
    pub id: String,
    /// What is too big, too deep or unreadable.
    pub uncovered: Vec<PathBuf>,
}

/// Those of one workspace. Every method blocks.
pub struct Checkpoints {
    workspace: PathBuf,
    limits: Limits,
    objects: Objects,
    matchers: Matchers,
    /// Held while anything is written or deleted.
    memory: Mutex<Memory>,
}

struct Memory {
    /// The files as they were last seen, so that only those that have changed are read.
    seen: Vec<Node>,
    shelf: Shelf,
}

impl Checkpoints {
    pub fn new(git_dir: &Path, workspace: &Path, limits: Limits) -> Self {
        let memory = Mutex::new(Memory { seen: Vec::new(), shelf: Shelf::new(git_dir, limits.stored_bytes) });
        let objects = Objects::new(git_dir);
        Self { workspace: workspace.to_owned(), limits, objects, matchers: Matchers::default(), memory }
    }

    /// `hidden` are absolute paths to leave out.
    pub fn take(&self, rules: Rules<'_>, hidden: &[PathBuf]) -> io::Result<Taken> {
        let mut memory = self.lock();
        let (baseline, strict) = match rules {
            Rules::Current => (None, None),
            Rules::Loosest(id) => (Some(id), None),
            Rules::Strictest(id) => (None, Some(id)),
        };
        let [loosest, strictest] = [baseline, strict].map(|id| id.map(|id| self.ignores(id)).transpose());
        memory.shelf.prepare(&self.objects)?;
        let mut found = Scan::new(self, loosest?, strictest?, hidden).run(std::mem::take(&mut memory.seen))?;
        if let Some(id) = strict {
            found.ignores = Ignores::join(found.ignores, self.objects.get(self.parts(id)?.ignores)?);
        }
        let ignores = self.objects.put_blob(&found.ignores)?;
        let id = self.objects.put_checkpoint(found.files, ignores)?;
        memory.seen = found.nodes;
        for id in baseline.or(strict).map(objects::parse).transpose()?.into_iter().chain([id]) {
            memory.shelf.mark_used(id)?;
        }
        memory.shelf.prune(&self.objects, id)?;
        Ok(Taken { id: id.to_string(), uncovered: found.uncovered })
    }

    /// In the order of their paths, folders included. What is ignored in `rules` is left out; with none, what is ignored
    /// at either end.
    pub fn changes(&self, before: &str, after: &str, rules: Option<&str>) -> io::Result<Vec<Change>> {
        let judges = rules.map_or(vec![before, after], |id| vec![id]);
        let ignores: Vec<Ignores> = judges.into_iter().map(|id| self.ignores(id)).collect::<io::Result<_>>()?;
        let is_ignored =
            |path: &Path, is_folder: bool| ignores.iter().any(|rules| rules.ignore(&self.workspace, path, is_folder));
        compare::trees(&self.objects, self.parts(before)?.files, self.parts(after)?.files, &is_ignored)
    }

    pub fn entry(&self, checkpoint: &str, path: &Path) -> io::Result<Option<Entry>> {
        let mut found = Entry::folder(self.parts(checkpoint)?.files);
        for name in path {
            let entries = if found.form() == Form::Folder { self.objects.tree(found.id)? } else { Vec::new() };
            let Some((_, entry)) = entries.into_iter().find(|(known, _)| known == name) else { return Ok(None) };
            found = entry;
        }
        Ok(Some(found))
    }

    /// A file's bytes, or a link's target.
    pub fn contents(&self, entry: Entry) -> io::Result<Vec<u8>> {
        self.objects.get(entry.id)
    }

    /// Makes each of the changes in the workspace. A file that is no longer as their `before` says is left alone.
    pub fn restore(&self, changes: &[Change]) -> io::Result<Restoration> {
        let memory = self.lock();
        memory.shelf.flush()?;
        restore::apply(&self.objects, &self.workspace, changes)
    }

    fn parts(&self, checkpoint: &str) -> io::Result<Parts> {
        self.objects.checkpoint(objects::parse(checkpoint)?)
    }

    fn ignores(&self, checkpoint: &str) -> io::Result<Ignores> {
        Ok(Ignores::decode(&self.objects.get(self.parts(checkpoint)?.ignores)?, &self.matchers))
    }

    fn lock(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
