//! The parts of a repository that make git run programs. The user runs git outside the sandbox, so they must not change.

#[cfg(target_os = "linux")]
mod config;
mod settings;
mod watch;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use rustix::fs::{Mode, OFlags, open};

#[cfg(target_os = "linux")]
pub(crate) use self::config::without_doubtful_lines;
pub(crate) use self::settings::Settings;
pub(crate) use self::watch::Watch;
use crate::places::existing;

/// `commondir` tells git to take its config and hooks from somewhere else.
const DANGEROUS: [&str; 4] = ["hooks", "config", "config.worktree", "commondir"];
/// A repository's own git directory, and those of its submodules and worktrees. Each costs a few mounts.
const DIRECTORIES: usize = 200;
const FOLDERS_SEARCHED: usize = 2000;
const SMALL_BYTES: u64 = 4 << 20;

/// The git directory that a commit in `workspace` writes to, if the agent cannot have chosen it.
pub(crate) fn directory(workspace: &Path, writable: &[PathBuf]) -> Option<PathBuf> {
    let dot_git = workspace.join(".git");
    if dot_git.symlink_metadata().ok()?.is_dir() {
        return Some(dot_git);
    }
    let own = workspace
        .join(first_line(&dot_git)?.strip_prefix("gitdir: ")?)
        .canonicalize()
        .ok()?;
    if own.starts_with(workspace) && own.join("objects").is_dir() {
        return Some(own);
    }
    // A linked worktree is believed only if its repository, where the agent cannot write, points back at it.
    let common = own
        .parent()
        .filter(|parent| parent.ends_with("worktrees"))?
        .parent()?;
    let points_back = own
        .join(first_line(&own.join("gitdir"))?)
        .canonicalize()
        .ok()?
        == dot_git;
    let is_forged =
        writable.iter().any(|folder| own.starts_with(folder)) || !common.join("objects").is_dir();
    (points_back && !is_forged).then(|| common.to_owned())
}

/// The git directory of the repository whose top the workspace is.
pub fn git_directory(workspace: &Path) -> Option<PathBuf> {
    directory(workspace, &[workspace.to_owned()])
}

/// For a workspace that is only a part of a repository: the top of that repository, and its git directory. A repository
/// of a whole home folder is no part of the project.
pub(crate) fn surroundings(workspace: &Path, is_personal: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let mut above = workspace
        .ancestors()
        .skip(1)
        .take_while(|folder| !is_personal(folder));
    let top = above.find_map(|folder| Some((folder, git_directory(folder)?)));
    top.map_or_else(Vec::new, |(folder, directory)| {
        vec![folder.to_owned(), directory]
    })
}

/// What the file tools must leave alone, wherever links and settings have put it.
pub(crate) fn paths(workspace: &Path, home: Option<&Path>) -> Vec<PathBuf> {
    let settings = Settings::read(workspace, home);
    let paths = directory(workspace, &[])
        .into_iter()
        .flat_map(|root| dangerous_in(&root).chain([root]));
    existing(paths.chain(named_by(&settings)))
        .chain(settings.hooks())
        .collect()
}

/// The hooks that `core.hooksPath` names, and the files that git's config includes.
pub(crate) fn named_by(settings: &Settings) -> Vec<PathBuf> {
    let hooks = settings
        .hooks()
        .into_iter()
        .flat_map(|folder| linked_hooks(&folder).chain([folder]));
    hooks.chain(settings.files()).collect()
}

/// Only what exists can be made read-only, so a folder of hooks that the workspace lacks is made empty.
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

fn dangerous_in(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    DANGEROUS
        .map(|name| directory.join(name))
        .into_iter()
        .chain(linked_hooks(&directory.join("hooks")))
}

/// A hook is often a link to a script in the workspace.
fn linked_hooks(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let hooks = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|hook| hook.path());
    hooks.filter(|hook| hook.is_symlink())
}

fn first_line(path: &Path) -> Option<String> {
    read_small(path)?.lines().next().map(str::to_owned)
}

/// Reads one of git's own files. A pipe in its place does not block.
pub(crate) fn read_small(path: &Path) -> Option<String> {
    let file = File::from(
        open(
            path,
            OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC,
            Mode::empty(),
        )
        .ok()?,
    );
    io::read_to_string(file.take(SMALL_BYTES)).ok()
}

fn directories(root: &Path, with_worktrees: bool) -> io::Result<Vec<PathBuf>> {
    let (mut found, mut waiting) = (Vec::new(), vec![root.to_owned()]);
    for _ in 0..FOLDERS_SEARCHED {
        let Some(folder) = waiting.pop() else {
            return Ok(found);
        };
        // A submodule's name may have slashes, so the folders on the way to it are not git directories.
        let is_git = folder == root || DANGEROUS.iter().any(|name| folder.join(name).is_file());
        let is_inner =
            |name: &str| !is_git || name == "modules" || (name == "worktrees" && with_worktrees);
        let entries = fs::read_dir(&folder)?
            .flatten()
            .filter(|entry| is_inner(&entry.file_name().to_string_lossy()));
        waiting.extend(
            entries
                .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
                .map(|entry| entry.path()),
        );
        found.extend(is_git.then_some(folder));
        if found.len() > DIRECTORIES {
            break;
        }
    }
    Err(io::Error::other(format!(
        "the sandbox protects at most {DIRECTORIES} submodules and worktrees"
    )))
}
