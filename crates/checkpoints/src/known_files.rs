//! What an earlier process had read of the workspace, so that a restart reads only what has changed.
//!
//! The file `known` is a cache. It has a checksum, and then a record for each file: the hash of its
//! path and stamp, and the mode and the id of its entry.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::entry::{Entry, EntryKind};
use crate::nodes::Node;
use crate::objects::{Id, ObjectStore, hash_blob};
use crate::records;
use crate::stamp::Stamp;

const FILE_NAME: &str = "known";
const ID_BYTES: usize = 20;
const MODE_BYTES: usize = 4;
const RECORD_BYTES: usize = ID_BYTES + MODE_BYTES + ID_BYTES;

/// The entries of files, by the hashes of their absolute paths and their stamps.
#[derive(Default)]
pub(crate) struct KnownFiles(HashMap<Id, Entry>);

impl KnownFiles {
    /// Reads the cache. One that is missing or damaged knows nothing.
    pub fn load(git_dir: &Path) -> Self {
        let bytes = fs::read(git_dir.join(FILE_NAME)).unwrap_or_default();
        let Some((checksum, body)) = bytes.split_at_checked(ID_BYTES) else {
            return Self::default();
        };
        if !hash_blob(body).is_ok_and(|hash| hash.as_bytes() == checksum) {
            return Self::default();
        }
        let (records, _) = body.as_chunks::<RECORD_BYTES>();
        Self(records.iter().filter_map(|it| decode(it)).collect())
    }

    /// Writes the cache. `nodes` are those at the top of the workspace.
    pub fn save(git_dir: &Path, workspace: &Path, nodes: &[Node]) -> io::Result<()> {
        let mut body = Vec::new();
        encode(workspace, nodes, &mut body)?;
        let bytes = [hash_blob(&body)?.as_bytes(), &body].concat();
        records::save(&git_dir.join(FILE_NAME), &bytes)
    }

    /// Returns the entry that a file had when it had this stamp, if its contents are still stored.
    pub fn entry(&self, path: &Path, stamp: Stamp, objects: &ObjectStore) -> Option<Entry> {
        if self.0.is_empty() {
            return None;
        }
        let entry = *self.0.get(&key(path, stamp).ok()?)?;
        let is_usable = entry.kind() == EntryKind::Uncovered || objects.has(entry.id);
        is_usable.then_some(entry)
    }
}

fn key(path: &Path, stamp: Stamp) -> io::Result<Id> {
    hash_blob(format!("{path:?} {stamp:?}").as_bytes())
}

fn encode(folder: &Path, nodes: &[Node], bytes: &mut Vec<u8>) -> io::Result<()> {
    for node in nodes {
        let path: PathBuf = folder.join(&node.name);
        match node.entry {
            Some(entry) if entry.is_folder() => encode(&path, &node.children, bytes)?,
            Some(entry) if node.is_settled => {
                bytes.extend(key(&path, node.stamp)?.as_bytes());
                bytes.extend(entry.mode.to_le_bytes());
                bytes.extend(entry.id.as_bytes());
            }
            _ => {}
        }
    }
    Ok(())
}

fn decode(record: &[u8]) -> Option<(Id, Entry)> {
    let (key, rest) = record.split_first_chunk::<ID_BYTES>()?;
    let (mode, id) = rest.split_first_chunk::<MODE_BYTES>()?;
    let entry = Entry {
        mode: u32::from_le_bytes(*mode),
        id: Id::try_from(id).ok()?,
    };
    Some((Id::from(*key), entry))
}
