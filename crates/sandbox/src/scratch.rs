//! Keeps a command's temporary folder from filling its disk, which also holds the host's database.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::places::entries_of;

/// The most that a temporary folder may hold.
const LIMIT_BYTES: u64 = 10 << 30;

/// This much of the disk stays free for the host, or a tenth of the disk if that is less.
const RESERVE_BYTES: u64 = 1 << 30;

/// The size limit of a temporary folder. It watches the disk's free space, which is quick, and
/// measures the folder only when that gives cause.
pub(crate) struct Quota {
    folder: PathBuf,
    /// The free space from which new writes are counted.
    baseline: u64,
}

impl Quota {
    pub fn new(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            baseline: DiskSpace::at(folder).map_or(0, |space| space.free),
        }
    }

    pub fn is_exceeded(&mut self) -> bool {
        let Some(DiskSpace { free, total }) = DiskSpace::at(&self.folder) else {
            return false;
        };
        let is_disk_low = free < RESERVE_BYTES.min(total / 10);
        let written = self.baseline.saturating_sub(free);
        if written == 0 || (!is_disk_low && written < LIMIT_BYTES) {
            return false;
        }

        let used = bytes_in(&self.folder);
        // Whatever else is filling the disk, the folder is measured again only once more has been
        // written.
        self.baseline = if is_disk_low {
            free
        } else {
            free + used.min(LIMIT_BYTES)
        };
        used >= LIMIT_BYTES || (is_disk_low && used > free)
    }

    /// Deletes all that is in the folder, and returns a note that says so to the model.
    pub fn make_room(&self) -> &'static str {
        empty_folder(&self.folder);
        "\n[Ended: $TMPDIR grew past 10 GB, or left too little of the disk free. It has been emptied.]"
    }
}

/// The size of a disk and its free part, in bytes.
struct DiskSpace {
    free: u64,
    total: u64,
}

impl DiskSpace {
    fn at(folder: &Path) -> Option<Self> {
        let disk = rustix::fs::statvfs(folder).ok()?;
        Some(Self {
            free: disk.f_bavail * disk.f_frsize,
            total: disk.f_blocks * disk.f_frsize,
        })
    }
}

fn bytes_in(folder: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries
        .filter_map(|entry| entry.metadata().ok())
        .map(|metadata| metadata.blocks() * 512)
        .sum()
}

/// Deletes what is in a folder, as far as it can. That includes read-only folders, such as those of
/// Go's module cache.
pub fn empty_folder(folder: &Path) {
    make_folders_writable(folder);
    for entry in entries_of(folder) {
        let path = entry.path();
        if fs::remove_file(&path).is_err() {
            let _ = fs::remove_dir_all(&path);
        }
    }
}

fn make_folders_writable(top: &Path) {
    let mut waiting = vec![top.to_owned()];
    while let Some(folder) = waiting.pop() {
        let _ = fs::set_permissions(&folder, Permissions::from_mode(0o700));
        for entry in entries_of(&folder) {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                waiting.push(entry.path());
            }
        }
    }
}
