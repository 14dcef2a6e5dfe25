//! Linux's file events. The kernel queues one before the call that caused it returns, so once a
//! command has ended, all of its events can be read.

use std::ffi::{OsStr, OsString};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::{fs, io};

use rustix::fd::{AsRawFd, OwnedFd};
use rustix::fs::fstatfs;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};
use rustix::io::Errno;

use super::{Event, WatchId};

/// A file that is written through a memory map causes only `CLOSE_WRITE`.
const WATCHED_CHANGES: WatchFlags = WatchFlags::ATTRIB
    .union(WatchFlags::CLOSE_WRITE)
    .union(WatchFlags::CREATE)
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MODIFY)
    .union(WatchFlags::MOVED_FROM)
    .union(WatchFlags::MOVED_TO);

/// The types of the file systems that only this kernel writes to, from `statfs(2)`.
const LOCAL_FILE_SYSTEMS: [u32; 8] = [
    0x0000_EF53, // ext2, ext3 and ext4
    0x5846_5342, // XFS
    0x9123_683E, // Btrfs
    0x2FC1_2FC1, // ZFS
    0xF2F5_2010, // F2FS
    0xCA45_1A4E, // bcachefs
    0x0102_1994, // tmpfs
    0x794C_7630, // overlayfs
];

/// A job may cause events as fast as they are read, so reading stops at this many.
const MAX_EVENTS: usize = 100_000;
const BUFFER_BYTES: usize = 16 << 10;

/// Returns how many folders the system lets all of a user's programs watch together.
pub(super) fn system_limit() -> Option<u64> {
    let text = fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").ok()?;
    text.trim().parse().ok()
}

/// Says whether every change in an open folder goes through this kernel.
pub(super) fn is_local(folder: &OwnedFd) -> bool {
    fstatfs(folder).is_ok_and(|found| LOCAL_FILE_SYSTEMS.contains(&(found.f_type as u32)))
}

/// A queue of events. Dropping it ends all of its watches.
pub(super) struct Queue(OwnedFd);

impl Queue {
    pub fn open() -> io::Result<Self> {
        let flags = CreateFlags::CLOEXEC | CreateFlags::NONBLOCK;
        Ok(Self(inotify::init(flags)?))
    }

    /// Watches an open folder. One that is watched already keeps its id.
    pub fn watch(&self, folder: &OwnedFd) -> io::Result<WatchId> {
        // The folder's own path could lead somewhere else by now.
        let path = format!("/proc/self/fd/{}", folder.as_raw_fd());
        Ok(inotify::add_watch(&self.0, path, WATCHED_CHANGES)?)
    }

    pub fn unwatch(&self, id: WatchId) {
        // The kernel has already ended the watch of a folder that was deleted.
        let _ = inotify::remove_watch(&self.0, id);
    }

    /// Takes the events that are waiting.
    pub fn read(&self) -> Vec<Event> {
        let mut buffer = [MaybeUninit::uninit(); BUFFER_BYTES];
        let mut reader = Reader::new(&self.0, &mut buffer);
        let mut events = Vec::new();
        while events.len() < MAX_EVENTS {
            let event = match reader.next() {
                Ok(event) => event,
                Err(Errno::AGAIN) => return events,
                Err(_) => break,
            };
            let folder = event.wd();
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                events.push(Event::Lost);
            } else if event.events().contains(ReadFlags::IGNORED) {
                events.push(Event::Unwatched { folder });
            } else {
                let name = event.file_name().map(|name| name.to_bytes());
                let name = OsString::from(OsStr::from_bytes(name.unwrap_or_default()));
                events.push(Event::Changed { folder, name });
            }
        }
        events.push(Event::Lost);
        events
    }
}
