//! Checkpoints: a workspace's files, byte for byte, in a git directory of our own. No git program runs and no git config
//! of the workspace is read, so no hook, filter or line-end conversion applies.
//!
//! A checkpoint is a tree, with a ref under `refs/checkpoints`. It has three entries:
//!
//! - `files`, the workspace. A mode keeps all the permission bits, and the flags of `entry.rs`. What is not held is an entry
//!   with a submodule's mode, whose id changes when it does.
//! - `ignores`, the ignore rules as they stood.
//! - `references`, where the workspace's repositories pointed. `repository/` keeps their objects.
//!
//! A checkpoint of the first format has no `references` and no flags, and lacks whatever its rules ignore.
//!
//! This crate is internal, and its interface may change in any release.

mod compare;
mod entry;
mod ignores;
mod kinds;
mod lookup;
mod nodes;
mod nofollow;
mod objects;
mod pins;
mod renames;
mod repository;
mod restore;
mod scan;
mod selection;
mod shelf;
mod stamp;
mod tracked;

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use masks::Masks;
use rayon::prelude::*;

pub use crate::compare::{Change, Weight};
pub use crate::entry::{Entry, Form};
use crate::ignores::{Ignores, Matchers, Source};
pub use crate::kinds::database_of;
use crate::lookup::Known;
use crate::nodes::Node;
pub use crate::nofollow::read_regular;
use crate::objects::{Objects, Parts};
use crate::pins::{Pin, Pins};
use crate::repository::Repositories;
pub use crate::restore::Restoration;
use crate::scan::Scan;
pub use crate::selection::{Request, Selection};
use crate::shelf::Shelf;
use crate::tracked::Indexes;

#[derive(Clone, Copy)]
pub struct Limits {
    /// A larger file is watched but not held, unless git tracks it or it is wanted.
    pub file_bytes: u64,
    /// No larger file is held at all.
    pub named_file_bytes: u64,
    /// An ignored folder with more files or bytes than these two is left out.
    pub ignored_folder_files: u64,
    pub ignored_folder_bytes: u64,
    /// Of the files that git does not track, the largest are watched but not held once they come to more than this.
    pub workspace_bytes: u64,
    /// Past this, they are watched by their sizes and times instead of their bytes.
    pub hashed_bytes: u64,
    /// A workspace with more files and folders to watch gets no checkpoint.
    pub files: u64,
    /// What older checkpoints may take on disk, besides the newest. Past it, those that were used longest ago go.
    pub stored_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            file_bytes: 20 << 20,
            named_file_bytes: 256 << 20,
            ignored_folder_files: 1000,
            ignored_folder_bytes: 64 << 20,
            workspace_bytes: 1 << 30,
            hashed_bytes: 16 << 30,
            files: 2_000_000,
            stored_bytes: 2 << 30,
        }
    }
}

/// An earlier checkpoint that a new one will be compared with. The new one looks at every file that it held.
#[derive(Clone, Copy)]
pub enum Like<'a> {
    /// What it did not ignore is not ignored now either, so that ignoring a file does not hide a change to it.
    Baseline(&'a str),
    /// The bulk that it ignored is left out now too, so that taking a `.gitignore` away does not bring that in.
    Target(&'a str),
}

/// What a checkpoint must hold, and what it must not.
#[derive(Clone, Copy, Default)]
pub struct Scope<'a> {
    pub like: Option<Like<'a>>,
    /// The files and folders that a plan lists, by their paths in the workspace. They are held even if git ignores them.
    pub wanted: &'a [PathBuf],
    /// The file that a file tool is changing. It is held from now on.
    pub edited: Option<&'a Path>,
    /// Absolute paths to leave out.
    pub hidden: &'a [PathBuf],
    /// The git directory of the repository whose top the workspace is.
    pub repository: Option<&'a Path>,
}

pub struct Taken {
    pub id: String,
    /// What is too big, too deep or unreadable.
    pub uncovered: Vec<PathBuf>,
    /// The absolute paths of the `.env` files and their like.
    pub env_files: Vec<PathBuf>,
    /// The absolute paths of the git directories in the workspace's folders.
    pub repositories: Vec<PathBuf>,
}

/// Those of one workspace. Every method blocks.
pub struct Checkpoints {
    store: PathBuf,
    workspace: PathBuf,
    limits: Limits,
    objects: Objects,
    matchers: Matchers,
    indexes: Indexes,
    pins: Pins,
    /// Held while anything is written or deleted.
    memory: Mutex<Memory>,
}

struct Memory {
    /// The files as they were last seen, so that only those that have changed are read.
    seen: Vec<Node>,
    shelf: Shelf,
    repositories: Repositories,
}

impl<'a> Like<'a> {
    fn id(self) -> &'a str {
        let (Self::Baseline(id) | Self::Target(id)) = self;
        id
    }
}

impl Checkpoints {
    pub fn new(git_dir: &Path, workspace: &Path, limits: Limits) -> Self {
        let shelf = Shelf::new(git_dir, limits.stored_bytes);
        Self {
            store: git_dir.to_owned(),
            workspace: workspace.to_owned(),
            limits,
            objects: Objects::new(git_dir),
            matchers: Matchers::default(),
            indexes: Indexes::default(),
            pins: Pins::new(git_dir),
            memory: Mutex::new(Memory {
                seen: Vec::new(),
                shelf,
                repositories: Repositories::new(git_dir),
            }),
        }
    }

    pub fn take(&self, scope: &Scope<'_>) -> io::Result<Taken> {
        let mut memory = self.lock();
        memory.shelf.prepare(&self.objects)?;
        let root = nofollow::open_workspace(&self.workspace)?;
        let pinned = self.pins.all().into_iter().map(|pin| pin.path).collect();
        let (mut nodes, findings) =
            Scan::new(self, scope, pinned)?.run(&root, std::mem::take(&mut memory.seen))?;
        nodes::fit_to_limits(&mut nodes, self.limits);
        let files = nodes::store(&root, &mut nodes, &self.objects, self.limits)?;
        let kept =
            memory
                .repositories
                .keep(&self.workspace, scope.repository, &findings.repositories);
        let ignores = Source::encode(&findings.ignores);
        let references = Some(self.objects.put_blob(&kept.references)?);
        let id = self.objects.put_checkpoint(Parts {
            files,
            ignores: self.objects.put_blob(&ignores)?,
            references,
        })?;

        if let Some(path) = scope.edited
            && (findings.is_edited_file_ignored
                || Ignores::decode(&ignores, &self.matchers).ignore(&self.workspace, path, false))
        {
            self.pins.add(Pin {
                path: path.to_owned(),
                checkpoint: id.to_string(),
            })?;
        }
        let mut uncovered = kept.uncovered;
        nodes::list_uncovered(&nodes, Path::new(""), &mut uncovered);
        memory.seen = nodes;
        for used in scope
            .like
            .map(|like| objects::parse(like.id()))
            .transpose()?
            .into_iter()
            .chain([id])
        {
            memory.shelf.mark_used(used)?;
        }
        memory.shelf.prune(&self.objects, id)?;
        Ok(Taken {
            id: id.to_string(),
            uncovered,
            env_files: findings.env_files,
            repositories: findings.repositories,
        })
    }

    /// Whether a checkpoint is still there.
    pub fn has(&self, checkpoint: &str) -> bool {
        self.parts(checkpoint).is_ok()
    }

    /// What has happened between two checkpoints: to files and folders, in the order of their paths, and then what the
    /// repositories have lost.
    pub fn changes(&self, before: &str, after: &str) -> io::Result<Vec<Change>> {
        Ok([
            self.file_changes(before, after)?,
            self.lost_references(before, after)?,
        ]
        .concat())
    }

    /// The changes that take the workspace from how it is `now` back to `target`.
    pub fn reversal(&self, now: &str, target: &str) -> io::Result<Vec<Change>> {
        let lost = self.lost_references(target, now)?.into_iter();
        let found = lost.map(|change| Change {
            before: change.after,
            after: change.before,
            ..change
        });
        Ok(self
            .file_changes(now, target)?
            .into_iter()
            .chain(found)
            .collect())
    }

    /// Every path that differs between two checkpoints, also those of references that have only moved on.
    pub fn touched(&self, before: &str, after: &str) -> io::Result<Vec<PathBuf>> {
        let files = self
            .file_changes(before, after)?
            .into_iter()
            .map(|change| change.path);
        Ok(files.chain(self.moved_references(before, after)?).collect())
    }

    pub fn entry(&self, checkpoint: &str, path: &Path) -> io::Result<Option<Entry>> {
        let known = self.look_up(checkpoint, path)?;
        match self
            .pins
            .all()
            .into_iter()
            .find(|pin| known == Known::Unknown && pin.path == path)
        {
            Some(pin) => Ok(self.look_up(&pin.checkpoint, path)?.entry()),
            None => Ok(known.entry()),
        }
    }

    /// A file's bytes, or a link's target.
    pub fn contents(&self, entry: Entry) -> io::Result<Vec<u8>> {
        self.objects.get(entry.id)
    }

    /// Makes each of the changes in the workspace. A file that is no longer as their `before` says is left alone.
    pub fn restore(&self, changes: &[Change]) -> io::Result<Restoration> {
        let mut memory = self.lock();
        memory.shelf.flush()?;
        let mut restoration = restore::apply(&self.objects, &self.workspace, changes)?;
        for change in changes
            .iter()
            .filter(|change| change.has_form(Form::Reference))
        {
            match memory.repositories.restore(&self.workspace, change) {
                Ok(()) => restoration.files += 1,
                Err(error) => restoration.failures.push((change.path.clone(), error)),
            }
        }
        Ok(restoration)
    }

    pub fn has_tracked_files(&self) -> bool {
        self.indexes
            .around(&self.workspace)
            .under(&self.workspace)
            .next()
            .is_some()
    }

    /// Those of these values that a tracked file holds, as it is staged. They are no secrets of this machine.
    pub fn tracked_values(&self, masks: &Masks) -> HashSet<String> {
        let tracked = self.indexes.around(&self.workspace);
        let files: Vec<(&Path, objects::Id)> = tracked.under(&self.workspace).collect();
        let values_in = |(path, staged): &(&Path, objects::Id)| {
            let bytes = read_regular(&self.workspace.join(path), self.limits.file_bytes)
                .unwrap_or_default();
            let mut values: Vec<String> = masks.found_in(&bytes).map(str::to_owned).collect();
            // Otherwise a command that copied a secret into a tracked file would have unmasked it.
            if !values.is_empty() && objects::hash_blob(&bytes).ok() != Some(*staged) {
                values.clear();
            }
            values
        };
        files.par_iter().flat_map_iter(values_in).collect()
    }

    fn parts(&self, checkpoint: &str) -> io::Result<Parts> {
        self.objects.checkpoint(objects::parse(checkpoint)?)
    }

    fn ignores(&self, checkpoint: &str) -> io::Result<Ignores> {
        Ok(Ignores::decode(
            &self.objects.get(self.parts(checkpoint)?.ignores)?,
            &self.matchers,
        ))
    }

    fn lock(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
