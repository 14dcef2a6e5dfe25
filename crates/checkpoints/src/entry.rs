//! What a path is in one checkpoint. All of it is in a git tree's mode and id.

use std::io;

use crate::objects::{Id, hash_blob};

const KIND: u32 = 0o170000;
const FOLDER: u32 = 0o040000;
const FILE: u32 = 0o100000;
const LINK: u32 = 0o120000;
const UNCOVERED: u32 = 0o160000;
/// It is never in a tree.
const REFERENCE: u32 = 0o170000;

// These take the place of the sticky, setgid and setuid bits, which checkpoints do not keep and git does not read.

/// Git ignores it and does not track it, and no plan lists it.
pub(crate) const IGNORED: u32 = 0o1000;
/// Of a file: a build or a tool writes it as it goes.
pub(crate) const DISPOSABLE: u32 = 0o2000;
/// Of a folder: it is a `__pycache__`, ignores itself, or has a `CACHEDIR.TAG`.
pub(crate) const CACHE: u32 = 0o2000;
/// Of a folder: only the names that it lists were looked at.
pub(crate) const PARTIAL: u32 = 0o4000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub(crate) mode: u32,
    pub(crate) id: Id,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Folder,
    File,
    Link,
    /// The checkpoint knows only that something is there, and when it changes.
    Uncovered,
    /// A branch, a tag or a stash, or a repository's objects as a whole.
    Reference,
}

impl Entry {
    /// `bits` are the permissions and the flags.
    pub(crate) fn new(form: Form, bits: u32, id: Id) -> Self {
        let kind = match form {
            Form::Folder => FOLDER,
            Form::File => FILE,
            Form::Link => LINK,
            Form::Uncovered => UNCOVERED,
            Form::Reference => REFERENCE,
        };
        Self {
            mode: kind | bits,
            id,
        }
    }

    pub(crate) fn folder(id: Id) -> Self {
        Self::new(Form::Folder, 0, id)
    }

    /// `sign` is anything that changes when it does.
    pub(crate) fn sign(sign: &str) -> io::Result<Self> {
        Ok(Self::new(Form::Uncovered, 0, hash_blob(sign.as_bytes())?))
    }

    /// In a partial folder, this says that a name was looked for and is not there.
    pub(crate) fn absent() -> Self {
        Self::new(Form::Uncovered, 0, Id::empty_tree(gix_hash::Kind::Sha1))
    }

    pub fn form(self) -> Form {
        match self.mode & KIND {
            FOLDER => Form::Folder,
            LINK => Form::Link,
            UNCOVERED => Form::Uncovered,
            REFERENCE => Form::Reference,
            _ => Form::File,
        }
    }

    /// They are zero where they were not recorded.
    pub fn permissions(self) -> u32 {
        self.mode & 0o777
    }

    pub fn is_cache(self) -> bool {
        self.form() == Form::Folder && self.has(CACHE)
    }

    /// Whether it is a folder whose contents were left out.
    pub fn is_partial(self) -> bool {
        self.form() == Form::Folder && self.has(PARTIAL)
    }

    pub(crate) fn has(self, flag: u32) -> bool {
        self.mode & flag != 0
    }

    /// For a file or a link: something that is equal for those which have the same bytes.
    pub fn contents_id(self) -> Option<String> {
        let mark = if self.form() == Form::Link { "@" } else { "" };
        (!matches!(self.form(), Form::Folder | Form::Reference))
            .then(|| format!("{mark}{}", self.id))
    }

    /// Whether the two have the same bytes. A file that is not held is still known by the hash of its bytes.
    pub fn has_contents_of(self, other: Self) -> bool {
        self.id == other.id && (self.form() == Form::Link) == (other.form() == Form::Link)
    }

    pub(crate) fn has_permissions_of(self, other: Self) -> bool {
        let is_unrecorded = |entry: Self| entry.permissions() == 0 && entry.form() != Form::File;
        self.permissions() == other.permissions() || is_unrecorded(self) || is_unrecorded(other)
    }
}
