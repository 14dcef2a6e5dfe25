//! Writes changes to the workspace. It follows no symbolic link, and it replaces nothing unless a
//! checkpoint holds it.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fd::OwnedFd;
use rustix::fs::{
    AtFlags, Mode, OFlags, fchmod, mkdirat, openat, readlinkat, renameat, symlinkat, unlinkat,
};

use crate::change::{Change, Importance};
use crate::databases::Databases;
use crate::entry::{Entry, EntryKind, IDENTITY};
use crate::error::Error;
use crate::nofollow::{
    MissingFolders, folder_identity, open_file, open_folder, open_path, open_workspace,
};
use crate::objects::ObjectStore;
use crate::stamp::Stamp;

const TEMPORARY_NAME: &str = ".countersign-restoring";
/// A file whose permissions were not recorded gets these.
const DEFAULT_PERMISSIONS: u32 = 0o644;

/// How a restore went.
#[derive(Debug, Default)]
pub struct Restoration {
    /// How many files and references were restored.
    pub files: usize,
    /// The ones that were not. A failure does not stop the rest.
    pub failures: Vec<RestoreFailure>,
}

/// A path that could not be restored.
#[derive(Debug)]
pub struct RestoreFailure {
    pub path: PathBuf,
    /// The cause, which [`i18n::Message::from_error`] makes ready for the user.
    pub error: io::Error,
}

impl Restoration {
    pub(crate) fn record(&mut self, change: &Change, outcome: io::Result<()>) {
        match outcome {
            Ok(()) => self.files += 1,
            Err(error) => self.failures.push(RestoreFailure {
                path: change.path.clone(),
                error,
            }),
        }
    }
}

/// Makes the changes to files and folders, and passes over those to git references.
pub(crate) fn restore_files(
    objects: &ObjectStore,
    workspace: &Path,
    changes: &[Change],
) -> io::Result<Restoration> {
    let mut restorer = Restorer {
        objects,
        root: open_workspace(workspace)?,
        may_empty_caches: false,
        restoration: Restoration::default(),
    };
    let mut changes: Vec<&Change> = changes
        .iter()
        .filter(|change| !change.has_kind(EntryKind::Reference))
        .collect();
    restorer.move_back_what_is_not_held(&mut changes);
    restorer.skip_incomplete_databases(&mut changes);

    // What cannot be restored may have been moved into a cache folder, so then none is emptied.
    restorer.may_empty_caches = !changes.iter().any(|change| restorer.is_lost(change));

    // Removals come first, to make room, and a folder's contents go before the folder does.
    for change in changes.iter().rev() {
        if change.after.is_none() {
            restorer.apply(change);
        }
    }
    for change in &changes {
        if change.after.is_some() {
            restorer.apply(change);
        }
    }
    // A folder may be read-only, so it gets its permissions only once it has its contents.
    for change in changes.iter().rev() {
        restorer.set_folder_permissions(change);
    }
    Ok(restorer.restoration)
}

struct Restorer<'a> {
    objects: &'a ObjectStore,
    root: OwnedFd,
    /// Whether a partial cache folder that is to go may be removed with all that is in it.
    may_empty_caches: bool,
    restoration: Restoration,
}

impl Restorer<'_> {
    /// Gives a file or a folder that is too big for checkpoints its old name back, if it has only
    /// been moved. The changes that this settles are taken out of the list.
    fn move_back_what_is_not_held(&mut self, changes: &mut Vec<&Change>) {
        let mut missing = Vec::new();
        for change in changes.iter() {
            if let (None, Some(entry)) = (change.before, change.after)
                && !self.is_held(entry)
            {
                missing.push((*change, entry));
            }
        }

        for (creation, entry) in missing {
            let found = changes.iter().find(|change| self.removes(change, entry));
            let Some(&removal) = found else {
                continue;
            };
            if self.rename(&removal.path, &creation.path).is_ok() {
                self.restoration.files += 1;
                changes.retain(|change| {
                    !change.path.starts_with(&removal.path)
                        && !change.path.starts_with(&creation.path)
                });
            }
        }
    }

    /// Says whether a change would remove the very file or folder that `wanted` describes.
    fn removes(&self, change: &Change, wanted: Entry) -> bool {
        let (Some(removed), None) = (change.before, change.after) else {
            return false;
        };
        if wanted.is_partial() {
            removed.is_folder() && self.is_same_folder(&change.path, wanted)
        } else {
            !removed.is_folder() && removed.has_contents_of(wanted)
        }
    }

    /// Says whether the folder at `path` has the identity that a partial folder's tree recorded.
    fn is_same_folder(&self, path: &Path, partial: Entry) -> bool {
        if let Ok(folder) = open_path(&self.root, path, MissingFolders::Fail)
            && let Some(identity) = folder_identity(&folder)
            && let Ok(entry) = Entry::identity(&identity)
            && let Ok(tree) = self.objects.tree(partial.id)
        {
            return tree.contains(&(IDENTITY.into(), entry));
        }
        false
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let (from_folder, from_name) = self.open_parent(from, MissingFolders::Fail)?;
        let (to_folder, to_name) = self.open_parent(to, MissingFolders::Create)?;
        check_vacant(&to_folder, to_name)?;
        Ok(renameat(from_folder, from_name, to_folder, to_name)?)
    }

    /// Takes all the files of a database out of the list if one of them cannot be restored, since a
    /// database with another version's journal is damaged. They count as failures.
    fn skip_incomplete_databases(&mut self, changes: &mut Vec<&Change>) {
        let databases = Databases::among(changes.iter().copied());
        let mut incomplete = HashSet::new();
        for change in changes.iter() {
            if let Some(database) = databases.of(change)
                && self.check(change).is_err()
            {
                incomplete.insert(database);
            }
        }

        let skipped = changes.extract_if(.., |change| {
            let database = databases.of(change);
            database.is_some_and(|database| incomplete.contains(&database))
        });
        for change in skipped {
            let error = match self.check(change) {
                Ok(()) => Error::DatabaseIncomplete.into(),
                Err(own_cause) => own_cause,
            };
            self.restoration.record(change, Err(error));
        }
    }

    /// Says whether a change should bring back something that matters, and cannot.
    fn is_lost(&self, change: &Change) -> bool {
        change.importance != Importance::Disposable
            && change.after.is_some_and(|entry| !self.is_held(entry))
    }

    fn is_held(&self, entry: Entry) -> bool {
        match entry.kind() {
            // A file for which there was no room may have been stored by another checkpoint.
            EntryKind::Uncovered => self.objects.has(entry.id),
            _ => !entry.is_partial(),
        }
    }

    /// Makes one change, and records how it went if the user would care.
    fn apply(&mut self, change: &Change) {
        let outcome = if change.entries().all(Entry::is_folder) {
            self.apply_to_folder(change)
        } else {
            self.apply_to_file(change)
        };

        if !change.affects_file() || change.importance == Importance::Disposable {
            return;
        }
        // It is no failure if a folder stays, or if a cache is left for its tool to remake.
        let removes_folder = change.after.is_none() && change.has_kind(EntryKind::Folder);
        let restores_cache = change.after.is_some_and(Entry::is_cache);
        if outcome.is_err() && (removes_folder || restores_cache) {
            return;
        }
        self.restoration.record(change, outcome);
    }

    /// Fails unless a change to a file can be made, and would lose nothing.
    fn check(&self, change: &Change) -> io::Result<()> {
        if change.entries().any(|entry| !self.is_held(entry)) || change.has_kind(EntryKind::Folder)
        {
            return Err(Error::NotHeld.into());
        }

        let parent = self.open_parent(&change.path, MissingFolders::Fail);
        let Some(before) = change.before else {
            return match parent {
                Ok((folder, name)) => check_vacant(&folder, name),
                // The file's folder may be one that has still to be made.
                Err(_) => Ok(()),
            };
        };
        let (folder, name) = parent?;
        if !has_contents(&folder, name, before.kind(), &self.objects.get(before.id)?)? {
            return Err(Error::ChangedAgain.into());
        }
        Ok(())
    }

    fn apply_to_file(&self, change: &Change) -> io::Result<()> {
        self.check(change)?;
        let (folder, name) = self.open_parent_for(change)?;
        let Some(entry) = change.after else {
            return Ok(unlinkat(&folder, name, AtFlags::empty())?);
        };

        let outcome = replace(&folder, name, entry, &self.objects.get(entry.id)?);
        if outcome.is_err() {
            let _ = unlinkat(&folder, TEMPORARY_NAME, AtFlags::empty());
        }
        outcome
    }

    fn apply_to_folder(&self, change: &Change) -> io::Result<()> {
        let (parent, name) = self.open_parent_for(change)?;
        match (change.before, change.after) {
            (Some(old), None) if old.is_cache() && old.is_partial() && self.may_empty_caches => {
                cap_std::fs::Dir::from_std_file(parent.into()).remove_dir_all(name)?;
            }
            // This fails, and the folder stays, if it still has files that are spared or left out.
            (Some(_), None) => unlinkat(&parent, name, AtFlags::REMOVEDIR)?,
            (None, Some(new)) if new.is_partial() => return Err(Error::NotHeld.into()),
            // The folder is private until it gets its own permissions.
            (None, Some(new)) if new.permissions() != 0 => mkdirat(&parent, name, Mode::RWXU)?,
            (None, _) => mkdirat(&parent, name, Mode::from_raw_mode(0o777))?,
            (Some(_), Some(_)) => fchmod(open_folder(&parent, name)?, Mode::RWXU)?,
        }
        Ok(())
    }

    fn set_folder_permissions(&self, change: &Change) {
        if let Some(entry) = change.after
            && entry.is_folder()
            && let Some(permissions) = entry.recorded_permissions()
            && let Ok(folder) = open_path(&self.root, &change.path, MissingFolders::Fail)
        {
            let _ = fchmod(folder, Mode::from_raw_mode(permissions as _));
        }
    }

    /// Opens the folder in which a change is made, and creates it unless the change is a removal.
    fn open_parent_for<'c>(&self, change: &'c Change) -> io::Result<(OwnedFd, &'c OsStr)> {
        let missing = match change.after {
            Some(_) => MissingFolders::Create,
            None => MissingFolders::Fail,
        };
        self.open_parent(&change.path, missing)
    }

    /// Opens the folder that a path is in, and returns it with the path's name in that folder.
    fn open_parent<'p>(
        &self,
        path: &'p Path,
        missing: MissingFolders,
    ) -> io::Result<(OwnedFd, &'p OsStr)> {
        let parent = path.parent().unwrap_or(Path::new(""));
        let name = path.file_name().unwrap_or_default();
        Ok((open_path(&self.root, parent, missing)?, name))
    }
}

fn check_vacant(folder: &OwnedFd, name: &OsStr) -> io::Result<()> {
    if Stamp::at(folder, name).is_some() {
        return Err(Error::PathOccupied.into());
    }
    Ok(())
}

/// Says whether a file has these bytes, or a link this target.
fn has_contents(
    folder: &OwnedFd,
    name: &OsStr,
    kind: EntryKind,
    expected: &[u8],
) -> io::Result<bool> {
    if kind == EntryKind::Link {
        let target = readlinkat(folder, name, Vec::new())?;
        return Ok(target.as_bytes() == expected);
    }
    let mut bytes = Vec::new();
    open_file(folder, name)?
        .take(expected.len() as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes == expected)
}

/// Replaces a file or a link all at once, so that a crash or a full disk never leaves half a file.
fn replace(folder: &OwnedFd, name: &OsStr, entry: Entry, contents: &[u8]) -> io::Result<()> {
    let _ = unlinkat(folder, TEMPORARY_NAME, AtFlags::empty());
    if entry.kind() == EntryKind::Link {
        symlinkat(contents, folder, TEMPORARY_NAME)?;
    } else {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let private = Mode::from_raw_mode(0o600);
        let mut file = File::from(openat(folder, TEMPORARY_NAME, flags, private)?);
        file.write_all(contents)?;
        let permissions = entry.recorded_permissions().unwrap_or(DEFAULT_PERMISSIONS);
        file.set_permissions(Permissions::from_mode(permissions))?;
    }
    Ok(renameat(folder, TEMPORARY_NAME, folder, name)?)
}
