//! A scanned workspace in memory, and storing it as a tree. The nodes are kept, so that the next scan reads only the files
//! that have changed.

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustix::fd::OwnedFd;
use rustix::fs::{FileType, readlinkat};

use crate::entry::{CACHE, DISPOSABLE, Entry, Form};
use crate::nofollow::{open_file, open_folder};
use crate::objects::{Id, Objects, hash_blob};
use crate::stamp::Stamp;
use crate::{Limits, kinds};

/// A file up to this size is held whatever else is.
pub(crate) const ALWAYS_HELD_BYTES: u64 = 16 << 10;
/// In a partial folder, the entry of this name says which folder it is on the disk, so that it is known after a move.
pub(crate) const IDENTITY: &str = ".git";

/// How much a checkpoint keeps of a file.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Hold {
    Contents,
    ContentsIfThereIsRoom,
    /// Only the hash of its bytes.
    Digest,
    /// Only its size and the time of its last change.
    Stamp,
}

pub(crate) struct Node {
    pub name: OsString,
    pub stamp: Stamp,
    pub flags: u32,
    pub hold: Hold,
    /// `None` until it has been read.
    pub entry: Option<Entry>,
    /// Its entry is the one that the last scan gave it.
    pub is_as_seen: bool,
    is_settled: bool,
    /// They are in the order of their names.
    pub children: Vec<Node>,
}

impl Node {
    pub fn new(name: OsString, stamp: Stamp, now: i64) -> Self {
        let is_settled = stamp.is_settled(now);
        Self {
            name,
            stamp,
            flags: 0,
            hold: Hold::Contents,
            entry: None,
            is_as_seen: false,
            is_settled,
            children: Vec::new(),
        }
    }

    /// An entry of a partial folder that stands for no file.
    pub fn marker(name: OsString, entry: Entry, old: Option<Self>) -> Self {
        let is_as_seen = old.is_some_and(|old| old.entry == Some(entry));
        Self {
            entry: Some(entry),
            is_as_seen,
            flags: DISPOSABLE,
            ..Self::new(name, Stamp::default(), 0)
        }
    }

    /// Takes the entry of the last scan, if the file is the same and that entry keeps enough of it.
    pub fn reuse_file(&mut self, old: Option<Self>) {
        let Some(old) = old.filter(|old| old.is_settled && old.stamp == self.stamp) else {
            return;
        };
        let Some(entry) = old
            .entry
            .filter(|entry| entry.form() != Form::Uncovered || self.hold != Hold::Contents)
        else {
            return;
        };
        self.entry = Some(self.entry_of(entry.form(), entry.id));
        self.is_as_seen = self.entry == old.entry;
    }

    /// `known` is the entry of the last scan, if all the children are as they were then.
    pub fn reuse_folder(&mut self, known: Option<Entry>) {
        self.entry = known.map(|known| self.entry_of(Form::Folder, known.id));
        self.is_as_seen = known.is_some() && self.entry == known;
    }

    fn entry_of(&self, form: Form, id: Id) -> Entry {
        let permissions = if form == Form::Link {
            0
        } else {
            self.stamp.mode & 0o777
        };
        Entry::new(form, permissions | self.flags, id)
    }

    /// Only a failure to store it is an error. What cannot be read is known by its stamp.
    fn read(&mut self, folder: &OwnedFd, objects: &Objects, limits: Limits) -> io::Result<Entry> {
        let read = match (self.stamp.kind(), self.hold) {
            (_, Hold::Stamp) => None,
            (FileType::Directory, _) => match open_folder(folder, &self.name) {
                Ok(inner) => Some((
                    Form::Folder,
                    store(&inner, &mut self.children, objects, limits)?,
                )),
                Err(_) => None,
            },
            (FileType::Symlink, _) => match readlinkat(folder, &self.name, Vec::new()) {
                Ok(target) => Some((Form::Link, objects.put_blob(target.as_bytes())?)),
                Err(_) => None,
            },
            (_, hold) => match self.bytes(folder, limits.named_file_bytes) {
                Some(bytes) if hold == Hold::Digest => Some((Form::Uncovered, hash_blob(&bytes)?)),
                Some(bytes) => Some((Form::File, objects.put_blob(&bytes)?)),
                None => None,
            },
        };
        let (form, id) = match read {
            Some(read) => read,
            None => (
                Form::Uncovered,
                Entry::sign(&format!("{} {:?}", self.stamp.size, self.stamp.changed))?.id,
            ),
        };
        Ok(self.entry_of(form, id))
    }

    fn bytes(&self, folder: &OwnedFd, most: u64) -> Option<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.stamp.size as usize + 1);
        let size = open_file(folder, &self.name)
            .ok()?
            .take(most + 1)
            .read_to_end(&mut bytes)
            .ok()?;
        (size as u64 <= most).then_some(bytes)
    }
}

/// Holds the smallest files first, and what nobody can remake before those. The rest are still watched.
pub(crate) fn fit_to_limits(nodes: &mut [Node], limits: Limits) {
    let mut large = Vec::new();
    collect_large(nodes, &mut large);
    large.sort_by_key(|node| (!kinds::is_precious(&node.name), node.stamp.size));
    let mut bytes = 0;
    for node in large {
        bytes += node.stamp.size;
        if bytes > limits.hashed_bytes {
            node.hold = Hold::Stamp;
        } else if bytes > limits.workspace_bytes {
            node.hold = Hold::Digest;
        }
    }
}

fn collect_large<'a>(nodes: &'a mut [Node], large: &mut Vec<&'a mut Node>) {
    for node in nodes {
        if matches!(node.hold, Hold::ContentsIfThereIsRoom | Hold::Digest) {
            large.push(node);
        } else {
            collect_large(&mut node.children, large);
        }
    }
}

/// Reads whatever has no entry yet, and gives the folder's tree.
pub(crate) fn store(
    folder: &OwnedFd,
    nodes: &mut [Node],
    objects: &Objects,
    limits: Limits,
) -> io::Result<Id> {
    nodes
        .par_iter_mut()
        .filter(|node| node.entry.is_none())
        .try_for_each(|node| {
            node.entry = Some(node.read(folder, objects, limits)?);
            io::Result::Ok(())
        })?;
    objects.put_tree(
        nodes
            .iter()
            .filter_map(|node| Some((node.name.as_os_str(), node.entry?))),
    )
}

/// Adds what cannot be brought back, other than what a build remakes. A folder's path ends in a slash.
pub(crate) fn list_uncovered(nodes: &[Node], folder: &Path, list: &mut Vec<PathBuf>) {
    for node in nodes {
        match node.entry {
            Some(entry) if entry.form() == Form::Uncovered && node.flags & DISPOSABLE == 0 => {
                list.push(folder.join(&node.name));
            }
            Some(entry) if entry.form() != Form::Folder || entry.has(CACHE) => {}
            Some(entry) if !entry.is_partial() => {
                list_uncovered(&node.children, &folder.join(&node.name), list)
            }
            Some(_) if !kinds::is_output_folder(&node.name) => {
                list.push(folder.join(&node.name).join(""))
            }
            _ => {}
        }
    }
}
