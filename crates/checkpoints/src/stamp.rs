//! What the file system says of a file. While that stays the same, the file need not be read again.

use rustix::fs::{FileType, Stat};

/// A file that changed this few seconds ago could change again and keep its times.
const SETTLING_SECONDS: i64 = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Stamp {
    pub mode: u32,
    pub size: u64,
    inode: u64,
    pub modified: (i64, u32),
    pub changed: (i64, u32),
}

impl Stamp {
    #[allow(clippy::unnecessary_cast, reason = "the widths differ between systems")]
    pub fn of(stat: &Stat) -> Self {
        Self {
            mode: stat.st_mode as u32,
            size: stat.st_size as u64,
            inode: stat.st_ino as u64,
            modified: (stat.st_mtime as i64, stat.st_mtime_nsec as u32),
            changed: (stat.st_ctime as i64, stat.st_ctime_nsec as u32),
        }
    }

    pub fn kind(self) -> FileType {
        FileType::from_raw_mode(self.mode as _)
    }

    /// Whether it can be trusted to change when the file does. `now` is in seconds since the Unix epoch.
    pub fn is_settled(self, now: i64) -> bool {
        self.changed.0 < now - SETTLING_SECONDS
    }
}

/// Seconds since the Unix epoch.
pub(crate) fn now() -> i64 {
    std::time::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_secs() as i64
}
