//! The parts of a repository that make git run programs. The user runs git outside the sandbox, so
//! a confined process must not change them.

mod branch;
#[cfg(target_os = "linux")]
mod config;
mod origins;
mod settings;
mod upstream;
mod watch;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::time::UNIX_EPOCH;

use rustix::fs::{Mode, OFlags, open};

pub use self::branch::git_branch;
#[cfg(target_os = "linux")]
pub(crate) use self::config::without_doubtful_lines;
pub(crate) use self::origins::{Origins, Writer};
pub(crate) use self::settings::Settings;
pub(crate) use self::upstream::Upstreams;
pub use self::upstream::record_upstream;
pub(crate) use self::watch::GitWatch;
use crate::SpawnError;
use crate::places::{entries_of, existing, is_in_any};

/// The names in a git directory that can make git run a program. `commondir` tells git to take its
/// config and hooks from somewhere else.
const DANGEROUS: [&str; 4] = ["hooks", "config", "config.worktree", "commondir"];

/// The most git directories that are protected: a repository's own, and those of its submodules
/// and worktrees. Each costs a few mounts.
const MAX_DIRECTORIES: usize = 200;
const MAX_FOLDERS_SEARCHED: usize = 2000;

/// With more worktrees than this, the folder of their git directories is protected as a whole.
const MAX_WORKTREES: usize = 50;

/// The most that is read of one of git's own files.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// Whether the git directories of a repository's linked worktrees are protected with it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Worktrees {
    Included,
    Skipped,
}

/// What becomes of a folder of hooks that is missing. Only one that exists can be made read-only.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MissingHooks {
    Made,
    Left,
}

/// Returns the git directory of the repository whose top the workspace is.
pub fn git_directory(workspace: &Path) -> Option<PathBuf> {
    trusted_directory(workspace, &[workspace.to_owned()])
}

/// Returns the git directory that a commit in `workspace` writes to, unless an agent that can write
/// to the `writable` folders may have chosen it.
pub(crate) fn trusted_directory(workspace: &Path, writable: &[PathBuf]) -> Option<PathBuf> {
    let dot_git = workspace.join(".git");
    if dot_git.symlink_metadata().ok()?.is_dir() {
        return Some(dot_git);
    }

    let pointer = first_line(&dot_git)?;
    let own = workspace
        .join(pointer.strip_prefix("gitdir: ")?)
        .canonicalize()
        .ok()?;
    if own.starts_with(workspace) && own.join("objects").is_dir() {
        return Some(own);
    }

    // A linked worktree is believed only if its repository, where the agent cannot write, points
    // back at it.
    let worktrees = own.parent()?;
    if !worktrees.ends_with("worktrees") {
        return None;
    }
    let common = worktrees.parent()?;
    let back_pointer = first_line(&own.join("gitdir"))?;
    let points_back = own.join(back_pointer).canonicalize().ok()? == dot_git;
    let is_forged = is_in_any(&own, writable) || !common.join("objects").is_dir();
    if !points_back || is_forged {
        return None;
    }
    Some(common.to_owned())
}

/// Returns the workspace's own git directory, if it is a linked worktree of `repository`.
pub(crate) fn linked_directory(workspace: &Path, repository: &Path) -> Option<PathBuf> {
    let pointer = first_line(&workspace.join(".git"))?;
    let own = workspace.join(pointer.strip_prefix("gitdir: ")?);
    let own = own.canonicalize().ok()?;
    (own.parent()? == repository.join("worktrees")).then_some(own)
}

/// Returns the top and the git directory of the repository that the workspace is only a part of.
/// A repository of a whole home folder is no part of the project.
pub(crate) fn surroundings(workspace: &Path, is_personal: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    for folder in workspace.ancestors().skip(1) {
        if is_personal(folder) {
            break;
        }
        if let Some(directory) = git_directory(folder) {
            return vec![folder.to_owned(), directory];
        }
    }
    Vec::new()
}

/// Returns what the file tools must leave alone, wherever links and settings have put it.
pub(crate) fn protected_paths(workspace: &Path, home: Option<&Path>) -> Vec<PathBuf> {
    let settings = Settings::read(workspace, home);

    let mut candidates = Vec::new();
    if let Some(directory) = trusted_directory(workspace, &[]) {
        candidates.extend(dangerous_in(&directory));
        candidates.push(directory);
    }
    candidates.extend(named_by(&settings));

    let mut paths: Vec<PathBuf> = existing(candidates).collect();
    // The folder of hooks is protected even before it exists.
    paths.extend(settings.hooks());
    paths
}

/// Returns the hooks that `core.hooksPath` names, and the files that git's config includes.
pub(crate) fn named_by(settings: &Settings) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    if let Some(folder) = settings.hooks() {
        paths.extend(linked_hooks(&folder));
        paths.push(folder);
    }
    paths.extend(settings.files());
    paths
}

/// Makes the folder of hooks, if the workspace lacks it. Only what exists can be made read-only.
pub(crate) fn make_hooks_folder(workspace: &Path, settings: &Settings) {
    let Some(hooks) = settings.hooks() else {
        return;
    };
    let Ok(inside) = hooks.strip_prefix(workspace) else {
        return;
    };

    let mut folder = workspace.to_owned();
    for part in inside.components() {
        folder.push(part);
        if !matches!(part, Component::Normal(_)) || folder.is_symlink() {
            return;
        }
        let _ = fs::create_dir(&folder);
    }
}

/// Reads one of git's own files. A pipe in its place does not block.
pub(crate) fn read_small(path: &Path) -> Option<String> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(open(path, flags, Mode::empty()).ok()?);
    io::read_to_string(file.take(MAX_FILE_BYTES)).ok()
}

/// Returns a new extension for a file that is set aside because a process should not have made it.
pub(crate) fn refused_extension() -> String {
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    format!("refused-{now}")
}

fn dangerous_in(directory: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::from(DANGEROUS.map(|name| directory.join(name)));
    paths.extend(linked_hooks(&directory.join("hooks")));
    paths
}

/// Returns the hooks that are links. A hook is often a link to a script in the workspace.
fn linked_hooks(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries_of(folder)
        .map(|hook| hook.path())
        .filter(|hook| hook.is_symlink())
}

fn first_line(path: &Path) -> Option<String> {
    read_small(path)?.lines().next().map(str::to_owned)
}

/// Returns the git directories to protect one by one. If the worktrees are too many for that, it
/// leaves out all but the workspace's own, and also returns their folder, to be made read-only.
fn directories_to_protect(
    workspace: &Path,
    root: &Path,
    worktrees: Worktrees,
) -> Result<(Vec<PathBuf>, Option<PathBuf>), SpawnError> {
    let folder = root.join("worktrees");
    let are_few = entries_of(&folder).nth(MAX_WORKTREES).is_none();
    if worktrees == Worktrees::Included
        && are_few
        && let Ok(all) = directories(root, worktrees)
    {
        return Ok((all, None));
    }

    let mut found = directories(root, Worktrees::Skipped)?;
    if worktrees == Worktrees::Skipped {
        return Ok((found, None));
    }
    if let Some(own) = linked_directory(workspace, root) {
        found.extend(directories(&own, Worktrees::Skipped)?);
    }
    Ok((found, Some(folder)))
}

/// Returns the git directory `root`, and the git directories that are inside it.
fn directories(root: &Path, worktrees: Worktrees) -> Result<Vec<PathBuf>, SpawnError> {
    let mut found = Vec::new();
    let mut waiting = vec![root.to_owned()];

    for _ in 0..MAX_FOLDERS_SEARCHED {
        let Some(folder) = waiting.pop() else {
            return Ok(found);
        };
        // A submodule's name may have slashes, so the folders on the way to its git directory are
        // not git directories themselves.
        let is_git = folder == root || DANGEROUS.iter().any(|name| folder.join(name).is_file());

        for entry in fs::read_dir(&folder)?.flatten() {
            let name = entry.file_name();
            let may_hold_more = !is_git
                || name == "modules"
                || (name == "worktrees" && worktrees == Worktrees::Included);
            if may_hold_more && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                waiting.push(entry.path());
            }
        }

        if is_git {
            found.push(folder);
        }
        if found.len() > MAX_DIRECTORIES {
            break;
        }
    }
    Err(SpawnError::TooManyGitDirectories {
        limit: MAX_DIRECTORIES,
    })
}
