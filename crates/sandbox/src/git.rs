//! The parts of a repository that make git run programs. The user runs git outside the sandbox, so they must not change.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, FileType, Mode, OFlags, mkdirat, open, readlinkat, renameat, statat, symlinkat};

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

/// A name that is absent, or a symbolic link, cannot be made read-only. A command that changes one is ended, and the
/// name is put back.
#[derive(Default)]
pub(crate) struct Watch(Vec<Watched>);

struct Watched {
    directory: OwnedFd,
    /// Each with its link's target, or `None` if it is absent.
    names: Vec<(&'static str, Option<Vec<u8>>)>,
}

impl Watch {
    /// Gives the paths that must be read-only.
    pub fn protect(
        &mut self,
        workspace: &Path,
        repository: Option<&Path>,
        with_worktrees: bool,
    ) -> io::Result<Vec<PathBuf>> {
        let mut frozen: Vec<PathBuf> = Some(workspace.join(".git")).filter(|path| path.is_file()).into_iter().collect();
        for path in repository.map(|root| directories(root, with_worktrees)).transpose()?.unwrap_or_default() {
            let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            let directory = open(&path, flags, Mode::empty())?;
            if path.join("objects").is_dir() {
                let _ = mkdirat(&directory, "hooks", Mode::from_raw_mode(0o755));
            }
            let names = DANGEROUS.into_iter().filter_map(|name| Some((name, shape(&directory, name)?))).collect();
            self.0.push(Watched { directory, names });
            frozen.extend(dangerous_in(&path));
        }
        Ok(frozen)
    }

    pub fn is_breached(&self) -> bool {
        self.0.iter().any(|watched| watched.changed().next().is_some())
    }

    /// Gives the names that had been changed. What was written is kept beside them, in case the user wrote it.
    pub fn restore(&mut self) -> Vec<&'static str> {
        let mut changed = Vec::new();
        for watched in self.0.drain(..) {
            let directory = &watched.directory;
            for (name, link) in watched.changed() {
                let stamp = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
                let _ = renameat(directory, *name, directory, format!("{name}.refused-{stamp}"));
                let _ = link.as_deref().map(|target| symlinkat(target, directory, *name));
                changed.push(*name);
            }
        }
        changed
    }
}

impl Watched {
    fn changed(&self) -> impl Iterator<Item = &(&'static str, Option<Vec<u8>>)> {
        self.names.iter().filter(|(name, link)| shape(&self.directory, name).as_ref() != Some(link))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.restore();
    }
}

/// `None` for a real file or folder.
fn shape(directory: &OwnedFd, name: &str) -> Option<Option<Vec<u8>>> {
    match statat(directory, name, AtFlags::SYMLINK_NOFOLLOW).map(|stat| FileType::from_raw_mode(stat.st_mode)) {
        Ok(FileType::Symlink) => Some(readlinkat(directory, name, Vec::new()).ok().map(|target| target.into_bytes())),
        Ok(_) => None,
        Err(_) => Some(None),
    }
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
