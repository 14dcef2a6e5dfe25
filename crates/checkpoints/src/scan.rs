//! From a workspace to a tree. It is first looked over, so that one past the limits is refused before anything is read.
//! No symbolic link is followed, so not even one swapped in at the last moment brings in a file from outside.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use ignore::gitignore::Gitignore;
use rayon::prelude::*;
use rustix::fd::OwnedFd;
use rustix::fs::{AtFlags, Dir, FileType, Stat, readlinkat, statat};
use wording::say;

use crate::Checkpoints;
use crate::ignores::{Ignores, Source, is_ignored};
use crate::nofollow::{open_file, open_folder, open_workspace};
use crate::objects::{Entry, Form, Id};

const DEPTH: usize = 100;
/// A file that changed this few seconds ago could change again and keep its times, so it is read again next time.
const SETTLING: i64 = 2;

pub(crate) struct Node {
    name: OsString,
    stamp: Stamp,
    /// `None` until it has been read.
    entry: Option<Entry>,
    is_settled: bool,
    /// By name.
    children: Vec<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Stamp {
    mode: u32,
    size: u64,
    inode: u64,
    modified: (i64, u32),
    changed: (i64, u32),
}

pub(crate) struct Found {
    pub nodes: Vec<Node>,
    pub files: Id,
    pub ignores: Vec<u8>,
    pub uncovered: Vec<PathBuf>,
}

pub(crate) struct Scan<'a> {
    owner: &'a Checkpoints,
    /// As in [`crate::Rules`].
    loosest: Option<Ignores>,
    strictest: Option<Ignores>,
    hidden: Vec<&'a Path>,
    settled_before: i64,
    files: AtomicU64,
    bytes: AtomicU64,
    sources: Mutex<Vec<Source>>,
}

/// The rules that hold in one folder.
#[derive(Clone)]
struct Place {
    path: PathBuf,
    depth: usize,
    stack: Vec<Arc<Gitignore>>,
    /// It is looked at only because the baseline did not ignore it.
    is_ignored: bool,
}

impl<'a> Scan<'a> {
    pub fn new(
        owner: &'a Checkpoints,
        loosest: Option<Ignores>,
        strictest: Option<Ignores>,
        hidden: &'a [PathBuf],
    ) -> Self {
        let hidden = hidden.iter().map(PathBuf::as_path).filter(|path| path.starts_with(&owner.workspace)).collect();
        let settled_before = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as i64 - SETTLING;
        let (files, bytes, sources) = Default::default();
        Self { owner, loosest, strictest, hidden, settled_before, files, bytes, sources }
    }

    pub fn run(self, seen: Vec<Node>) -> io::Result<Found> {
        let Checkpoints { workspace, matchers, .. } = self.owner;
        let (root, around) = (open_workspace(workspace)?, Source::around(workspace, matchers));
        let stack = around.iter().map(|source| matchers.get(source)).collect();
        let place = Place { path: workspace.clone(), depth: 0, stack, is_ignored: false };
        let (mut nodes, _) = self.look(&root, place, seen)?;
        let (files, mut uncovered) = (self.store(&root, &mut nodes)?, Vec::new());
        list_uncovered(&nodes, Path::new(""), &mut uncovered);
        let mut within = self.sources.into_inner().unwrap_or_else(PoisonError::into_inner);
        within.sort_by(|a, b| a.folder.cmp(&b.folder));
        Ok(Found { nodes, files, ignores: Source::encode(&[around, within].concat()), uncovered })
    }

    /// A folder's children, and whether they are all as they were seen.
    fn look(&self, folder: &OwnedFd, mut place: Place, seen: Vec<Node>) -> io::Result<(Vec<Node>, bool)> {
        let mut names: Vec<OsString> = Vec::new();
        for entry in Dir::read_from(folder)? {
            let entry = entry?;
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            names.extend((name != "." && name != ".." && !is_git_dir(name)).then(|| name.to_owned()));
        }
        names.sort_unstable();
        let has_rules = names.iter().any(|name| name == ".gitignore");
        if let Some(source) = has_rules.then(|| Source::read(folder, ".gitignore".as_ref(), &place.path)).flatten() {
            place.stack.push(self.owner.matchers.get(&source));
            self.sources.lock().unwrap_or_else(PoisonError::into_inner).push(source);
        }
        let (count, mut seen) = (seen.len(), seen.into_iter().peekable());
        let pair = |name: OsString| {
            while seen.next_if(|node| node.name < name).is_some() {}
            (seen.next_if(|node| node.name == name), name)
        };
        let pairs: Vec<(Option<Node>, OsString)> = names.into_iter().map(pair).collect();
        let looked =
            pairs.into_par_iter().filter_map(|(old, name)| self.look_at(folder, &place, name, old).transpose());
        let nodes: Vec<Node> = looked.collect::<io::Result<_>>()?;
        let is_same = nodes.len() == count && nodes.iter().all(|node| node.entry.is_some());
        Ok((nodes, is_same))
    }

    /// `None` if it has no place in a checkpoint, or has just gone.
    fn look_at(&self, folder: &OwnedFd, place: &Place, name: OsString, old: Option<Node>) -> io::Result<Option<Node>> {
        let Ok(stat) = statat(folder, &name, AtFlags::SYMLINK_NOFOLLOW) else { return Ok(None) };
        let (stamp, path) = (Stamp::of(&stat), place.path.join(&name));
        let is_folder = stamp.kind() == FileType::Directory;
        let is_ignored = place.is_ignored || is_ignored(&place.stack, &path, is_folder);
        let was_ignored = |rules: &Ignores| {
            let workspace = &self.owner.workspace;
            rules.ignore(workspace, path.strip_prefix(workspace).unwrap_or(&path), is_folder)
        };
        if !(is_folder || matches!(stamp.kind(), FileType::RegularFile | FileType::Symlink))
            || self.hidden.iter().any(|hidden| path.starts_with(hidden))
            || (is_ignored && self.loosest.as_ref().is_none_or(was_ignored))
            || self.strictest.as_ref().is_some_and(was_ignored)
        {
            return Ok(None);
        }
        self.count(if is_folder || stamp.size > self.owner.limits.file_bytes { 0 } else { stamp.size })?;
        let is_settled = stamp.changed.0 < self.settled_before;
        let mut node = Node { name, stamp, entry: None, is_settled, children: Vec::new() };
        let can_be_listed = |inner: &OwnedFd| place.depth < DEPTH && statat(inner, ".", AtFlags::empty()).is_ok();
        if !is_folder {
            node.entry = old.filter(|old| old.is_settled && old.stamp == stamp).and_then(|old| old.entry);
        } else if let Some(inner) = open_folder(folder, &node.name).ok().filter(can_be_listed) {
            let (known, seen) = old.map(|old| (old.entry, old.children)).unwrap_or_default();
            let place = Place { path, depth: place.depth + 1, stack: place.stack.clone(), is_ignored };
            let (children, is_same) = self.look(&inner, place, seen)?;
            (node.children, node.entry) = (children, known.filter(|known| is_same && known.form() == Form::Folder));
        } else {
            node.stamp.mode = 0;
        }
        Ok(Some(node))
    }

    fn count(&self, size: u64) -> io::Result<()> {
        let limits = self.owner.limits;
        let excess = if self.files.fetch_add(1, Ordering::Relaxed) >= limits.files {
            say!("{} files and folders", limits.files)
        } else if self.bytes.fetch_add(size, Ordering::Relaxed) + size > limits.workspace_bytes {
            say!("{} MB of files", limits.workspace_bytes >> 20)
        } else {
            return Ok(());
        };
        Err(io::Error::other(say!("the workspace has over {excess} that no .gitignore ignores")))
    }

    fn store(&self, folder: &OwnedFd, nodes: &mut [Node]) -> io::Result<Id> {
        nodes.par_iter_mut().filter(|node| node.entry.is_none()).try_for_each(|node| {
            let Stamp { size, changed, .. } = node.stamp;
            let entry =
                self.read(folder, node)?.map_or_else(|| Entry::uncovered(&format!("{size} {changed:?}")), Ok)?;
            node.entry = Some(entry);
            io::Result::Ok(())
        })?;
        self.owner.objects.put_tree(nodes.iter().filter_map(|node| Some((node.name.as_os_str(), node.entry?))))
    }

    /// `None` if it cannot be held. Only a failure to store it is an error.
    fn read(&self, folder: &OwnedFd, node: &mut Node) -> io::Result<Option<Entry>> {
        let (objects, most) = (&self.owner.objects, self.owner.limits.file_bytes);
        match node.stamp.kind() {
            FileType::Directory => {
                let inner = open_folder(folder, &node.name).ok();
                inner.map(|inner| self.store(&inner, &mut node.children).map(Entry::folder)).transpose()
            }
            FileType::Symlink => {
                let target = readlinkat(folder, &node.name, Vec::new()).ok();
                target.map(|target| objects.put_blob(target.as_bytes()).map(Entry::link)).transpose()
            }
            FileType::RegularFile if node.stamp.size <= most => {
                let mut bytes = Vec::with_capacity(node.stamp.size as usize + 1);
                let size = open_file(folder, &node.name).and_then(|file| file.take(most + 1).read_to_end(&mut bytes));
                let is_whole = size.is_ok_and(|size| size as u64 <= most);
                is_whole.then(|| Ok(Entry::file(node.stamp.mode, objects.put_blob(&bytes)?))).transpose()
            }
            _ => Ok(None),
        }
    }
}

impl Stamp {
    #[allow(clippy::unnecessary_cast, reason = "the widths differ between systems")]
    fn of(stat: &Stat) -> Self {
        Self {
            mode: stat.st_mode as u32,
            size: stat.st_size as u64,
            inode: stat.st_ino as u64,
            modified: (stat.st_mtime as i64, stat.st_mtime_nsec as u32),
            changed: (stat.st_ctime as i64, stat.st_ctime_nsec as u32),
        }
    }

    fn kind(self) -> FileType {
        FileType::from_raw_mode(self.mode as _)
    }
}

/// File systems elsewhere than on Linux usually ignore letter case.
fn is_git_dir(name: &OsStr) -> bool {
    name == ".git" || (!cfg!(target_os = "linux") && name.eq_ignore_ascii_case(".git"))
}

fn list_uncovered(nodes: &[Node], folder: &Path, list: &mut Vec<PathBuf>) {
    for node in nodes {
        match node.entry.map(Entry::form) {
            Some(Form::Uncovered) => list.push(folder.join(&node.name)),
            Some(Form::Folder) => list_uncovered(&node.children, &folder.join(&node.name), list),
            _ => {}
        }
    }
}
