//! The repositories in a workspace. A checkpoint records where their branches, tags and stashes
//! point, and a [`Backup`] keeps a copy of their objects. So whatever a command removes from a
//! repository can be put back.
//!
//! Only losses are changes: a reference that has gone, or a branch that no longer has its commit. A
//! new commit is not a change, and a rewind leaves it.

mod backup;
mod compare;
mod files;
mod history;
mod object_files;
mod references;

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use self::backup::Backup;
use crate::change::Change;
use crate::index::checkout_git_dir;
use crate::objects::{Id, hash_blob};
use crate::records;

/// This many repositories of one workspace are backed up: first its own, then its submodules, and
/// then those in its folders.
const MAX_REPOSITORIES: usize = 200;
/// The search for submodules looks at no more folders than this.
const MAX_SUBMODULE_FOLDERS: usize = 10 * MAX_REPOSITORIES;
/// A repository's objects as a whole are recorded as a reference of this name. Its id changes
/// whenever some of them are destroyed.
const OBJECTS: &str = "objects";

/// One reference of one repository.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Reference {
    git_dir: PathBuf,
    /// The name as git spells it, except that a stash is `refs/stash/ID`.
    name: String,
}

/// What a reference points to.
#[derive(Clone, Copy, PartialEq)]
struct Target {
    id: Id,
    /// Whether the branch is checked out in another worktree, so that whoever works there moves it.
    is_checked_out_elsewhere: bool,
}

/// All the references that one checkpoint recorded.
type References = BTreeMap<Reference, Target>;

/// The backups of one workspace's repositories.
pub(crate) struct Repositories {
    /// The checkpoints' own git directory.
    checkpoints_dir: PathBuf,
    /// The backups, by the git directories that they are of.
    backups: HashMap<PathBuf, Backup>,
}

/// The result of backing up a workspace's repositories.
#[derive(Default)]
pub(crate) struct BackedUp {
    /// The references, encoded for a checkpoint.
    pub references: Vec<u8>,
    /// The git directories of which not everything could be backed up.
    pub uncovered: Vec<PathBuf>,
}

impl Repositories {
    pub fn new(checkpoints_dir: &Path) -> Self {
        Self {
            checkpoints_dir: checkpoints_dir.to_owned(),
            backups: HashMap::new(),
        }
    }

    /// Updates the backups. `own` is the workspace's git directory, and `nested` are those in its
    /// folders.
    pub fn back_up(
        &mut self,
        workspace: &Path,
        own: Option<&Path>,
        nested: &[PathBuf],
    ) -> BackedUp {
        let mut git_dirs = Vec::new();
        if let Some(own) = own {
            git_dirs.push(own.to_owned());
            if own.starts_with(workspace) {
                git_dirs.extend(submodules(own));
            }
        }
        git_dirs.extend_from_slice(nested);

        let mut backed_up = BackedUp::default();
        for (index, git_dir) in git_dirs.iter().enumerate() {
            let checkout = if own == Some(git_dir) {
                checkout_git_dir(workspace)
            } else {
                git_dir.clone()
            };
            let is_complete = index < MAX_REPOSITORIES && self.update(git_dir, &checkout).is_ok();
            if !is_complete {
                let folder = shown_path(workspace, git_dir).join("");
                backed_up.uncovered.push(folder);
            }
            if let Some(backup) = self.backups.get(git_dir) {
                encode(git_dir, backup.references(), &mut backed_up.references);
            }
        }

        // A repository that comes back must not be compared with how it was before it went.
        self.backups.retain(|git_dir, _| git_dirs.contains(git_dir));
        for backup in self.backups.values_mut() {
            backup.was_just_rebuilt = false;
        }
        backed_up
    }

    /// Makes a change to a reference, as [`crate::Checkpoints::reversal`] gave it.
    pub fn restore(&mut self, workspace: &Path, change: &Change) -> io::Result<()> {
        let (Some(reference), Some(target)) = (&change.reference, change.after) else {
            return Ok(());
        };
        let own = checkout_git_dir(workspace);
        let checkout = if own.starts_with(reference.git_dir.join("worktrees")) {
            &own
        } else {
            &reference.git_dir
        };
        let expected = change.before.map(|entry| entry.id);
        let backup = self.backup_of(&reference.git_dir)?;
        backup.restore(&reference.name, expected, target.id, checkout)
    }

    fn update(&mut self, git_dir: &Path, checkout: &Path) -> io::Result<()> {
        self.backup_of(git_dir)?.update(checkout)
    }

    fn backup_of(&mut self, git_dir: &Path) -> io::Result<&mut Backup> {
        let folder = backup_folder(&self.checkpoints_dir, git_dir)?;
        Ok(self
            .backups
            .entry(git_dir.to_owned())
            .or_insert_with(|| Backup::new(git_dir, folder)))
    }
}

/// Appends a record for each reference: its git directory, its name, its id, and a mark if it is
/// checked out elsewhere.
fn encode(git_dir: &Path, references: &BTreeMap<String, Target>, bytes: &mut Vec<u8>) {
    let git_dir = git_dir.as_os_str().as_bytes();
    for (name, target) in references {
        let id = target.id.to_string();
        let mark = if target.is_checked_out_elsewhere {
            "elsewhere"
        } else {
            ""
        };
        records::append(
            bytes,
            [git_dir, name.as_bytes(), id.as_bytes(), mark.as_bytes()],
        );
    }
}

fn decode(bytes: &[u8]) -> References {
    let mut references = References::new();
    for [git_dir, name, id, mark] in records::split(bytes) {
        let Ok(id) = Id::from_hex(id) else {
            continue;
        };
        let reference = Reference {
            git_dir: OsStr::from_bytes(git_dir).into(),
            name: String::from_utf8_lossy(name).into(),
        };
        let target = Target {
            id,
            is_checked_out_elsewhere: !mark.is_empty(),
        };
        references.insert(reference, target);
    }
    references
}

/// Returns the path by which the user is shown a git directory. That of a worktree is outside the
/// workspace, and is shown as if it were inside.
fn shown_path<'a>(workspace: &Path, git_dir: &'a Path) -> &'a Path {
    git_dir.strip_prefix(workspace).unwrap_or(Path::new(".git"))
}

/// Returns the folder of a git directory's backup, which is named by a hash of its path.
fn backup_folder(checkpoints_dir: &Path, git_dir: &Path) -> io::Result<PathBuf> {
    let name = hash_blob(git_dir.as_os_str().as_bytes())?.to_string();
    Ok(checkpoints_dir.join("repositories").join(name))
}

/// Returns the git directories of a repository's submodules, and of theirs.
fn submodules(git_dir: &Path) -> Vec<PathBuf> {
    WalkDir::new(git_dir.join("modules"))
        .follow_root_links(false)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(may_lead_to_submodule)
        .flatten()
        .take(MAX_SUBMODULE_FOLDERS)
        .map(DirEntry::into_path)
        .filter(|folder| is_git_dir(folder))
        .collect()
}

/// A submodule's name may have slashes, so the folders on the way to its git directory are not git
/// directories themselves. Inside a git directory, only `modules` leads on.
fn may_lead_to_submodule(entry: &DirEntry) -> bool {
    entry.file_type().is_dir()
        && (entry.file_name() == "modules" || !entry.path().parent().is_some_and(is_git_dir))
}

fn is_git_dir(folder: &Path) -> bool {
    folder.join("HEAD").is_file()
}
