//! The repositories in a workspace. A checkpoint records where their branches, tags and stashes point, and a [`Vault`] keeps
//! a copy of their objects. So whatever a command removes from a repository can be put back.
//!
//! Only losses are changes: a reference that has gone, or a branch that no longer has its commit. A new commit is not one,
//! and a rewind leaves it.

mod history;
mod objects;
mod references;
mod vault;

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use self::history::History;
use self::vault::Vault;
use crate::Checkpoints;
use crate::compare::{Change, Weight};
use crate::entry::{Entry, Form};
use crate::objects::{Id, hash_blob};
use crate::tracked::own_git_dir;

/// This many repositories of one workspace are kept: its own, then its submodules, then those in its folders.
const REPOSITORIES: usize = 200;
/// The name under which a repository's objects as a whole are recorded. Its id changes whenever some are destroyed.
const OBJECTS: &str = "objects";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Reference {
    git_dir: PathBuf,
    /// It is as git spells it, but a stash is `refs/stash/ID`.
    name: String,
}

#[derive(Clone, Copy, PartialEq)]
struct Target {
    id: Id,
    /// The branch is checked out in another worktree, so whoever works there moves it.
    is_elsewhere: bool,
}

type References = BTreeMap<Reference, Target>;

/// The vaults of one workspace.
pub(crate) struct Repositories {
    folder: PathBuf,
    vaults: HashMap<PathBuf, Vault>,
}

/// What was kept of a workspace's repositories.
#[derive(Default)]
pub(crate) struct Kept {
    /// Each reference is its git directory, its name, its id and a mark, each ended by a zero byte.
    pub references: Vec<u8>,
    /// The git directories of which not everything could be kept.
    pub uncovered: Vec<PathBuf>,
}

impl Repositories {
    pub fn new(store: &Path) -> Self {
        Self {
            folder: store.join("repositories"),
            vaults: HashMap::new(),
        }
    }

    /// `own` is the workspace's git directory, and `nested` are those in its folders.
    pub fn keep(&mut self, workspace: &Path, own: Option<&Path>, nested: &[PathBuf]) -> Kept {
        let submodules = own
            .filter(|own| own.starts_with(workspace))
            .map(submodules)
            .unwrap_or_default();
        let all: Vec<PathBuf> = own
            .map(Path::to_owned)
            .into_iter()
            .chain(submodules)
            .chain(nested.to_vec())
            .collect();
        let mut kept = Kept::default();
        for (index, git_dir) in all.iter().enumerate() {
            let checkout = if Some(git_dir.as_path()) == own {
                own_git_dir(workspace)
            } else {
                git_dir.clone()
            };
            let is_whole = index < REPOSITORIES
                && self
                    .vault(git_dir)
                    .and_then(|vault| vault.keep(&checkout))
                    .is_ok();
            if !is_whole {
                kept.uncovered.push(shown_path(workspace, git_dir).join(""));
            }
            for (name, target) in self
                .vaults
                .get(git_dir)
                .into_iter()
                .flat_map(Vault::references)
            {
                let mark = if target.is_elsewhere { "elsewhere" } else { "" };
                let id = target.id.to_string();
                for field in [
                    git_dir.as_os_str().as_bytes(),
                    name.as_bytes(),
                    id.as_bytes(),
                    mark.as_bytes(),
                ] {
                    kept.references.extend(field);
                    kept.references.push(0);
                }
            }
        }
        // One that comes back must not be compared with how it was before it went.
        self.vaults.retain(|git_dir, _| all.contains(git_dir));
        for vault in self.vaults.values_mut() {
            vault.is_put_back = false;
        }
        kept
    }

    /// Makes a change that [`Checkpoints::reversal`] gave.
    pub fn restore(&mut self, workspace: &Path, change: &Change) -> io::Result<()> {
        let (Some(reference), Some(target)) = (&change.reference, change.after) else {
            return Ok(());
        };
        let own = Some(own_git_dir(workspace))
            .filter(|own| own.starts_with(reference.git_dir.join("worktrees")));
        let checkout = own.unwrap_or_else(|| reference.git_dir.clone());
        let expected = change.before.map(|entry| entry.id);
        self.vault(&reference.git_dir)?
            .restore(&reference.name, expected, target.id, &checkout)
    }

    fn vault(&mut self, git_dir: &Path) -> io::Result<&mut Vault> {
        let folder = vault_folder(&self.folder, git_dir)?;
        Ok(self
            .vaults
            .entry(git_dir.to_owned())
            .or_insert_with(|| Vault::new(git_dir, folder)))
    }
}

impl Checkpoints {
    /// The references that `before` had and `after` has lost.
    pub(crate) fn lost_references(&self, before: &str, after: &str) -> io::Result<Vec<Change>> {
        let Some([old, new]) = self.references_of([before, after])? else {
            return Ok(Vec::new());
        };
        let mut lost = Vec::new();
        for (reference, was) in &old {
            let now = new.get(reference);
            if now.is_some_and(|now| now.id == was.id) {
                continue;
            }
            let history = History::open(&vault_folder(
                &self.store.join("repositories"),
                &reference.git_dir,
            )?);
            let is_branch = reference.name.starts_with("refs/heads/");
            let is_lost = match now {
                Some(now) if is_branch => {
                    !was.is_elsewhere && !now.is_elsewhere && history.has_lost(now.id, was.id)
                }
                // The host removes its own worktrees' branches once they have no commits of their own.
                None if reference.name.starts_with("refs/heads/countersign/") => {
                    let branches = new.iter().filter(|(other, _)| {
                        other.git_dir == reference.git_dir && other.name != OBJECTS
                    });
                    branches
                        .map(|(_, target)| target.id)
                        .all(|tip| history.has_lost(tip, was.id))
                }
                _ => true,
            };
            if is_lost {
                lost.push(self.reference_change(reference, Some(was.id), now.map(|now| now.id)));
            }
        }
        Ok(lost)
    }

    /// The paths of the references that differ in any way.
    pub(crate) fn moved_references(&self, before: &str, after: &str) -> io::Result<Vec<PathBuf>> {
        let Some([old, new]) = self.references_of([before, after])? else {
            return Ok(Vec::new());
        };
        let id = |references: &References, reference: &Reference| {
            references.get(reference).map(|target| target.id)
        };
        let moved = old
            .keys()
            .chain(new.keys())
            .filter(|reference| id(&old, reference) != id(&new, reference));
        Ok(moved
            .map(|reference| self.reference_change(reference, None, None).path)
            .collect())
    }

    fn reference_change(
        &self,
        reference: &Reference,
        before: Option<Id>,
        after: Option<Id>,
    ) -> Change {
        let [before, after] =
            [before, after].map(|id| id.map(|id| Entry::new(Form::Reference, 0, id)));
        Change {
            path: shown_path(&self.workspace, &reference.git_dir).join(&reference.name),
            before,
            after,
            weight: Weight::Ignored,
            is_in_cache: false,
            reference: Some(Box::new(reference.clone())),
        }
    }

    /// `None` if they are the same, or if either checkpoint is of the first format, which recorded none.
    fn references_of(&self, checkpoints: [&str; 2]) -> io::Result<Option<[References; 2]>> {
        match (
            self.parts(checkpoints[0])?.references,
            self.parts(checkpoints[1])?.references,
        ) {
            (Some(before), Some(after)) if before != after => Ok(Some([
                decode(&self.objects.get(before)?),
                decode(&self.objects.get(after)?),
            ])),
            _ => Ok(None),
        }
    }
}

fn decode(bytes: &[u8]) -> References {
    let fields: Vec<&[u8]> = bytes.split(|byte| *byte == 0).collect();
    let reference = |[git_dir, name, id, mark]: &[&[u8]; 4]| {
        let reference = Reference {
            git_dir: OsStr::from_bytes(git_dir).into(),
            name: String::from_utf8_lossy(name).into(),
        };
        Some((
            reference,
            Target {
                id: Id::from_hex(id).ok()?,
                is_elsewhere: !mark.is_empty(),
            },
        ))
    };
    fields.as_chunks().0.iter().filter_map(reference).collect()
}

/// A worktree's git directory is outside it, and is shown as if it were not.
fn shown_path(workspace: &Path, git_dir: &Path) -> PathBuf {
    git_dir
        .strip_prefix(workspace)
        .unwrap_or(Path::new(".git"))
        .to_owned()
}

fn vault_folder(vaults: &Path, git_dir: &Path) -> io::Result<PathBuf> {
    Ok(vaults.join(hash_blob(git_dir.as_os_str().as_bytes())?.to_string()))
}

/// A submodule's name may have slashes, so the folders on the way to its git directory are not git directories.
fn submodules(git_dir: &Path) -> Vec<PathBuf> {
    let is_git_dir = |folder: &Path| folder.join("HEAD").is_file();
    let leads_to_one = |entry: &walkdir::DirEntry| {
        entry.file_type().is_dir()
            && (entry.file_name() == "modules" || !entry.path().parent().is_some_and(is_git_dir))
    };
    let walk = walkdir::WalkDir::new(git_dir.join("modules"))
        .follow_root_links(false)
        .sort_by_file_name();
    let folders = walk
        .into_iter()
        .filter_entry(leads_to_one)
        .flatten()
        .take(10 * REPOSITORIES);
    folders
        .map(walkdir::DirEntry::into_path)
        .filter(|folder| is_git_dir(folder))
        .collect()
}
