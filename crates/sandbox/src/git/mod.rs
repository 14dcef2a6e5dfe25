//! The parts of a repository that make git run programs. The user runs git outside the sandbox, so they must not change.

mod watch;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, open};

pub(crate) use self::watch::Watch;
use crate::places::existing;

/// `commondir` tells git to take its config and hooks from somewhere else.
const DANGEROUS: [&str; 4] = ["hooks", "config", "config.worktree", "commondir"];
/// A repository's own git directory, and those of its submodules and worktrees. Each costs a few mounts.
const DIRECTORIES: usize = 200;
const FOLDERS_SEARCHED: usize = 2000;

/// The git directory that a commit in `workspace` writes to, if the agent cannot have chosen it.
pub(crate) fn directory(workspace: &Path, writable: &[PathBuf]) -> Option<PathBuf> {
    let dot_git = workspace.join(".git");
    if dot_git.symlink_metadata().ok()?.is_dir() {
        return Some(dot_git);
    }
    let own = workspace.join(first_line(&dot_git)?.strip_prefix("gitdir: ")?).canonicalize().ok()?;
    if own.starts_with(workspace) && own.join("objects").is_dir() {
        return Some(own);
    }
    // A linked worktree is believed only if its repository, where the agent cannot write, points back at it.
    let common = own.parent().filter(|parent| parent.ends_with("worktrees"))?.parent()?;
    let points_back = own.join(first_line(&own.join("gitdir"))?).canonicalize().ok()? == dot_git;
    let is_forged = writable.iter().any(|folder| own.starts_with(folder)) || !common.join("objects").is_dir();
    (points_back && !is_forged).then(|| common.to_owned())
}

/// What the file tools must leave alone, wherever links have put it.
pub fn git_paths(workspace: &Path) -> Vec<PathBuf> {
    let paths = directory(workspace, &[]).into_iter().flat_map(|root| dangerous_in(&root).chain([root]));
    existing(paths).collect()
}

/// A hook is often a link to a script in the workspace.
fn dangerous_in(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let hooks = fs::read_dir(directory.join("hooks")).into_iter().flatten().flatten().map(|hook| hook.path());
    DANGEROUS.map(|name| directory.join(name)).into_iter().chain(hooks.filter(|hook| hook.is_symlink()))
}

fn first_line(path: &Path) -> Option<String> {
    // A pipe in its place must not block.
    let file = File::from(open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).ok()?);
    io::read_to_string(file.take(8192)).ok()?.lines().next().map(str::to_owned)
}

fn directories(root: &Path, with_worktrees: bool) -> io::Result<Vec<PathBuf>> {
    let (mut found, mut waiting) = (Vec::new(), vec![root.to_owned()]);
    for _ in 0..FOLDERS_SEARCHED {
        let Some(folder) = waiting.pop() else { return Ok(found) };
        // A submodule's name may have slashes, so the folders on the way to it are not git directories.
        let is_git = folder == root || DANGEROUS.iter().any(|name| folder.join(name).is_file());
        let is_inner = |name: &str| !is_git || name == "modules" || (name == "worktrees" && with_worktrees);
        let entries = fs::read_dir(&folder)?.flatten().filter(|entry| is_inner(&entry.file_name().to_string_lossy()));
        waiting.extend(
            entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path()),
        );
        found.extend(is_git.then_some(folder));
        if found.len() > DIRECTORIES {
            break;
        }
    }
    Err(io::Error::other(format!("the sandbox protects at most {DIRECTORIES} submodules and worktrees")))
}
