//! Writes changes to the workspace. It follows no symbolic link, and replaces nothing that no checkpoint holds.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fd::OwnedFd;
use rustix::fs::{
    AtFlags, Mode, OFlags, fchmod, mkdirat, openat, readlinkat, renameat, statat, symlinkat,
    unlinkat,
};
use wording::phrase;

use crate::compare::{Change, Weight};
use crate::database_of;
use crate::entry::{Entry, Form};
use crate::nodes::IDENTITY;
use crate::nofollow::{enter, identity, open_file, open_folder, open_workspace};
use crate::objects::Objects;

const TEMPORARY: &str = ".countersign-restoring";
/// For a file whose permissions were not recorded.
const USUAL_PERMISSIONS: u32 = 0o644;

#[derive(Debug, Default)]
pub struct Restoration {
    pub files: usize,
    /// One that fails does not stop the rest.
    pub failures: Vec<(PathBuf, io::Error)>,
}

struct Restorer<'a> {
    objects: &'a Objects,
    root: OwnedFd,
    restoration: Restoration,
}

pub(crate) fn apply(
    objects: &Objects,
    workspace: &Path,
    changes: &[Change],
) -> io::Result<Restoration> {
    let mut restorer = Restorer {
        objects,
        root: open_workspace(workspace)?,
        restoration: Restoration::default(),
    };
    let mut changes: Vec<&Change> = changes
        .iter()
        .filter(|change| !change.has_form(Form::Reference))
        .collect();
    restorer.move_back_what_is_not_held(&mut changes);
    restorer.leave_databases_that_cannot_go_back_whole(&mut changes);

    // What cannot be brought back may have been moved into a cache folder, which is then not emptied.
    let is_lost = |change: &&Change| {
        change.weight != Weight::Disposable
            && change.after.is_some_and(|entry| !restorer.holds(entry))
    };
    let may_empty_caches = !changes.iter().any(is_lost);
    // What goes makes room first, and a folder's contents go before it does.
    let removals = changes.iter().rev().filter(|change| change.after.is_none());
    for change in removals.chain(changes.iter().filter(|change| change.after.is_some())) {
        let outcome = restorer.make(change, may_empty_caches);
        restorer.record(change, outcome);
    }
    // A folder may be read-only, so it gets its mode once it has its contents.
    for change in changes.iter().rev() {
        if let Some(folder) = change
            .after
            .filter(|entry| entry.form() == Form::Folder && entry.permissions() != 0)
        {
            let opened = enter(&restorer.root, &change.path, false);
            let _ =
                opened.map(|opened| fchmod(opened, Mode::from_raw_mode(folder.permissions() as _)));
        }
    }
    Ok(restorer.restoration)
}

impl Restorer<'_> {
    /// A file or a folder that is too big for checkpoints can still get its old name back.
    fn move_back_what_is_not_held(&mut self, changes: &mut Vec<&Change>) {
        let missing = changes
            .iter()
            .copied()
            .filter(|change| change.before.is_none());
        let missing: Vec<&Change> = missing
            .filter(|change| change.after.is_some_and(|entry| !self.holds(entry)))
            .collect();
        for wanted in missing {
            let Some(moved) = changes
                .iter()
                .copied()
                .find(|change| self.is_moved_from(change, wanted))
            else {
                continue;
            };
            if self.rename(&moved.path, &wanted.path).is_ok() {
                self.restoration.files += 1;
                changes.retain(|change| {
                    !change.path.starts_with(&moved.path) && !change.path.starts_with(&wanted.path)
                });
            }
        }
    }

    fn is_moved_from(&self, change: &Change, wanted: &Change) -> bool {
        let (Some(entry), None, Some(old)) = (change.before, change.after, wanted.after) else {
            return false;
        };
        if !old.is_partial() {
            return entry.form() != Form::Folder && entry.has_contents_of(old);
        }
        let is_that_folder = || {
            let now =
                Entry::sign(&identity(&enter(&self.root, &change.path, false).ok()?)?).ok()?;
            Some(
                self.objects
                    .tree(old.id)
                    .ok()?
                    .contains(&(IDENTITY.into(), now)),
            )
        };
        entry.form() == Form::Folder && is_that_folder() == Some(true)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let (from_folder, from_name) = self.enter_parent(from, false)?;
        let (to_folder, to_name) = self.enter_parent(to, true)?;
        check_free(&to_folder, to_name)?;
        Ok(renameat(from_folder, from_name, to_folder, to_name)?)
    }

    /// A database with another version's journal is damaged.
    fn leave_databases_that_cannot_go_back_whole(&mut self, changes: &mut Vec<&Change>) {
        let journaled: HashSet<PathBuf> = changes
            .iter()
            .filter_map(|change| database_of(&change.path))
            .collect();
        let database = |change: &Change| {
            let own = journaled
                .contains(&change.path)
                .then(|| change.path.clone());
            own.or_else(|| database_of(&change.path))
                .filter(|_| !change.has_form(Form::Folder))
        };
        let is_stuck =
            |change: &&&Change| database(change).is_some() && self.check(change).is_err();
        let stuck: HashSet<PathBuf> = changes
            .iter()
            .filter(is_stuck)
            .filter_map(|change| database(change))
            .collect();
        for change in changes.extract_if(.., |change| {
            database(change).is_some_and(|name| stuck.contains(&name))
        }) {
            let cause = phrase!("it could not go back together with the rest of its database");
            let error = self
                .check(change)
                .err()
                .unwrap_or_else(|| io::Error::other(cause));
            self.restoration.failures.push((change.path.clone(), error));
        }
    }

    fn record(&mut self, change: &Change, outcome: io::Result<()>) {
        let is_folder_that_stays = change.after.is_none() && change.has_form(Form::Folder);
        let is_cache_that_is_remade = change.after.is_some_and(Entry::is_cache);
        match outcome {
            _ if !change.is_of_file() || change.weight == Weight::Disposable => {}
            Ok(()) => self.restoration.files += 1,
            Err(_) if is_folder_that_stays || is_cache_that_is_remade => {}
            Err(error) => self.restoration.failures.push((change.path.clone(), error)),
        }
    }

    fn holds(&self, entry: Entry) -> bool {
        // A file for which there was no room may have been stored by another checkpoint.
        !entry.is_partial() && (entry.form() != Form::Uncovered || self.objects.size(entry.id) > 0)
    }

    /// Whether a change of a file can be made, and would lose nothing.
    fn check(&self, change: &Change) -> io::Result<()> {
        if change
            .before
            .iter()
            .chain(&change.after)
            .any(|entry| !self.holds(*entry))
            || change.has_form(Form::Folder)
        {
            return Err(too_big());
        }
        let opened = self.enter_parent(&change.path, false);
        let Some(before) = change.before else {
            return opened.map_or(Ok(()), |(folder, name)| check_free(&folder, name));
        };
        let (folder, name) = opened?;
        if !is_unchanged(&folder, name, before, &self.objects.get(before.id)?)? {
            return Err(io::Error::other(phrase!("it has just been changed again")));
        }
        Ok(())
    }

    fn make(&self, change: &Change, may_empty_caches: bool) -> io::Result<()> {
        if change
            .before
            .iter()
            .chain(&change.after)
            .all(|entry| entry.form() == Form::Folder)
        {
            return self.make_folder(change, may_empty_caches);
        }
        self.check(change)?;
        let (folder, name) = self.enter_parent(&change.path, change.after.is_some())?;
        match change.after {
            None => Ok(unlinkat(&folder, name, AtFlags::empty())?),
            Some(entry) => {
                replace(&folder, name, entry, &self.objects.get(entry.id)?).inspect_err(|_| {
                    let _ = unlinkat(&folder, TEMPORARY, AtFlags::empty());
                })
            }
        }
    }

    fn make_folder(&self, change: &Change, may_empty_caches: bool) -> io::Result<()> {
        let (folder, name) = self.enter_parent(&change.path, change.after.is_some())?;
        match (change.before, change.after) {
            (Some(cache), None) if cache.is_cache() && cache.is_partial() && may_empty_caches => {
                cap_std::fs::Dir::from_std_file(folder.into()).remove_dir_all(name)
            }
            // A folder stays if it still has files that are spared or left out.
            (Some(_), None) => Ok(unlinkat(&folder, name, AtFlags::REMOVEDIR)?),
            (None, Some(entry)) if entry.is_partial() => Err(too_big()),
            // It is private until it gets its own mode.
            (None, Some(entry)) if entry.permissions() != 0 => {
                Ok(mkdirat(&folder, name, Mode::RWXU)?)
            }
            (None, _) => Ok(mkdirat(&folder, name, Mode::from_raw_mode(0o777))?),
            (Some(_), Some(_)) => Ok(fchmod(open_folder(&folder, name)?, Mode::RWXU)?),
        }
    }

    fn enter_parent<'b>(
        &self,
        path: &'b Path,
        may_create: bool,
    ) -> io::Result<(OwnedFd, &'b OsStr)> {
        let folder = enter(
            &self.root,
            path.parent().unwrap_or(Path::new("")),
            may_create,
        )?;
        Ok((folder, path.file_name().unwrap_or_default()))
    }
}

fn too_big() -> io::Error {
    io::Error::other(phrase!("it is too big for checkpoints, or cannot be read"))
}

fn check_free(folder: &OwnedFd, name: &OsStr) -> io::Result<()> {
    match statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
        Ok(_) => Err(io::Error::other(phrase!(
            "something that checkpoints do not hold is in its place"
        ))),
        Err(_) => Ok(()),
    }
}

fn is_unchanged(folder: &OwnedFd, name: &OsStr, entry: Entry, contents: &[u8]) -> io::Result<bool> {
    if entry.form() == Form::Link {
        return Ok(readlinkat(folder, name, Vec::new())?.as_bytes() == contents);
    }
    let mut now = Vec::new();
    open_file(folder, name)?
        .take(contents.len() as u64 + 1)
        .read_to_end(&mut now)?;
    Ok(now == contents)
}

/// In one step, so that a crash or a full disk never leaves half a file.
fn replace(folder: &OwnedFd, name: &OsStr, entry: Entry, contents: &[u8]) -> io::Result<()> {
    let _ = unlinkat(folder, TEMPORARY, AtFlags::empty());
    if entry.form() == Form::Link {
        symlinkat(contents, folder, TEMPORARY)?;
    } else {
        let is_recorded = entry.form() == Form::File || entry.permissions() != 0;
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mut file = File::from(openat(
            folder,
            TEMPORARY,
            flags,
            Mode::from_raw_mode(0o600),
        )?);
        file.write_all(contents)?;
        file.set_permissions(Permissions::from_mode(if is_recorded {
            entry.permissions()
        } else {
            USUAL_PERMISSIONS
        }))?;
    }
    Ok(renameat(folder, TEMPORARY, folder, name)?)
}
