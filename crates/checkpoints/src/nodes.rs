//! A scanned workspace in memory, and how it is stored as a git tree. The nodes are kept
//! afterwards, so that the next scan reads only the files that have changed.

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustix::fd::OwnedFd;
use rustix::fs::{FileType, readlinkat};

use crate::entry::{CACHE, DISPOSABLE, Entry, EntryKind};
use crate::nofollow::{open_file, open_folder};
use crate::objects::{Id, ObjectStore, hash_blob};
use crate::scan::FolderContext;
use crate::stamp::Stamp;
use crate::{Limits, names};

/// How much a checkpoint keeps of a file.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Capture {
    Contents,
    /// It keeps the contents, unless [`fit_to_limits`] finds no room for them.
    ContentsIfThereIsRoom,
    /// It keeps only the hash of the file's bytes.
    Hash,
    /// It keeps only the file's size and the time of its last change.
    Stamp,
}

/// How much a node holds, with all that is in it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Totals {
    /// The number of files and folders.
    pub files: u64,
    /// The size of the large files, which have to share the room.
    pub large_bytes: u64,
}

impl Totals {
    pub fn of(nodes: &[Node]) -> Self {
        Self {
            files: nodes.iter().map(|node| node.totals.files).sum(),
            large_bytes: nodes.iter().map(|node| node.totals.large_bytes).sum(),
        }
    }
}

/// A file, a link or a folder that a scan has seen.
pub(crate) struct Node {
    pub name: OsString,
    pub stamp: Stamp,
    /// The flags of `entry.rs` that its entry gets.
    pub flags: u32,
    pub capture: Capture,
    /// The node's entry, which is `None` until it has been read or taken from the last scan.
    pub entry: Option<Entry>,
    /// Whether the entry is the one that the last scan gave it.
    pub is_unchanged: bool,
    /// Whether the stamp was old enough to be trusted when it was taken.
    pub is_settled: bool,
    /// Whether it is known to be covered whole, and to hold none of a scan's findings.
    pub is_plain: bool,
    /// Whether that is known of each of its children.
    pub has_plain_children: bool,
    pub totals: Totals,
    /// What applied in a folder when it was scanned.
    pub context: Option<Box<FolderContext>>,
    /// A folder's children, in the order of their names.
    pub children: Vec<Node>,
}

impl Node {
    /// Makes a node that has not been read. `now` is in seconds since the Unix epoch.
    pub fn new(name: OsString, stamp: Stamp, now: i64) -> Self {
        Self {
            name,
            stamp,
            flags: 0,
            capture: Capture::Contents,
            entry: None,
            is_unchanged: false,
            is_settled: stamp.is_settled(now),
            is_plain: false,
            has_plain_children: false,
            totals: Totals {
                files: 1,
                large_bytes: 0,
            },
            context: None,
            children: Vec::new(),
        }
    }

    /// Makes a node for an entry of a partial folder that stands for no file.
    pub fn marker(name: OsString, entry: Entry, previous: Option<Self>) -> Self {
        Self {
            entry: Some(entry),
            is_unchanged: previous.is_some_and(|previous| previous.entry == Some(entry)),
            flags: DISPOSABLE,
            totals: Totals::default(),
            ..Self::new(name, Stamp::default(), 0)
        }
    }

    pub fn is_file_or_link(&self) -> bool {
        let file_type = self.stamp.file_type();
        matches!(file_type, FileType::RegularFile | FileType::Symlink)
    }

    /// Returns the node's entry, if a file that now has this stamp must be the same as it was.
    pub fn entry_if_still(&self, stamp: Stamp) -> Option<Entry> {
        self.entry
            .filter(|_| self.is_settled && self.stamp == stamp)
    }

    /// Takes an earlier entry of the same file, if that keeps enough of it.
    pub fn reuse_file(&mut self, entry: Entry) {
        let lacks_contents =
            entry.kind() == EntryKind::Uncovered && self.capture == Capture::Contents;
        if !lacks_contents {
            self.reuse(entry);
        }
    }

    /// Takes the kind and the id of an entry of the last scan, with today's permissions and flags.
    pub fn reuse(&mut self, previous: Entry) {
        let entry = self.new_entry(previous.kind(), previous.id);
        self.entry = Some(entry);
        self.is_unchanged = entry == previous;
    }

    fn new_entry(&self, kind: EntryKind, id: Id) -> Entry {
        let permissions = if kind == EntryKind::Link {
            0
        } else {
            self.stamp.mode & 0o777
        };
        Entry::new(kind, permissions | self.flags, id)
    }

    /// Reads the node from `parent`, stores it and returns its entry. Only a failure to store it is
    /// an error: what cannot be read is watched by its stamp.
    fn store(
        &mut self,
        parent: &OwnedFd,
        objects: &ObjectStore,
        limits: Limits,
    ) -> io::Result<Entry> {
        if self.capture == Capture::Stamp {
            return self.stamp_entry();
        }
        match self.stamp.file_type() {
            FileType::Directory => {
                let Ok(folder) = open_folder(parent, &self.name) else {
                    return self.stamp_entry();
                };
                let tree = store(&folder, &mut self.children, objects, limits)?;
                Ok(self.new_entry(EntryKind::Folder, tree))
            }
            FileType::Symlink => {
                let Ok(target) = readlinkat(parent, &self.name, Vec::new()) else {
                    return self.stamp_entry();
                };
                Ok(self.new_entry(EntryKind::Link, objects.put_blob(target.as_bytes())?))
            }
            _ => {
                let Some(bytes) = self.read(parent, limits.named_file_bytes) else {
                    return self.stamp_entry();
                };
                if self.capture == Capture::Hash {
                    Ok(self.new_entry(EntryKind::Uncovered, hash_blob(&bytes)?))
                } else {
                    Ok(self.new_entry(EntryKind::File, objects.put_blob(&bytes)?))
                }
            }
        }
    }

    fn stamp_entry(&self) -> io::Result<Entry> {
        Ok(self.new_entry(EntryKind::Uncovered, self.stamp.id()?))
    }

    /// Returns the file's bytes, or `None` if it cannot be read or has grown past `limit`.
    fn read(&self, parent: &OwnedFd, limit: u64) -> Option<Vec<u8>> {
        let file = open_file(parent, &self.name).ok()?;
        let mut bytes = Vec::with_capacity(self.stamp.size as usize + 1);
        file.take(limit + 1).read_to_end(&mut bytes).ok()?;
        if bytes.len() as u64 > limit {
            return None;
        }
        Some(bytes)
    }
}

/// Shares the room among the large files. Those that nobody can remake come first, and then the
/// smallest. The files for which there is no room are still watched.
pub(crate) fn fit_to_limits(nodes: &mut [Node], limits: Limits) {
    if Totals::of(nodes).large_bytes <= limits.workspace_bytes.min(limits.hashed_bytes) {
        return;
    }
    let mut large = Vec::new();
    collect_large(nodes, &mut large);
    large.sort_by_key(|node| (!names::is_irreplaceable(&node.name), node.stamp.size));

    let mut total_bytes = 0;
    for node in large {
        total_bytes += node.stamp.size;
        if total_bytes > limits.hashed_bytes {
            node.capture = Capture::Stamp;
        } else if total_bytes > limits.workspace_bytes {
            node.capture = Capture::Hash;
        }
    }
}

fn collect_large<'a>(nodes: &'a mut [Node], large: &mut Vec<&'a mut Node>) {
    for node in nodes.iter_mut().filter(|node| node.totals.large_bytes > 0) {
        if node.is_file_or_link() {
            large.push(node);
        } else {
            collect_large(&mut node.children, large);
        }
    }
}

/// Reads and stores those of a folder's nodes that have no entry yet, and returns the folder's
/// tree.
pub(crate) fn store(
    folder: &OwnedFd,
    nodes: &mut [Node],
    objects: &ObjectStore,
    limits: Limits,
) -> io::Result<Id> {
    let unread: Vec<&mut Node> = nodes
        .iter_mut()
        .filter(|node| node.entry.is_none())
        .collect();
    unread
        .into_par_iter()
        .try_for_each(|node| -> io::Result<()> {
            node.entry = Some(node.store(folder, objects, limits)?);
            Ok(())
        })?;

    let entries = nodes
        .iter()
        .filter_map(|node| Some((node.name.as_os_str(), node.entry?)))
        .collect();
    objects.put_tree(entries)
}

/// Adds to `list` what cannot be restored, other than what a build remakes. A folder's path ends in
/// a slash.
pub(crate) fn list_uncovered(nodes: &[Node], folder: &Path, list: &mut Vec<PathBuf>) {
    for node in nodes.iter().filter(|node| !node.is_plain) {
        let Some(entry) = node.entry else {
            continue;
        };
        match entry.kind() {
            EntryKind::Uncovered if node.flags & DISPOSABLE == 0 => {
                list.push(folder.join(&node.name));
            }
            EntryKind::Folder if entry.has_flag(CACHE) => {}
            EntryKind::Folder if !entry.is_partial() && !node.has_plain_children => {
                list_uncovered(&node.children, &folder.join(&node.name), list);
            }
            EntryKind::Folder if entry.is_partial() && !names::is_output_folder(&node.name) => {
                list.push(folder.join(&node.name).join(""));
            }
            _ => {}
        }
    }
}
