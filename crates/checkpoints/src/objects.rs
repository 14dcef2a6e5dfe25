//! Git's loose objects.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, io};

use gix_hash::Kind::Sha1;
use gix_object::{Kind, Tree, TreeRef, Write, WriteTo, tree};
use wording::phrase;

pub(crate) type Id = gix_hash::ObjectId;

const FOLDER: u32 = 0o40000;
const FILE: u32 = 0o100000;
const LINK: u32 = 0o120000;
const UNCOVERED: u32 = 0o160000;

/// What a path is in one checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    mode: u32,
    pub(crate) id: Id,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Folder,
    File,
    Link,
    /// The checkpoint knows only that something is there.
    Uncovered,
}

impl Entry {
    pub(crate) fn folder(id: Id) -> Self {
        Self { mode: FOLDER, id }
    }

    pub(crate) fn file(permissions: u32, id: Id) -> Self {
        Self { mode: FILE | (permissions & 0o777), id }
    }

    pub(crate) fn link(id: Id) -> Self {
        Self { mode: LINK, id }
    }

    /// `sign` is anything that changes when it does.
    pub(crate) fn uncovered(sign: &str) -> io::Result<Self> {
        Ok(Self { mode: UNCOVERED, id: hash(Kind::Blob, sign.as_bytes())? })
    }

    pub fn form(self) -> Form {
        match self.mode {
            FOLDER => Form::Folder,
            LINK => Form::Link,
            UNCOVERED => Form::Uncovered,
            _ => Form::File,
        }
    }

    pub fn permissions(self) -> u32 {
        self.mode & 0o777
    }
}

/// What a checkpoint is made of.
pub(crate) struct Parts {
    pub files: Id,
    pub ignores: Id,
}

pub(crate) struct Objects {
    store: gix_odb::loose::Store,
    /// On disk.
    pub bytes: AtomicU64,
}

impl Objects {
    pub fn new(git_dir: &Path) -> Self {
        Self { store: gix_odb::loose::Store::at(git_dir.join("objects"), Sha1), bytes: AtomicU64::new(0) }
    }

    pub fn put_blob(&self, bytes: &[u8]) -> io::Result<Id> {
        self.put(Kind::Blob, bytes)
    }

    pub fn put_tree<'a>(&self, entries: impl IntoIterator<Item = (&'a OsStr, Entry)>) -> io::Result<Id> {
        let named = |(name, Entry { mode, id }): (&OsStr, Entry)| {
            let mode = mode.try_into().map_err(|mode| io::Error::other(format!("{mode:o} is not a mode")))?;
            Ok(tree::Entry { mode, filename: name.as_bytes().into(), oid: id })
        };
        let (mut entries, mut bytes) = (entries.into_iter().map(named).collect::<io::Result<Vec<_>>>()?, Vec::new());
        entries.sort();
        Tree { entries }.write_to(&mut bytes)?;
        self.put(Kind::Tree, &bytes)
    }

    pub fn put_checkpoint(&self, files: Id, ignores: Id) -> io::Result<Id> {
        self.put_tree([("files".as_ref(), Entry::folder(files)), ("ignores".as_ref(), Entry::file(0o644, ignores))])
    }

    pub fn get(&self, id: Id) -> io::Result<Vec<u8>> {
        let mut buffer = Vec::new();
        let found = self.store.try_find(&id, &mut buffer).map_err(io::Error::other)?;
        found.map(|object| object.data.to_vec()).ok_or_else(gone)
    }

    pub fn tree(&self, id: Id) -> io::Result<Vec<(OsString, Entry)>> {
        let bytes = self.get(id)?;
        let entries = TreeRef::from_bytes(&bytes, Sha1).map_err(io::Error::other)?.entries.into_iter();
        let named = |entry: tree::EntryRef<'_>| {
            let (mode, id) = (entry.mode.value().into(), entry.oid.to_owned());
            (OsString::from_vec(entry.filename.to_vec()), Entry { mode, id })
        };
        Ok(entries.map(named).collect())
    }

    pub fn checkpoint(&self, id: Id) -> io::Result<Parts> {
        match &self.tree(id)?[..] {
            [(name, files), (_, ignores)] if name == "files" => Ok(Parts { files: files.id, ignores: ignores.id }),
            _ => Err(gone()),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = Id> {
        self.store.iter().flatten()
    }

    /// On disk. Zero if it is missing, or was emptied by a power cut.
    pub fn size(&self, id: Id) -> u64 {
        let metadata = fs::metadata(self.path(id)).ok().filter(|metadata| metadata.len() > 0);
        metadata.map_or(0, |metadata| metadata.len().max(metadata.blocks() * 512))
    }

    pub fn path(&self, id: Id) -> PathBuf {
        self.store.object_path(&id)
    }

    fn put(&self, kind: Kind, bytes: &[u8]) -> io::Result<Id> {
        let id = hash(kind, bytes)?;
        if self.size(id) == 0 {
            self.store
                .write_buf_with_known_id(kind, bytes, id)
                .map_err(|error| io::Error::other(format!("{error:#}")))?;
            self.bytes.fetch_add(self.size(id), Ordering::Relaxed);
        }
        Ok(id)
    }
}

pub(crate) fn parse(id: &str) -> io::Result<Id> {
    Id::from_hex(id.as_bytes())
        .map_err(|_| io::Error::new(io::ErrorKind::NotFound, phrase!("there is no such checkpoint")))
}

fn hash(kind: Kind, bytes: &[u8]) -> io::Result<Id> {
    gix_object::compute_hash(Sha1, kind, bytes).map_err(io::Error::other)
}

fn gone() -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, phrase!("that checkpoint is old, and has been deleted to make room"))
}
