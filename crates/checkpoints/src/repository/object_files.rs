//! A backup's copy of a repository's objects. Their files never change, so each is copied once.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io, mem};

use cap_std::fs::Dir;
use rustix::fd::OwnedFd;
use rustix::fs::{AtFlags, CWD, FileType, linkat};
use walkdir::WalkDir;

use super::files::{copy_to_backup, copy_to_repository};
use crate::nofollow::{names_in, open_folder};
use crate::stamp::{self, Stamp};

/// A file of at least this size is hard-linked where the file system allows, which costs no room
/// and no time.
const MIN_LINKED_BYTES: u64 = 16 << 20;
/// At most this much of one repository is copied.
const MAX_COPIED_BYTES: u64 = 4 << 30;
/// Of the objects that a repository no longer has, this much is kept, or as much as it still has if
/// that is more.
const KEPT_DISCARDED_BYTES: u64 = 1 << 30;
/// Files that go within this time of a new pack were packed, not destroyed.
const REPACKING_SECONDS: i64 = 600;
/// The folder of `objects` that holds packs. The others that are copied hold loose objects.
const PACK_FOLDER: &str = "pack";

/// What was in the repository's `objects` at the last update.
#[derive(Default)]
pub(super) struct ObjectFiles {
    folders: HashMap<String, ObjectFolder>,
    copied_bytes: u64,
    /// Whether a file was not copied, because it was too big or could not be read.
    pub is_incomplete: bool,
}

#[derive(Default)]
struct ObjectFolder {
    /// The folder's own stamp, unless that was too new to trust.
    stamp: Option<Stamp>,
    files: Vec<ObjectFile>,
}

struct ObjectFile {
    /// The path from the git directory, which is also the copy's path from the backup.
    path: PathBuf,
    stamp: Stamp,
}

/// What has become of a repository's objects since the last update.
#[derive(PartialEq)]
pub(super) enum Outcome {
    NoneDestroyed,
    SomeDestroyed,
}

impl ObjectFiles {
    /// Copies the files that are new to `backup`.
    pub fn update(&mut self, repository: &Dir, backup: &Path) -> io::Result<Outcome> {
        let objects = open_folder(repository, "objects".as_ref())?;
        let now = stamp::now();
        let mut earlier_folders = mem::take(&mut self.folders);
        let mut gone = Vec::new();

        for name in names_in(&objects)? {
            let Some(name) = name.to_str().filter(|name| holds_objects(name)) else {
                continue;
            };
            let Some(stamp) = Stamp::at(&objects, name) else {
                continue;
            };

            let mut folder = earlier_folders.remove(name).unwrap_or_default();
            if folder.stamp != Some(stamp) {
                let files = self
                    .copy_folder(repository, &objects, name, &folder.files, backup)
                    .unwrap_or_default();
                for earlier in mem::replace(&mut folder.files, files) {
                    if !has_path(&folder.files, &earlier.path) {
                        gone.push(earlier);
                    }
                }
            }
            folder.stamp = if stamp.is_settled(now) {
                Some(stamp)
            } else {
                None
            };
            self.folders.insert(name.to_owned(), folder);
        }
        for folder in earlier_folders.into_values() {
            gone.extend(folder.files);
        }

        if gone.is_empty() {
            return Ok(Outcome::NoneDestroyed);
        }
        self.prune(backup);
        if self.were_packed(&gone, now) {
            Ok(Outcome::NoneDestroyed)
        } else {
            Ok(Outcome::SomeDestroyed)
        }
    }

    /// Says whether there is a recent pack that none of these files is newer than.
    fn were_packed(&self, gone: &[ObjectFile], now: i64) -> bool {
        let Some(packs) = self.folders.get(PACK_FOLDER) else {
            return false;
        };
        let Some(packed_at) = packs.files.iter().map(|pack| pack.stamp.modified).max() else {
            return false;
        };
        packed_at.seconds > now - REPACKING_SECONDS
            && gone.iter().all(|file| file.stamp.modified <= packed_at)
    }

    /// Copies the files of one folder of `objects` that are not `known`, and returns all of its
    /// files.
    fn copy_folder(
        &mut self,
        repository: &Dir,
        objects: &OwnedFd,
        folder_name: &str,
        known: &[ObjectFile],
        backup: &Path,
    ) -> io::Result<Vec<ObjectFile>> {
        let folder = open_folder(objects, folder_name.as_ref())?;
        let folder_path = Path::new("objects").join(folder_name);

        let mut files = Vec::new();
        for name in names_in(&folder)? {
            if !is_object_file(folder_name, &name) {
                continue;
            }
            let Some(stamp) = Stamp::at(&folder, &name) else {
                continue;
            };
            if stamp.file_type() != FileType::RegularFile {
                continue;
            }

            let path = folder_path.join(&name);
            let copy = backup.join(&path);
            if !has_path(known, &path) && !copy.exists() {
                fs::create_dir_all(backup.join(&folder_path))?;
                let is_linked = stamp.size >= MIN_LINKED_BYTES
                    && linkat(&folder, &name, CWD, &copy, AtFlags::empty()).is_ok();
                if !is_linked {
                    self.copy_within_limit(repository, &path, stamp.size, &copy);
                }
            }
            files.push(ObjectFile { path, stamp });
        }
        Ok(files)
    }

    fn copy_within_limit(&mut self, repository: &Dir, path: &Path, size: u64, copy: &Path) {
        self.copied_bytes += size;
        if self.copied_bytes > MAX_COPIED_BYTES || copy_to_backup(repository, path, copy).is_err() {
            self.is_incomplete = true;
        }
    }

    /// Deletes the oldest of the copies that the repository no longer has, if they take too much
    /// room. If the repository has no objects left at all, every copy is kept.
    fn prune(&self, backup: &Path) {
        let present: HashMap<&PathBuf, u64> = self
            .folders
            .values()
            .flat_map(|folder| &folder.files)
            .map(|file| (&file.path, file.stamp.size))
            .collect();
        if present.is_empty() {
            return;
        }

        let mut discarded: Vec<StoredCopy> = copies(backup)
            .filter(|copy| !present.contains_key(&copy.path))
            .collect();
        discarded.sort_by_key(|copy| Reverse(copy.modified));
        let newest = discarded.first().and_then(|copy| copy.modified);

        let mut room = KEPT_DISCARDED_BYTES.max(present.values().sum());
        for copy in discarded {
            // What was copied together may have been destroyed together just now, and is all
            // needed.
            if room == 0 && !copy.was_made_shortly_before(newest) {
                let _ = fs::remove_file(backup.join(&copy.path));
            }
            room = room.saturating_sub(copy.size);
        }
    }
}

/// Gives the repository every object that the backup has and the repository lacks.
pub(super) fn restore_objects(backup: &Path, repository: &Dir) -> io::Result<()> {
    repository.create_dir_all("objects/pack")?;
    repository.create_dir_all("objects/info")?;
    for copy in copies(backup) {
        let is_there = repository
            .symlink_metadata(&copy.path)
            .is_ok_and(|metadata| metadata.len() == copy.size);
        if !is_there {
            copy_to_repository(&backup.join(&copy.path), repository, &copy.path)?;
        }
    }
    Ok(())
}

/// A file under a backup's `objects`.
struct StoredCopy {
    /// The path from the backup.
    path: PathBuf,
    size: u64,
    modified: Option<SystemTime>,
}

impl StoredCopy {
    fn read(backup: &Path, entry: &walkdir::DirEntry) -> Option<Self> {
        let metadata = entry.metadata().ok()?;
        Some(Self {
            path: entry.path().strip_prefix(backup).ok()?.to_owned(),
            size: metadata.len(),
            modified: metadata.modified().ok(),
        })
    }

    fn was_made_shortly_before(&self, time: Option<SystemTime>) -> bool {
        let (Some(time), Some(modified)) = (time, self.modified) else {
            return false;
        };
        time.duration_since(modified)
            .is_ok_and(|age| age.as_secs() < REPACKING_SECONDS as u64)
    }
}

/// Lists a backup's objects. The names are in reverse order, so that a pack comes before its index.
fn copies(backup: &Path) -> impl Iterator<Item = StoredCopy> {
    WalkDir::new(backup.join("objects"))
        .sort_by(|a, b| b.file_name().cmp(a.file_name()))
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .filter_map(move |entry| StoredCopy::read(backup, &entry))
}

/// Says whether a folder of `objects` holds packs or loose objects, going by its name.
fn holds_objects(folder_name: &str) -> bool {
    folder_name == PACK_FOLDER || (folder_name.len() == 2 && is_hex(folder_name.as_bytes()))
}

/// Says whether a file is a finished pack or loose object, going by its name.
fn is_object_file(folder_name: &str, name: &OsStr) -> bool {
    let bytes = name.as_encoded_bytes();
    if folder_name != PACK_FOLDER {
        return is_hex(bytes);
    }
    let is_temporary = bytes.starts_with(b".") || bytes.starts_with(b"tmp");
    let is_part_of_pack = Path::new(name)
        .extension()
        .is_some_and(|ending| ending == "pack" || ending == "idx" || ending == "promisor");
    is_part_of_pack && !is_temporary
}

fn is_hex(bytes: &[u8]) -> bool {
    bytes.iter().all(u8::is_ascii_hexdigit)
}

fn has_path(files: &[ObjectFile], path: &Path) -> bool {
    files.iter().any(|file| file.path == path)
}
