//! Stands in for `inotify.rs` on other systems, where every checkpoint is a full scan. macOS
//! delivers its events late, so they cannot say that a command has changed nothing more.

use std::io;

use rustix::fd::OwnedFd;

use super::{Event, WatchId};

pub(super) fn system_limit() -> Option<u64> {
    None
}

pub(super) fn is_local(_folder: &OwnedFd) -> bool {
    false
}

/// There can be no queue of events, so this type has no values.
pub(super) enum Queue {}

impl Queue {
    pub fn open() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn watch(&self, _folder: &OwnedFd) -> io::Result<WatchId> {
        match *self {}
    }

    pub fn unwatch(&self, _id: WatchId) {
        match *self {}
    }

    pub fn read(&self) -> Vec<Event> {
        match *self {}
    }
}
