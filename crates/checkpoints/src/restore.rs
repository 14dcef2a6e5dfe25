//! Writes changes to the workspace. It follows no symbolic link, and replaces nothing that no checkpoint holds.

use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fd::OwnedFd;
use rustix::fs::{AtFlags, Mode, OFlags, mkdirat, openat, readlinkat, renameat, statat, symlinkat, unlinkat};
use wording::phrase;

use crate::compare::Change;
use crate::nofollow::{open_file, open_folder, open_workspace};
use crate::objects::{Entry, Form, Objects};

const TEMPORARY: &str = ".countersign-restoring";

#[derive(Debug, Default)]
pub struct Restoration {
    pub files: usize,
    /// One that fails does not stop the rest.
    pub failures: Vec<(PathBuf, io::Error)>,
}

pub(crate) fn apply(objects: &Objects, workspace: &Path, changes: &[Change]) -> io::Result<Restoration> {
    let (root, mut restoration) = (open_workspace(workspace)?, Restoration::default());
    // What goes makes room first, and a folder's contents go before it does.
    let removals = changes.iter().rev().filter(|change| change.after.is_none());
    for change in removals.chain(changes.iter().filter(|change| change.after.is_some())) {
        match make(objects, &root, change) {
            // A folder stays if it still has ignored or spared files.
            _ if !change.is_of_file() => {}
            Ok(()) => restoration.files += 1,
            Err(error) => restoration.failures.push((change.path.clone(), error)),
        }
    }
    Ok(restoration)
}

fn make(objects: &Objects, root: &OwnedFd, change: &Change) -> io::Result<()> {
    if change.has_form(Form::Uncovered) {
        return Err(io::Error::other(phrase!("it is too big for checkpoints, or cannot be read")));
    }
    let (mut folder, mut names) = (root.try_clone()?, change.path.iter());
    let name = names.next_back().unwrap_or_default();
    for part in names {
        if change.after.is_some() {
            let _ = mkdirat(&folder, part, Mode::from_raw_mode(0o777));
        }
        folder = open_folder(&folder, part)?;
    }
    if let Some(before) = change.before.filter(|_| change.is_of_file())
        && !is_unchanged(&folder, name, before, &objects.get(before.id)?)?
    {
        return Err(io::Error::other(phrase!("it has just been changed again")));
    }
    match change.after {
        None if change.has_form(Form::Folder) => Ok(unlinkat(&folder, name, AtFlags::REMOVEDIR)?),
        None => Ok(unlinkat(&folder, name, AtFlags::empty())?),
        Some(entry) if entry.form() == Form::Folder => Ok(mkdirat(&folder, name, Mode::from_raw_mode(0o777))?),
        Some(_) if change.before.is_none() && statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW).is_ok() => {
            Err(io::Error::other(phrase!("something that checkpoints do not hold is in its place")))
        }
        Some(entry) => replace(&folder, name, entry, &objects.get(entry.id)?).inspect_err(|_| {
            let _ = unlinkat(&folder, TEMPORARY, AtFlags::empty());
        }),
    }
}

fn is_unchanged(folder: &OwnedFd, name: &OsStr, entry: Entry, contents: &[u8]) -> io::Result<bool> {
    if entry.form() == Form::Link {
        return Ok(readlinkat(folder, name, Vec::new())?.as_bytes() == contents);
    }
    let mut now = Vec::new();
    open_file(folder, name)?.take(contents.len() as u64 + 1).read_to_end(&mut now)?;
    Ok(now == contents)
}

/// In one step, so that a crash or a full disk never leaves half a file.
fn replace(folder: &OwnedFd, name: &OsStr, entry: Entry, contents: &[u8]) -> io::Result<()> {
    let _ = unlinkat(folder, TEMPORARY, AtFlags::empty());
    if entry.form() == Form::Link {
        symlinkat(contents, folder, TEMPORARY)?;
    } else {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mut file = File::from(openat(folder, TEMPORARY, flags, Mode::from_raw_mode(0o600))?);
        file.write_all(contents)?;
        file.set_permissions(Permissions::from_mode(entry.permissions()))?;
    }
    Ok(renameat(folder, TEMPORARY, folder, name)?)
}
