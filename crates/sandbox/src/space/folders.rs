//! What a space keeps on disk.
//!
//! A command may be given a folder, but never the folder around it. So it cannot swap one of these
//! for a link, and the host may use their paths. It may not use any path inside what was given.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sha2::{Digest, Sha256};

use crate::delete::delete;
use crate::places::entries_of;

const PRIVATE: u32 = 0o700;

/// Some programs refuse a `/tmp` that has another mode than this.
const LIKE_TMP: u32 = 0o1777;

/// The folders of one space. Their paths hold no symbolic link.
#[derive(Clone)]
pub(crate) struct Folders {
    pub top: PathBuf,
    /// This is `$TMPDIR`.
    pub scratch: PathBuf,
    /// This is `/tmp`, under bubblewrap.
    pub tmp: PathBuf,
    /// This is the private home folder, under bubblewrap.
    pub home: PathBuf,
    /// This has a folder for each private cache that is no overlay.
    pub caches: PathBuf,
    /// This has a folder for each overlay of a real cache.
    pub overlays: PathBuf,
    /// This has a folder for each throwaway copy.
    pub copies: PathBuf,
    /// A command's root is put together on this empty folder, in a mount namespace of its own.
    pub root: PathBuf,
}

impl Folders {
    /// The folder of an overlay keeps what was written under this name. All else in it is work
    /// folders, each of which serves for one mount.
    pub const UPPER: &str = "upper";

    pub fn make(top: &Path) -> io::Result<Self> {
        DirBuilder::new()
            .recursive(true)
            .mode(PRIVATE)
            .create(top)?;
        let folders = Self::inside(top.canonicalize()?);
        for folder in folders.all() {
            let mode = if *folder == folders.tmp {
                LIKE_TMP
            } else {
                PRIVATE
            };
            make_folder_with_mode(folder, mode)?;
        }
        // The host tells by this time whether the space is still in use.
        let _ = File::open(top).and_then(|top| top.set_modified(SystemTime::now()));
        Ok(folders)
    }

    pub(super) fn inside(top: PathBuf) -> Self {
        Self {
            scratch: top.join("scratch"),
            tmp: top.join("tmp"),
            home: top.join("home"),
            caches: top.join("caches"),
            overlays: top.join("overlays"),
            copies: top.join("copies"),
            root: top.join("root"),
            top,
        }
    }

    pub(super) fn all(&self) -> [&PathBuf; 7] {
        [
            &self.scratch,
            &self.tmp,
            &self.home,
            &self.caches,
            &self.overlays,
            &self.copies,
            &self.root,
        ]
    }

    /// Deletes the work folders of the caches' overlays, none of which may be in use.
    pub fn delete_work_folders(&self) {
        let overlays = entries_of(&self.overlays).filter(is_folder);
        for entry in overlays.flat_map(|overlay| entries_of(&overlay.path())) {
            if entry.file_name() != Self::UPPER {
                delete(&entry.path());
            }
        }
    }
}

/// Moves what a crash has left in the folder of a space that is not in use to `trash`, for the
/// caller to delete: throwaway copies, and whatever is no part of a space. It blocks only briefly.
pub fn move_out_leftovers(folder: &Path, trash: &Path) {
    let folders = Folders::inside(folder.to_owned());
    // These go first. One may be a link that has the name of one of the space's folders.
    for entry in entries_of(folder) {
        if !is_folder(&entry) || !folders.all().contains(&&entry.path()) {
            move_to_trash(&entry.path(), trash);
        }
    }
    for entry in entries_of(&folders.copies) {
        move_to_trash(&entry.path(), trash);
    }
    folders.delete_work_folders();
}

/// What cannot be moved is deleted where it is.
fn move_to_trash(path: &Path, trash: &Path) {
    let name = name_for(path.as_os_str().as_encoded_bytes());
    let moved = fs::create_dir_all(trash).and_then(|()| fs::rename(path, trash.join(name)));
    if moved.is_err() {
        delete(path);
    }
}

/// Makes sure that `path` is a folder that the user can use, whatever is there now.
pub(crate) fn make_folder(path: &Path) -> io::Result<()> {
    make_folder_with_mode(path, PRIVATE)
}

fn make_folder_with_mode(path: &Path, mode: u32) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() && found.permissions().mode() & PRIVATE == PRIVATE => {
            return Ok(());
        }
        Ok(found) if !found.is_dir() => fs::remove_file(path)?,
        _ => {}
    }
    fs::create_dir_all(path)?;
    fs::set_permissions(path, Permissions::from_mode(mode))
}

/// Returns a short file name that stands for these bytes.
pub(crate) fn name_for(bytes: &[u8]) -> String {
    let digest = Sha256::digest(bytes);
    digest[..8]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

fn is_folder(entry: &fs::DirEntry) -> bool {
    entry.file_type().is_ok_and(|kind| kind.is_dir())
}
