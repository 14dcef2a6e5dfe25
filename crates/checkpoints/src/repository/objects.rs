//! A vault's copy of a repository's objects. Their files never change, so each is copied once.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use rustix::fd::OwnedFd;
use rustix::fs::{AtFlags, FileType, linkat, statat};

use super::vault::{copy_in, copy_out};
use crate::nofollow::{names_in, open_folder};
use crate::stamp::{self, Stamp};

/// A file of this size is linked where the file system allows, which costs no room and no time.
const LINKED_BYTES: u64 = 16 << 20;
/// At most this much of one repository is copied.
const COPIED_BYTES: u64 = 4 << 30;
/// Of the objects that a repository no longer has, this much is kept, or as much as it still has if that is more.
const DISCARDED_BYTES: u64 = 1 << 30;
/// Files that go within this time of a new pack were packed, not destroyed.
const REPACKING_SECONDS: i64 = 600;

type StampedFiles = Vec<(PathBuf, Stamp)>;

/// What was in the repository's `objects` at the last look.
#[derive(Default)]
pub(super) struct ObjectFiles {
    /// Each folder has its stamp, unless that was too new to trust, and its files' paths and stamps.
    folders: HashMap<String, (Option<Stamp>, StampedFiles)>,
    copied_bytes: u64,
    /// A file was too big, or could not be read.
    pub lacks_some: bool,
}

impl ObjectFiles {
    /// Copies what is new to `vault`. Gives whether objects have been destroyed since the last look.
    pub fn keep(&mut self, repository: &Dir, vault: &Path) -> io::Result<bool> {
        let objects = open_folder(repository, "objects".as_ref())?;
        let now = stamp::now();
        let mut earlier = std::mem::take(&mut self.folders);
        let mut gone: Vec<(PathBuf, Stamp)> = Vec::new();
        for name in names_in(&objects)?
            .into_iter()
            .filter_map(|name| name.into_string().ok())
        {
            let is_loose = name.len() == 2 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
            let stamp =
                statat(&objects, &name, AtFlags::SYMLINK_NOFOLLOW).map(|stat| Stamp::of(&stat));
            let Some(stamp) = stamp.ok().filter(|_| is_loose || name == "pack") else {
                continue;
            };
            let (known_stamp, mut files) = earlier.remove(&name).unwrap_or_default();
            if known_stamp != Some(stamp) {
                let listed = self
                    .keep_folder(repository, &objects, &name, &files, vault)
                    .unwrap_or_default();
                gone.extend(
                    files
                        .into_iter()
                        .filter(|(path, _)| listed.iter().all(|(other, _)| other != path)),
                );
                files = listed;
            }
            self.folders
                .insert(name, (stamp.is_settled(now).then_some(stamp), files));
        }
        gone.extend(earlier.into_values().flat_map(|(_, files)| files));
        if gone.is_empty() {
            return Ok(false);
        }
        self.prune(vault);
        let packs = self
            .folders
            .get("pack")
            .into_iter()
            .flat_map(|(_, files)| files);
        let newest_pack = packs
            .map(|(_, stamp)| stamp.modified)
            .max()
            .filter(|time| time.0 > now - REPACKING_SECONDS);
        Ok(newest_pack.is_none_or(|packed| gone.iter().any(|(_, stamp)| stamp.modified > packed)))
    }

    fn keep_folder(
        &mut self,
        repository: &Dir,
        objects: &OwnedFd,
        name: &str,
        known: &[(PathBuf, Stamp)],
        vault: &Path,
    ) -> io::Result<Vec<(PathBuf, Stamp)>> {
        let folder = open_folder(objects, name.as_ref())?;
        let mut files = Vec::new();
        for file in names_in(&folder)? {
            let path = Path::new("objects").join(name).join(&file);
            let is_object = match name {
                "pack" => path
                    .extension()
                    .is_some_and(|end| end == "pack" || end == "idx" || end == "promisor"),
                _ => file.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit),
            };
            let stamp =
                statat(&folder, &file, AtFlags::SYMLINK_NOFOLLOW).map(|stat| Stamp::of(&stat));
            let is_temporary = file.as_encoded_bytes().starts_with(b".")
                || file.as_encoded_bytes().starts_with(b"tmp");
            let Some(stamp) = stamp.ok().filter(|stamp| {
                is_object && !is_temporary && stamp.kind() == FileType::RegularFile
            }) else {
                continue;
            };
            let copy = vault.join(&path);
            if known.iter().all(|(other, _)| *other != path) && !copy.exists() {
                fs::create_dir_all(vault.join("objects").join(name))?;
                let is_linked = stamp.size >= LINKED_BYTES
                    && linkat(&folder, &file, rustix::fs::CWD, &copy, AtFlags::empty()).is_ok();
                if !is_linked {
                    self.copied_bytes += stamp.size;
                    self.lacks_some |= self.copied_bytes > COPIED_BYTES
                        || copy_in(repository, &path, &copy).is_err();
                }
            }
            files.push((path, stamp));
        }
        Ok(files)
    }

    /// Deletes the oldest of the copies that the repository no longer has, if they take too much room.
    fn prune(&self, vault: &Path) {
        let present: HashMap<&PathBuf, u64> = self
            .folders
            .values()
            .flat_map(|(_, files)| files)
            .map(|(path, stamp)| (path, stamp.size))
            .collect();
        let mut room = DISCARDED_BYTES.max(present.values().sum());
        let mut discarded: Vec<(PathBuf, fs::Metadata)> = copies(vault)
            .filter(|(path, _)| !present.contains_key(path))
            .collect();
        discarded.sort_by_key(|(_, metadata)| std::cmp::Reverse(metadata.modified().ok()));
        let newest = discarded
            .first()
            .and_then(|(_, metadata)| metadata.modified().ok());
        for (path, metadata) in discarded {
            // What was copied together may have been destroyed together just now, and is all needed.
            let age = newest
                .zip(metadata.modified().ok())
                .and_then(|(newest, own)| newest.duration_since(own).ok());
            let is_recent = age.is_some_and(|age| age.as_secs() < REPACKING_SECONDS as u64);
            if room == 0 && !is_recent && !present.is_empty() {
                let _ = fs::remove_file(vault.join(path));
            }
            room = room.saturating_sub(metadata.len());
        }
    }
}

/// Gives the repository every object that the vault has and it lacks.
pub(super) fn put_back(vault: &Path, repository: &Dir) -> io::Result<()> {
    repository.create_dir_all("objects/pack")?;
    repository.create_dir_all("objects/info")?;
    for (path, metadata) in copies(vault) {
        if !repository
            .symlink_metadata(&path)
            .is_ok_and(|own| own.len() == metadata.len())
        {
            copy_out(&vault.join(&path), repository, &path)?;
        }
    }
    Ok(())
}

/// The files under the vault's `objects`, by their paths from the vault. A pack comes before its index.
fn copies(vault: &Path) -> impl Iterator<Item = (PathBuf, fs::Metadata)> {
    let walk = walkdir::WalkDir::new(vault.join("objects"))
        .sort_by(|a, b| b.file_name().cmp(a.file_name()));
    let files = walk
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    files.filter_map(move |entry| {
        Some((
            entry.path().strip_prefix(vault).ok()?.to_owned(),
            entry.metadata().ok()?,
        ))
    })
}
