//! Reads and replaces login files, so that a crash never leaves half of one.

use std::ffi::OsString;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

use crate::format::Document;

/// The largest login file that is read.
const FILE_BYTES: u64 = 1024 * 1024;

/// What was found at a path.
#[derive(Clone, PartialEq)]
pub(crate) enum Found {
    Nothing,
    /// Something that cannot be read as a login: a link, a folder, a pipe, or too large a file.
    Unfit,
    Text(Vec<u8>),
}

impl Found {
    /// Returns the login, which is empty if there is no file. It is `None` for a damaged file,
    /// which may be one that is being written.
    pub fn document(&self) -> Option<Document> {
        match self {
            Self::Nothing => Some(Document::new()),
            Self::Unfit => None,
            Self::Text(text) => serde_json::from_slice(text).ok(),
        }
    }
}

/// Reads a file of the user's, which may be behind links.
pub(crate) fn read_trusted(path: &Path) -> io::Result<Found> {
    read(path, OFlags::NONBLOCK)
}

/// Reads a file in a folder that an agent controls.
pub(crate) fn read_untrusted(path: &Path) -> io::Result<Found> {
    let is_plain = || path.symlink_metadata().is_ok_and(|found| found.is_file());
    match read(path, OFlags::NONBLOCK | OFlags::NOFOLLOW) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied || !is_plain() => {
            Ok(Found::Unfit)
        }
        other => other,
    }
}

fn read(path: &Path, flags: OFlags) -> io::Result<Found> {
    let mut options = OpenOptions::new();
    options.read(true).custom_flags(flags.bits().cast_signed());
    let file = match options.open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Found::Nothing),
        other => other?,
    };
    if !file.metadata()?.is_file() {
        return Ok(Found::Unfit);
    }

    let mut text = Vec::new();
    let size = file.take(FILE_BYTES + 1).read_to_end(&mut text)?;
    if size as u64 > FILE_BYTES {
        return Ok(Found::Unfit);
    }
    Ok(Found::Text(text))
}

/// A file's next text, on disk beside it. It is deleted unless it is put in place.
pub(crate) struct Draft {
    file: File,
    target: PathBuf,
}

impl Draft {
    /// Writes the text, where only the user can read it.
    pub fn write(target: &Path, text: &[u8]) -> io::Result<Self> {
        remove(&draft_path(target))?;
        let mut options = OpenOptions::new();
        options.write(true).create_new(true).mode(0o600);
        let mut draft = Self {
            file: options.open(draft_path(target))?,
            target: target.to_owned(),
        };
        draft.file.write_all(text)?;
        draft.file.sync_all()?;
        Ok(draft)
    }

    /// Puts the draft in the place of whatever is at its target.
    pub fn commit(self) -> io::Result<()> {
        if self.target.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            remove(&self.target)?;
        }
        fs::rename(draft_path(&self.target), &self.target)?;
        if let Some(folder) = self.target.parent() {
            // Some file systems cannot sync a folder, and the file is in place all the same.
            let _ = File::open(folder).and_then(|folder| folder.sync_all());
        }
        Ok(())
    }

    fn imitate(&self, original: &Metadata) -> io::Result<()> {
        let own = self.file.metadata()?;
        if (own.uid(), own.gid()) != (original.uid(), original.gid()) {
            fchown(&self.file, Some(original.uid()), Some(original.gid()))?;
        }
        self.file.set_permissions(original.permissions())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        remove_draft(&self.target);
    }
}

/// Replaces a file of the user's, and keeps its mode, its owner and the links to it. Returns false,
/// with nothing changed, if the file is no longer as `expected`.
pub(crate) fn replace_if_unchanged(path: &Path, expected: &Found, text: &[u8]) -> io::Result<bool> {
    let path = path.canonicalize()?;
    let original = path.metadata()?;

    // A rename would part the file from its other names.
    if original.nlink() == 1
        && let Ok(draft) = Draft::write(&path, text)
        && draft.imitate(&original).is_ok()
    {
        if read_trusted(&path)? != *expected {
            return Ok(false);
        }
        if draft.commit().is_ok() {
            return Ok(true);
        }
    }

    if read_trusted(&path)? != *expected {
        return Ok(false);
    }
    overwrite(&path, text)?;
    Ok(true)
}

/// Changes a file that cannot be replaced, such as one that is mounted into a container. It takes
/// one write, and the file is valid both before and after it is cut to its new length.
fn overwrite(path: &Path, text: &[u8]) -> io::Result<()> {
    let mut file = OpenOptions::new().write(true).open(path)?;
    let old_length = usize::try_from(file.metadata()?.len()).unwrap_or_default();
    if text.len() > old_length {
        // If the disk is full, it is this that fails, and the old login stays whole.
        let mut end = OpenOptions::new().append(true).open(path)?;
        end.write_all(&vec![b' '; text.len() - old_length])?;
    }

    let mut padded = text.to_vec();
    padded.resize(old_length.max(text.len()), b' ');
    file.write_all(&padded)?;
    file.set_len(text.len() as u64)?;
    file.sync_all()
}

/// Deletes whatever is at a path, and follows no link.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    let removed = match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(error) => Err(error),
    };
    match removed {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

/// Deletes the draft that a crash may have left beside a file.
pub(crate) fn remove_draft(target: &Path) {
    let _ = remove(&draft_path(target));
}

fn draft_path(target: &Path) -> PathBuf {
    let mut path = OsString::from(target);
    path.push(".countersign-draft");
    path.into()
}
