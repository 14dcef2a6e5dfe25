//! Checkpoints: a workspace's files, byte for byte, in a git directory of our own. No git program
//! runs and no git config of the workspace is read, so no hook, filter or line-end conversion
//! applies.
//!
//! A checkpoint treats each path in one of three ways. It *holds* a file whose contents it has, and
//! can restore it. It *watches* one that is too big or cannot be read, and can tell only that it
//! has changed. It *leaves out* most of a large ignored folder, which it calls *partial*.
//!
//! # How it works
//!
//! [`Checkpoints::take`] looks the workspace over (`scan/`), or only the places that file events
//! point to (`events/`). It stores the files that have changed
//! (`nodes.rs`), and backs up the workspace's repositories (`repository/`).
//! [`Checkpoints::changes`] compares two checkpoints (`compare.rs`). To go back,
//! [`Checkpoints::select`] chooses among the changes (`selection.rs`), and
//! [`Checkpoints::restore`] makes them (`restore.rs`).
//!
//! # The stored format
//!
//! A checkpoint is a git tree, with a ref under `refs/checkpoints`. It has three entries:
//!
//! - `files` is the workspace. A mode keeps all the permission bits, and the flags of `entry.rs`.
//!   What is only watched has a submodule's mode, and an id that changes when it does.
//! - `ignores` has the ignore rules as they stood.
//! - `references` says where the branches, tags and stashes of the workspace's repositories
//!   pointed.
//!
//! A checkpoint of the first format has no `references` and no flags, and lacks whatever its rules
//! ignore.
//!
//! # Errors
//!
//! An [`io::Error`] that does not come from the system holds an [`i18n::Message`] for the user.
//!
//! This crate is internal, and its interface may change in any release.

mod change;
mod compare;
mod databases;
mod entry;
mod error;
mod events;
mod ignores;
mod index;
mod known_files;
mod listing;
mod lookup;
mod names;
mod nodes;
mod nofollow;
mod objects;
mod options;
mod pins;
mod records;
mod renames;
mod repository;
mod restore;
mod scan;
mod selection;
mod stamp;
mod storage;
mod unannounced;

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use masks::Masks;
use rayon::prelude::*;

pub use crate::change::{Change, Importance};
pub use crate::databases::database_of;
pub use crate::entry::{Entry, EntryKind};
pub use crate::events::EventCoverage;
use crate::events::Watcher;
use crate::ignores::{IgnoreFile, IgnoreRules, MatcherCache};
use crate::index::IndexCache;
use crate::known_files::KnownFiles;
pub use crate::listing::{Listed, list_unignored};
use crate::lookup::Lookup;
use crate::nodes::Totals;
pub use crate::nofollow::read_regular;
use crate::objects::{Id, ObjectStore, Parts, hash_blob, parse_id};
pub use crate::options::{CompareWith, Limits, Method, Scope};
use crate::pins::{Pin, Pins};
use crate::repository::Repositories;
pub use crate::restore::{Restoration, RestoreFailure};
use crate::scan::{Scan, Scanned};
pub use crate::selection::{RestoreRequest, Selection};
use crate::storage::Storage;

/// The cache of known files is written again once it lacks one in this many of them.
const UNSAVED_SHARE: u64 = 100;

/// A checkpoint that has just been taken, with what was found on the way.
pub struct Checkpoint {
    pub id: String,
    /// What cannot be restored, because it is too big, too deep or unreadable.
    pub uncovered: Vec<PathBuf>,
    /// The absolute paths of the `.env` files and their like.
    pub env_files: Vec<PathBuf>,
    /// The absolute paths of the git directories in the workspace's folders.
    pub repositories: Vec<PathBuf>,
    /// How many files and folders were looked at to take it.
    pub looked_at: u64,
    /// How many of the files were read.
    pub read: u64,
}

/// The checkpoints of one workspace. Every method blocks.
pub struct Checkpoints {
    /// Our own git directory, in which the checkpoints are stored.
    git_dir: PathBuf,
    workspace: PathBuf,
    limits: Limits,
    objects: ObjectStore,
    matchers: MatcherCache,
    /// The rules that were decoded last, and their id. Most checkpoints have the same ones.
    last_rules: Mutex<Option<(Id, Arc<IgnoreRules>)>>,
    indexes: IndexCache,
    pins: Pins,
    watcher: Mutex<Watcher>,
    /// This lock is held while anything is written or deleted.
    state: Mutex<State>,
}

struct State {
    /// The files as the last scan saw them, so that only those that have changed are read.
    last_scan: Option<Scanned>,
    /// How many files have been read since the cache of known files was written.
    unsaved_files: u64,
    storage: Storage,
    repositories: Repositories,
}

impl Checkpoints {
    /// Prepares to keep checkpoints of `workspace` in `git_dir`. It does not touch the disk yet.
    pub fn new(git_dir: &Path, workspace: &Path, limits: Limits) -> Self {
        Self {
            git_dir: git_dir.to_owned(),
            workspace: workspace.to_owned(),
            limits,
            objects: ObjectStore::new(git_dir),
            matchers: MatcherCache::default(),
            last_rules: Mutex::default(),
            indexes: IndexCache::default(),
            pins: Pins::new(git_dir),
            watcher: Mutex::new(Watcher::new(limits.watched_folders)),
            state: Mutex::new(State {
                last_scan: None,
                unsaved_files: 0,
                storage: Storage::new(git_dir, limits.stored_bytes),
                repositories: Repositories::new(git_dir),
            }),
        }
    }

    /// Takes a checkpoint, and deletes old ones if they take too much room. Nothing is synced.
    pub fn take(&self, scope: &Scope<'_>) -> io::Result<Checkpoint> {
        let mut state = lock(&self.state);
        state.storage.prepare(&self.objects)?;

        let root = nofollow::open_workspace(&self.workspace)?;
        let (mut scanned, tally) = Scan::new(self, scope)?.run(&root, state.last_scan.take())?;
        nodes::fit_to_limits(&mut scanned.nodes, self.limits);
        let files = nodes::store(&root, &mut scanned.nodes, &self.objects, self.limits)?;
        let findings = scanned.findings();

        let repositories = &mut state.repositories;
        let backed_up =
            repositories.back_up(&self.workspace, scope.repository, &findings.repositories);
        let ignores = IgnoreFile::encode(&findings.ignore_files);
        let id = self.objects.put_checkpoint(Parts {
            files,
            references: Some(self.objects.put_blob(&backed_up.references)?),
            ignores: self.objects.put_blob(&ignores)?,
        })?;

        for path in scope.edited {
            let rules = self.ignore_rules(&id.to_string())?;
            if tally.is_edited_file_in_partial_folder || rules.ignores_file(&self.workspace, path) {
                self.pins.add(Pin {
                    path: path.clone(),
                    checkpoint: id.to_string(),
                })?;
            }
        }

        self.note_unannounced(&id.to_string(), &tally.suspects)?;

        state.unsaved_files += tally.newly_known;
        if scope.method == Method::FullScan
            && state.unsaved_files > Totals::of(&scanned.nodes).files / UNSAVED_SHARE
            && KnownFiles::save(&self.git_dir, &self.workspace, &scanned.nodes).is_ok()
        {
            state.unsaved_files = 0;
        }

        let mut uncovered = backed_up.uncovered;
        nodes::list_uncovered(&scanned.nodes, Path::new(""), &mut uncovered);
        state.last_scan = Some(scanned);

        if let Some(earlier) = scope.compare_with {
            state.storage.mark_used(parse_id(earlier.id())?)?;
        }
        state.storage.mark_used(id)?;
        state.storage.prune(&self.objects, id)?;
        Ok(Checkpoint {
            id: id.to_string(),
            uncovered,
            env_files: findings.env_files,
            repositories: findings.repositories,
            looked_at: tally.looked_at,
            read: tally.unread,
        })
    }

    /// Says whether a checkpoint is still there.
    pub fn has(&self, checkpoint: &str) -> bool {
        self.parts(checkpoint).is_ok()
    }

    /// Returns what has happened between two checkpoints: first to files and folders, in the order
    /// of their paths, and then what the repositories have lost.
    pub fn changes(&self, before: &str, after: &str) -> io::Result<Vec<Change>> {
        let mut changes = self.file_changes(before, after)?;
        changes.extend(self.lost_references(before, after)?);
        Ok(changes)
    }

    /// Returns the changes that take the workspace from how it is `now` back to `target`.
    pub fn reversal(&self, now: &str, target: &str) -> io::Result<Vec<Change>> {
        let lost = self.lost_references(target, now)?;
        let mut changes = self.file_changes(now, target)?;
        changes.extend(lost.into_iter().map(Change::reversed));
        Ok(changes)
    }

    /// Returns every path that differs between two checkpoints, including those of references that
    /// have only moved on.
    pub fn touched(&self, before: &str, after: &str) -> io::Result<Vec<PathBuf>> {
        let changes = self.file_changes(before, after)?;
        let mut paths: Vec<PathBuf> = changes.into_iter().map(|change| change.path).collect();
        paths.extend(self.moved_references(before, after)?);
        Ok(paths)
    }

    /// Returns what was at a path in a checkpoint, or `None` if nothing is known to have been
    /// there.
    pub fn entry(&self, checkpoint: &str, path: &Path) -> io::Result<Option<Entry>> {
        let found = self.look_up(checkpoint, path)?;
        if found == Lookup::Unknown
            && let Some(pin) = self.pins.all().iter().find(|pin| pin.path == path)
        {
            return Ok(self.look_up(&pin.checkpoint, path)?.entry());
        }
        Ok(found.entry())
    }

    /// Returns a file's bytes, or a link's target.
    pub fn contents(&self, entry: Entry) -> io::Result<Vec<u8>> {
        self.objects.get(entry.id)
    }

    /// Syncs the checkpoints to disk, and then makes each of the changes in the workspace. A file
    /// that is no longer as its change's `before` says is left alone.
    pub fn restore(&self, changes: &[Change]) -> io::Result<Restoration> {
        let mut state = lock(&self.state);
        state.storage.sync()?;

        let mut restoration = restore::restore_files(&self.objects, &self.workspace, changes)?;
        for change in changes {
            if change.has_kind(EntryKind::Reference) {
                let outcome = state.repositories.restore(&self.workspace, change);
                restoration.record(change, outcome);
            }
        }
        Ok(restoration)
    }

    /// Says whether git tracks any file in the workspace.
    pub fn has_tracked_files(&self) -> bool {
        let index = self.indexes.around(&self.workspace);
        index.tracks_files_under(&self.workspace)
    }

    /// Returns those values of `masks` that a tracked file holds as it is staged. Such values are
    /// no secrets of this machine.
    pub fn tracked_values(&self, masks: &Masks) -> HashSet<String> {
        let index = self.indexes.around(&self.workspace);
        let files: Vec<(&Path, Id)> = index.files_under(&self.workspace).collect();
        files
            .par_iter()
            .flat_map_iter(|(path, staged)| self.staged_values(path, *staged, masks))
            .collect()
    }

    fn staged_values(&self, path: &Path, staged: Id, masks: &Masks) -> Vec<String> {
        let Some(bytes) = read_regular(&self.workspace.join(path), self.limits.file_bytes) else {
            return Vec::new();
        };
        let values: Vec<String> = masks.found_in(&bytes).map(str::to_owned).collect();
        // Without this check, a command could unmask a secret by copying it into a tracked file.
        if !values.is_empty() && hash_blob(&bytes).ok() != Some(staged) {
            return Vec::new();
        }
        values
    }

    fn parts(&self, checkpoint: &str) -> io::Result<Parts> {
        self.objects.checkpoint(parse_id(checkpoint)?)
    }

    fn ignore_rules(&self, checkpoint: &str) -> io::Result<Arc<IgnoreRules>> {
        let id = self.parts(checkpoint)?.ignores;
        let mut last_rules = lock(&self.last_rules);
        if let Some((last_id, rules)) = &*last_rules
            && *last_id == id
        {
            return Ok(rules.clone());
        }

        let rules = Arc::new(IgnoreRules::decode(&self.objects.get(id)?, &self.matchers));
        *last_rules = Some((id, rules.clone()));
        Ok(rules)
    }
}

/// Locks a mutex, even if a thread has panicked while it held the lock.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
