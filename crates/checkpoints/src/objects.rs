//! Git's loose objects.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, io};

use gix_hash::Kind::Sha1;
use gix_object::{Kind, TreeRef, Write, tree};
use wording::phrase;

use crate::entry::{Entry, Form};

pub(crate) type Id = gix_hash::ObjectId;

/// What a checkpoint is made of.
pub(crate) struct Parts {
    pub files: Id,
    pub ignores: Id,
    /// A checkpoint of the first format has none.
    pub references: Option<Id>,
}

pub(crate) struct Objects {
    store: gix_odb::loose::Store,
    /// On disk.
    pub bytes: AtomicU64,
}

impl Objects {
    pub fn new(git_dir: &Path) -> Self {
        Self {
            store: gix_odb::loose::Store::at(git_dir.join("objects"), Sha1),
            bytes: AtomicU64::new(0),
        }
    }

    pub fn put_blob(&self, bytes: &[u8]) -> io::Result<Id> {
        self.put(Kind::Blob, bytes)
    }

    /// gix writes only the modes that git itself would, so the tree is encoded here.
    pub fn put_tree<'a>(
        &self,
        entries: impl IntoIterator<Item = (&'a OsStr, Entry)>,
    ) -> io::Result<Id> {
        let mut entries: Vec<(&OsStr, Entry)> = entries.into_iter().collect();
        // Git sorts a folder as if its name ended in a slash.
        entries.sort_by_cached_key(|(name, entry)| {
            [
                name.as_bytes(),
                if entry.form() == Form::Folder {
                    b"/"
                } else {
                    b""
                },
            ]
            .concat()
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

    pub fn put_checkpoint(
        &self,
        Parts {
            files,
            ignores,
            references,
        }: Parts,
    ) -> io::Result<Id> {
        let blob = |id: Id| Entry::new(Form::File, 0o644, id);
        let parts = [
            ("files", Some(Entry::folder(files))),
            ("ignores", Some(blob(ignores))),
            ("references", references.map(blob)),
        ];
        self.put_tree(
            parts
                .into_iter()
                .filter_map(|(name, entry)| Some((name.as_ref(), entry?))),
        )
    }

    pub fn get(&self, id: Id) -> io::Result<Vec<u8>> {
        let mut buffer = Vec::new();
        let found = self
            .store
            .try_find(&id, &mut buffer)
            .map_err(io::Error::other)?;
        found.map(|object| object.data.to_vec()).ok_or_else(gone)
    }

    pub fn tree(&self, id: Id) -> io::Result<Vec<(OsString, Entry)>> {
        let bytes = self.get(id)?;
        let entries = TreeRef::from_bytes(&bytes, Sha1)
            .map_err(io::Error::other)?
            .entries
            .into_iter();
        let named = |entry: tree::EntryRef<'_>| {
            let (mode, id) = (entry.mode.value().into(), entry.oid.to_owned());
            (
                OsString::from_vec(entry.filename.to_vec()),
                Entry { mode, id },
            )
        };
        Ok(entries.map(named).collect())
    }

    pub fn checkpoint(&self, id: Id) -> io::Result<Parts> {
        match &self.tree(id)?[..] {
            [(name, files), (_, ignores), rest @ ..] if name == "files" => Ok(Parts {
                files: files.id,
                ignores: ignores.id,
                references: rest.first().map(|(_, entry)| entry.id),
            }),
            _ => Err(gone()),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = Id> {
        self.store.iter().flatten()
    }

    /// On disk. Zero if it is missing, or was emptied by a power cut.
    pub fn size(&self, id: Id) -> u64 {
        let metadata = fs::metadata(self.path(id))
            .ok()
            .filter(|metadata| metadata.len() > 0);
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
    Id::from_hex(id.as_bytes()).map_err(|_| {
        io::Error::new(
            io::ErrorKind::NotFound,
            phrase!("there is no such checkpoint"),
        )
    })
}

pub(crate) fn hash_blob(bytes: &[u8]) -> io::Result<Id> {
    hash(Kind::Blob, bytes)
}

fn hash(kind: Kind, bytes: &[u8]) -> io::Result<Id> {
    gix_object::compute_hash(Sha1, kind, bytes).map_err(io::Error::other)
}

fn gone() -> io::Error {
    io::Error::new(
        io::ErrorKind::NotFound,
        phrase!(
            "that checkpoint is gone: old ones are deleted to make room, and backups have none"
        ),
    )
}
