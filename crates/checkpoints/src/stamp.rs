//! What the file system says of a file. While that stays the same, the file need not be read again.

use std::io;
use std::time::UNIX_EPOCH;

use rustix::fd::AsFd;
use rustix::fs::{AtFlags, FileType, Stat, statat};
use rustix::path::Arg;

use crate::objects::{Id, hash_blob};

/// A file that changed this few seconds ago could change again and keep its times.
const SETTLING_SECONDS: i64 = 2;

/// A file's type, permissions, size, inode and times.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Stamp {
    pub mode: u32,
    pub size: u64,
    pub inode: u64,
    /// Whether there is more than one hard link to it.
    pub has_other_names: bool,
    /// The time of the last change to the file's contents.
    pub modified: Time,
    /// The time of the last change to its contents or its metadata.
    changed: Time,
}

/// A time since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Time {
    pub seconds: i64,
    nanoseconds: u32,
}

impl Stamp {
    #[allow(clippy::unnecessary_cast, reason = "the widths differ between systems")]
    pub fn of(stat: &Stat) -> Self {
        Self {
            mode: stat.st_mode as u32,
            size: stat.st_size as u64,
            inode: stat.st_ino as u64,
            has_other_names: stat.st_nlink > 1,
            modified: Time {
                seconds: stat.st_mtime as i64,
                nanoseconds: stat.st_mtime_nsec as u32,
            },
            changed: Time {
                seconds: stat.st_ctime as i64,
                nanoseconds: stat.st_ctime_nsec as u32,
            },
        }
    }

    /// Returns the stamp of what has this name in `folder`. That of a link is the link's own.
    pub fn at(folder: impl AsFd, name: impl Arg) -> Option<Self> {
        let stat = statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        Some(Self::of(&stat))
    }

    pub fn file_type(self) -> FileType {
        FileType::from_raw_mode(self.mode as _)
    }

    /// Says whether the stamp is old enough that it must change when the file does. `now` is in
    /// seconds since the Unix epoch.
    pub fn is_settled(self, now: i64) -> bool {
        self.changed.seconds < now - SETTLING_SECONDS
    }

    /// Returns an id that changes when the file does. Checkpoints store it, so the text that is
    /// hashed must never change.
    pub fn id(self) -> io::Result<Id> {
        let text = format!(
            "{} ({}, {})",
            self.size, self.changed.seconds, self.changed.nanoseconds
        );
        hash_blob(text.as_bytes())
    }
}

/// Returns the seconds since the Unix epoch.
pub(crate) fn now() -> i64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as i64
}
