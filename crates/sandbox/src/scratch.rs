//! A command's temporary folder shares a disk with the host's database, so it is not allowed to fill that disk.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// The most that a temporary folder may hold.
const LIMIT_BYTES: u64 = 10 << 30;
/// This much of the disk stays free for the host, or a tenth of a disk that is smaller than ten times this.
const RESERVE_BYTES: u64 = 1 << 30;

/// Watches the disk's free space, which is quick, and measures the folder only when that gives cause.
pub(crate) struct Quota {
    folder: PathBuf,
    free_at_start: u64,
}

impl Quota {
    pub fn new(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            free_at_start: space(folder).map_or(0, |space| space.free),
        }
    }

    pub fn is_exceeded(&mut self) -> bool {
        let Some(Space { free, total }) = space(&self.folder) else {
            return false;
        };
        let is_short = free < RESERVE_BYTES.min(total / 10);
        let written = self.free_at_start.saturating_sub(free);
        if written == 0 || (!is_short && written < LIMIT_BYTES) {
            return false;
        }
        let used = bytes_in(&self.folder);
        // Whatever else is filling the disk, the folder is measured again only once more has been written.
        self.free_at_start = if is_short {
            free
        } else {
            free + used.min(LIMIT_BYTES)
        };
        used >= LIMIT_BYTES || (is_short && used > free)
    }

    /// Deletes all that is in the folder, and says so in words for the model.
    pub fn make_room(&self) -> &'static str {
        empty_folder(&self.folder);
        "\n[Ended: $TMPDIR grew past 10 GB, or left too little of the disk free. It has been emptied.]"
    }
}

struct Space {
    free: u64,
    total: u64,
}

fn space(folder: &Path) -> Option<Space> {
    let disk = rustix::fs::statvfs(folder).ok()?;
    Some(Space {
        free: disk.f_bavail * disk.f_frsize,
        total: disk.f_blocks * disk.f_frsize,
    })
}

fn bytes_in(folder: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries
        .filter_map(|entry| entry.metadata().ok())
        .map(|metadata| metadata.blocks() * 512)
        .sum()
}

/// Deletes what is in a folder, as far as it can. That includes read-only folders, such as those of Go's module cache.
pub fn empty_folder(folder: &Path) {
    let mut waiting = vec![folder.to_owned()];
    while let Some(next) = waiting.pop() {
        let _ = fs::set_permissions(&next, Permissions::from_mode(0o700));
        let entries = fs::read_dir(&next).into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        waiting.extend(folders.map(|entry| entry.path()));
    }
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
    }
}
