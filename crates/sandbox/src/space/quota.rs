//! Keeps a space from filling its disk, which also holds the host's database.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::task::spawn_blocking;

use super::Folders;
use crate::delete::empty_folder;

/// The most that a space may hold.
const LIMIT_BYTES: u64 = 10 << 30;

/// This much of the disk stays free for the host, or a tenth of the disk if that is less.
const RESERVE_BYTES: u64 = 1 << 30;

const EMPTIED: &str = "\n[Ended: the sandbox's own files grew past 10 GB, or left too little of the \
    disk free. $TMPDIR, /tmp, the private home folder and caches, and any copy of the workspace \
    have been emptied.]";

/// The size limit of a space. It watches the disk's free space, which is quick, and measures the
/// space only when that gives cause.
pub(crate) struct Quota {
    folder: PathBuf,
    limit: u64,
    /// The bytes that the space held when it was last measured.
    used: AtomicU64,
    /// The most that the disk has had free since then. New writes are counted from it.
    most_free: AtomicU64,
    /// This changes when the space begins to be emptied, and again when that is done.
    generation: AtomicU64,
}

/// One command's watch on the quota of its space.
pub(crate) struct QuotaWatch {
    quota: Arc<Quota>,
    generation: u64,
    is_exceeded: bool,
}

impl Quota {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            limit: LIMIT_BYTES,
            used: AtomicU64::default(),
            most_free: AtomicU64::default(),
            generation: AtomicU64::default(),
        }
    }

    /// Returns a number that changes whenever the space is emptied.
    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::SeqCst)
    }

    /// Says whether so much has been written to the disk that the space may be too big.
    fn needs_measuring(&self) -> bool {
        let Some(disk) = DiskSpace::at(&self.folder) else {
            return false;
        };
        let most_free = self.most_free.fetch_max(disk.free, Ordering::SeqCst);
        let written = most_free.saturating_sub(disk.free);
        written > 0 && (disk.is_low() || self.used.load(Ordering::SeqCst) + written >= self.limit)
    }

    /// Measures the space, and says whether it is too big. It blocks.
    fn measure(&self) -> bool {
        let Some(disk) = DiskSpace::at(&self.folder) else {
            return false;
        };
        let used = bytes_in(&self.folder);
        // Whatever else is filling the disk, the space is measured again only once more has been
        // written.
        self.used.store(used, Ordering::SeqCst);
        self.most_free.store(disk.free, Ordering::SeqCst);
        used >= self.limit || (disk.is_low() && used > disk.free)
    }

    /// Deletes all that commands have put in the space. It blocks.
    fn make_room(&self) {
        self.generation.fetch_add(1, Ordering::SeqCst);
        for folder in Folders::inside(self.folder.clone()).all() {
            empty_folder(folder);
        }
        self.used.store(0, Ordering::SeqCst);
        self.generation.fetch_add(1, Ordering::SeqCst);
    }
}

impl QuotaWatch {
    pub fn new(quota: &Arc<Quota>) -> Self {
        if let Some(disk) = DiskSpace::at(&quota.folder) {
            quota.most_free.fetch_max(disk.free, Ordering::SeqCst);
        }
        Self {
            quota: Arc::clone(quota),
            generation: quota.generation(),
            is_exceeded: false,
        }
    }

    /// Says whether the command must end, because the space is too big or has been emptied.
    pub async fn must_end(&mut self) -> bool {
        if !self.is_exceeded && !self.was_emptied() && self.quota.needs_measuring() {
            let quota = Arc::clone(&self.quota);
            self.is_exceeded = spawn_blocking(move || quota.measure())
                .await
                .unwrap_or(false);
        }
        self.is_exceeded || self.was_emptied()
    }

    /// Empties the space if it is too big, once the command has ended. Returns a note for the model
    /// if the command has lost its files.
    pub async fn finish(mut self) -> Option<&'static str> {
        if !self.must_end().await {
            return None;
        }
        if !self.was_emptied() {
            let _ = spawn_blocking(move || self.quota.make_room()).await;
        }
        Some(EMPTIED)
    }

    /// Does the same as [`Self::must_end`], on a thread that may block.
    #[cfg(target_os = "linux")]
    pub fn must_end_now(&mut self) -> bool {
        if !self.is_exceeded && !self.was_emptied() && self.quota.needs_measuring() {
            self.is_exceeded = self.quota.measure();
        }
        self.is_exceeded || self.was_emptied()
    }

    /// Does the same as [`Self::finish`], on a thread that may block.
    #[cfg(target_os = "linux")]
    pub fn finish_now(mut self) {
        if self.must_end_now() && !self.was_emptied() {
            self.quota.make_room();
        }
    }

    fn was_emptied(&self) -> bool {
        self.generation != self.quota.generation()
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

    fn is_low(&self) -> bool {
        self.free < RESERVE_BYTES.min(self.total / 10)
    }
}

fn bytes_in(folder: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries
        .filter_map(|entry| entry.metadata().ok())
        .map(|metadata| metadata.blocks() * 512)
        .sum()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[tokio::test]
    async fn all_parts_of_a_space_count_together_and_emptying_it_ends_each_of_its_commands() {
        let top = tempfile::tempdir().unwrap();
        let folders = Folders::make(top.path()).unwrap();
        let quota = Arc::new(Quota {
            limit: 1 << 20,
            ..Quota::new(folders.top.clone())
        });
        let writer = QuotaWatch::new(&quota);
        let bystander = QuotaWatch::new(&quota);

        for folder in [
            &folders.tmp,
            &folders.home,
            &folders.overlays,
            &folders.copies,
        ] {
            assert!(!quota.measure());
            fs::write(folder.join("file"), vec![1; 300 << 10]).unwrap();
        }
        // Other programs change the disk's free space too, so the test says what it was before.
        quota.most_free.store(u64::MAX / 2, Ordering::SeqCst);

        assert_eq!(writer.finish().await, Some(EMPTIED));
        assert!(!folders.home.join("file").exists());
        assert_eq!(bystander.finish().await, Some(EMPTIED));
        assert_eq!(QuotaWatch::new(&quota).finish().await, None);
    }
}
