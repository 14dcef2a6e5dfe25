//! The files of a workspace that make an outside agent start programs. The user may run that agent
//! outside the sandbox, so a confined process must not change them.

use std::fs;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{Mode, OFlags, open, openat};
use walkdir::WalkDir;

use super::Entry;
use crate::note::Note;
use crate::view::LINKS_FOLLOWED;

/// These are at the top of the workspace. Subagents, commands and skills can carry hooks, MCP
/// servers or lines of shell. Plain instructions, such as `CLAUDE.md`, are left out.
const NAMES: [&str; 20] = [
    ".agents/plugins",
    ".agents/skills",
    ".claude/agents",
    ".claude/commands",
    ".claude/hooks",
    ".claude/launch.json",
    ".claude/plugins",
    ".claude/routines",
    ".claude/scheduled_tasks.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/skills",
    ".claude/workflows",
    ".codex",
    ".mcp.json",
    ".opencode",
    "opencode.json",
    "opencode.jsonc",
    "tui.json",
    "tui.jsonc",
];

/// A folder is searched for links only this deep, and only among this many names.
const DEPTH_SEARCHED: usize = 3;
const NAMES_SEARCHED: usize = 2000;

#[cfg(target_os = "linux")]
const FOLDER_ACCESS: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const FOLDER_ACCESS: OFlags = OFlags::RDONLY;

/// The places of a workspace's agent files. No path has a symbolic link before its last part.
pub(crate) struct AgentFiles(Vec<(PathBuf, Entry)>);

/// Watches the agent files that are absent or are links, since those cannot be made read-only.
#[derive(Default)]
pub(super) struct AgentFileWatch(Vec<WatchedPath>);

struct WatchedPath {
    /// The writable folder that holds the path. A process cannot rename that one.
    top: PathBuf,
    path: PathBuf,
    original: Entry,
}

impl AgentFiles {
    /// Finds the files, the links on the way to them, and what the links inside them lead to.
    pub fn find(workspace: &Path) -> Self {
        let mut files = Self(Vec::new());
        for name in NAMES {
            if let Some(real) = files.trace(workspace, Path::new(name), workspace) {
                for link in links_in(&real) {
                    files.trace(&real, link.strip_prefix(&real).unwrap_or(&link), workspace);
                }
            }
        }
        files
    }

    /// Returns each path that is one of the files, or would be if it existed.
    pub fn paths(&self, workspace: &Path) -> Vec<PathBuf> {
        let found = self.0.iter().map(|(path, _)| path.clone());
        found
            .chain(NAMES.map(|name| workspace.join(name)))
            .collect()
    }

    /// Returns the paths that must be read-only.
    pub(super) fn existing(&self) -> impl Iterator<Item = PathBuf> {
        self.0
            .iter()
            .filter(|(_, entry)| *entry == Entry::FileOrFolder)
            .map(|(path, _)| path.clone())
    }

    /// Starts to watch those of the paths that are in the `writable` folders.
    pub(super) fn watch(self, writable: &[PathBuf]) -> AgentFileWatch {
        let read_only: Vec<PathBuf> = self.existing().collect();
        let mut watched: Vec<WatchedPath> = Vec::new();
        for (path, original) in self.0 {
            let holds_it = |folder: &&PathBuf| path.starts_with(folder) && path != **folder;
            let is_known = watched.iter().any(|other| other.path == path);
            if !is_known
                && !read_only.iter().any(|folder| holds_it(&folder))
                && let Some(top) = writable.iter().find(holds_it)
            {
                watched.push(WatchedPath {
                    top: top.clone(),
                    path,
                    original,
                });
            }
        }
        AgentFileWatch(watched)
    }

    /// Follows `way` from the folder `start`, and notes each link and the end. Returns the end if it
    /// exists. A folder that holds the whole workspace does not count.
    fn trace(&mut self, start: &Path, way: &Path, workspace: &Path) -> Option<PathBuf> {
        let mut reached = start.to_owned();
        let mut rest = way.to_owned();
        let mut links = 0;

        while let Some(component) = rest.components().next() {
            let mut after: PathBuf = rest.components().skip(1).collect();
            match component {
                Component::ParentDir => drop(reached.pop()),
                Component::CurDir => {}
                _ => reached.push(component),
            }

            if let Ok(target) = fs::read_link(&reached) {
                let link = Entry::Link(target.as_os_str().as_bytes().to_vec());
                self.0.push((reached.clone(), link));
                links += 1;
                if links > LINKS_FOLLOWED {
                    return None;
                }
                reached.pop();
                after = target.join(after);
            } else if !reached.exists() {
                // If the way goes up again, the missing folder itself decides where it leads.
                if !after.components().any(|part| part == Component::ParentDir) {
                    reached.extend(&after);
                }
                self.0.push((reached, Entry::Absent));
                return None;
            }
            rest = after;
        }

        if workspace.starts_with(&reached) {
            return None;
        }
        self.0.push((reached.clone(), Entry::FileOrFolder));
        Some(reached)
    }
}

impl AgentFileWatch {
    /// Sets aside whatever has appeared at a watched path.
    pub fn undo(&mut self) -> Vec<Note> {
        self.0.iter_mut().filter_map(WatchedPath::undo).collect()
    }

    /// Stops watching, and leaves everything as it is.
    pub fn forget(&mut self) {
        self.0.clear();
    }
}

impl Drop for AgentFileWatch {
    fn drop(&mut self) {
        self.undo();
    }
}

impl WatchedPath {
    fn undo(&mut self) -> Option<Note> {
        let Some((folder, path, found)) = self.look() else {
            // What is deleted starts nothing, but its name is no longer read-only.
            if self.original == Entry::FileOrFolder {
                self.original = Entry::Absent;
            }
            return None;
        };
        if path != self.path {
            return Some(Entry::Absent.put_back(&folder, &path));
        }
        (found != self.original).then(|| self.original.put_back(&folder, &path))
    }

    /// Returns what is at the path, or else a link on the way to it, with its folder and its path.
    /// It starts from the top each time, since a whole folder may have been renamed into place.
    fn look(&self) -> Option<(OwnedFd, PathBuf, Entry)> {
        let flags = FOLDER_ACCESS | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let mut folder = open(&self.top, flags, Mode::empty()).ok()?;
        let mut reached = self.top.clone();
        for name in self.path.strip_prefix(&self.top).ok()? {
            reached.push(name);
            match Entry::read(&folder, name) {
                Entry::Absent => break,
                Entry::FileOrFolder if reached != self.path => {
                    folder = openat(&folder, name, flags, Mode::empty()).ok()?;
                }
                found => return Some((folder, reached, found)),
            }
        }
        None
    }
}

/// Returns the links in a folder of settings. A skill or a hook is often a link to elsewhere.
pub(crate) fn links_in(folder: &Path) -> Vec<PathBuf> {
    WalkDir::new(folder)
        .min_depth(1)
        .max_depth(DEPTH_SEARCHED)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != "node_modules" && entry.file_name() != ".git")
        .flatten()
        .take(NAMES_SEARCHED)
        .filter(|entry| entry.path_is_symlink())
        .map(walkdir::DirEntry::into_path)
        .collect()
}
