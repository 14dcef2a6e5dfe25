//! Reads and writes git's loose objects, of which checkpoints are made.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, io};

use gix_hash::Kind::Sha1;
use gix_object::{Kind, TreeRef, Write};

use crate::entry::{Entry, EntryKind};
use crate::error::Error;

/// The id of a git object.
pub(crate) type Id = gix_hash::ObjectId;

/// The three objects that a checkpoint's tree names.
pub(crate) struct Parts {
    pub files: Id,
    pub ignores: Id,
    /// A checkpoint of the first format has no references.
    pub references: Option<Id>,
}

/// The objects of all the checkpoints of one workspace.
pub(crate) struct ObjectStore {
    store: gix_odb::loose::Store,
    disk_usage: AtomicU64,
}

impl ObjectStore {
    pub fn new(git_dir: &Path) -> Self {
        Self {
            store: gix_odb::loose::Store::at(git_dir.join("objects"), Sha1),
            disk_usage: AtomicU64::new(0),
        }
    }

    pub fn put_blob(&self, bytes: &[u8]) -> io::Result<Id> {
        self.put(Kind::Blob, bytes)
    }

    /// Stores a tree. It is encoded here, because gix writes only the modes that git itself would.
    pub fn put_tree(&self, mut entries: Vec<(&OsStr, Entry)>) -> io::Result<Id> {
        // Git sorts a folder as if its name ended in a slash.
        entries.sort_by_cached_key(|(name, entry)| {
            let ending: &[u8] = if entry.is_folder() { b"/" } else { b"" };
            [name.as_bytes(), ending].concat()
        });

        let mut bytes = Vec::new();
        for (name, entry) in entries {
            bytes.extend(format!("{:o} ", entry.mode).bytes());
            bytes.extend(name.as_bytes());
            bytes.push(0);
            bytes.extend(entry.id.as_bytes());
        }
        self.put(Kind::Tree, &bytes)
    }

    pub fn put_checkpoint(&self, parts: Parts) -> io::Result<Id> {
        let file = |id| Entry::new(EntryKind::File, 0o644, id);
        let mut entries = vec![
            (OsStr::new("files"), Entry::folder(parts.files)),
            (OsStr::new("ignores"), file(parts.ignores)),
        ];
        if let Some(references) = parts.references {
            entries.push((OsStr::new("references"), file(references)));
        }
        self.put_tree(entries)
    }

    fn put(&self, kind: Kind, bytes: &[u8]) -> io::Result<Id> {
        let id = hash(kind, bytes)?;
        if !self.has(id) {
            self.store
                .write_buf_with_known_id(kind, bytes, id)
                .map_err(|error| io::Error::other(format!("{error:#}")))?;
            self.disk_usage.fetch_add(self.size(id), Ordering::Relaxed);
        }
        Ok(id)
    }

    /// Returns an object's bytes.
    pub fn get(&self, id: Id) -> io::Result<Vec<u8>> {
        let mut buffer = Vec::new();
        let found = self.store.try_find(&id, &mut buffer);
        match found.map_err(io::Error::other)? {
            Some(object) => Ok(object.data.to_vec()),
            None => Err(Error::CheckpointDeleted.into()),
        }
    }

    /// Returns the names and entries of a tree, in git's order.
    pub fn tree(&self, id: Id) -> io::Result<Vec<(OsString, Entry)>> {
        let bytes = self.get(id)?;
        let tree = TreeRef::from_bytes(&bytes, Sha1).map_err(io::Error::other)?;

        let mut entries = Vec::with_capacity(tree.entries.len());
        for stored in tree.entries {
            let name = OsString::from_vec(stored.filename.to_vec());
            let entry = Entry {
                mode: stored.mode.value().into(),
                id: stored.oid.to_owned(),
            };
            entries.push((name, entry));
        }
        Ok(entries)
    }

    pub fn checkpoint(&self, id: Id) -> io::Result<Parts> {
        match self.tree(id)?.as_slice() {
            [(name, files), (_, ignores), rest @ ..] if name == "files" => Ok(Parts {
                files: files.id,
                ignores: ignores.id,
                references: rest.first().map(|(_, references)| references.id),
            }),
            _ => Err(Error::CheckpointDeleted.into()),
        }
    }

    /// Says whether an object is stored. One that a power cut has emptied is not.
    pub fn has(&self, id: Id) -> bool {
        self.size(id) > 0
    }

    pub fn all(&self) -> impl Iterator<Item = Id> {
        self.store.iter().flatten()
    }

    pub fn delete(&self, id: Id) -> io::Result<()> {
        fs::remove_file(self.path(id))
    }

    /// Returns the room that an object takes on disk, which is zero if it is missing or empty.
    pub fn size(&self, id: Id) -> u64 {
        match fs::metadata(self.path(id)) {
            Ok(metadata) if metadata.len() > 0 => metadata.len().max(metadata.blocks() * 512),
            _ => 0,
        }
    }

    /// Returns the room that all objects take on disk: what was last set, plus what was written
    /// since.
    pub fn disk_usage(&self) -> u64 {
        self.disk_usage.load(Ordering::Relaxed)
    }

    pub fn set_disk_usage(&self, bytes: u64) {
        self.disk_usage.store(bytes, Ordering::Relaxed);
    }

    fn path(&self, id: Id) -> PathBuf {
        self.store.object_path(&id)
    }
}

/// Parses the id of a checkpoint.
pub(crate) fn parse_id(id: &str) -> io::Result<Id> {
    Id::from_hex(id.as_bytes()).map_err(|_| Error::NoSuchCheckpoint.into())
}

/// Returns the id that a file with these bytes has in git.
pub(crate) fn hash_blob(bytes: &[u8]) -> io::Result<Id> {
    hash(Kind::Blob, bytes)
}

fn hash(kind: Kind, bytes: &[u8]) -> io::Result<Id> {
    gix_object::compute_hash(Sha1, kind, bytes).map_err(io::Error::other)
}
