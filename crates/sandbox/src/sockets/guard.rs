//! Covers the sockets that the user makes while a command runs.

use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, OnceLock};
use std::thread;

use rustix::process::{Pid, Signal};

use super::{Exposed, UserSockets};
use crate::covers::{mount_cover, root_of};
use crate::layout::{Layout, Rule};
use crate::note::Note;
use crate::process::{CHECK_INTERVAL, Group};

/// A command is ended after this many checks in a row that could not cover a socket. One may fail
/// only because the socket was being replaced.
const MAX_FAILURES: usize = 3;

/// The thread that looks for new sockets. It ends when this is dropped.
pub(crate) struct SocketGuard {
    _stop: Sender<()>,
    /// The socket for whose sake the command was ended.
    uncovered: Arc<OnceLock<PathBuf>>,
}

impl SocketGuard {
    pub fn start(sockets: UserSockets, layout: Layout, group: Group) -> io::Result<Self> {
        let (stop, stopped) = mpsc::channel();
        let guard = Self {
            _stop: stop,
            uncovered: Arc::default(),
        };

        let uncovered = Arc::clone(&guard.uncovered);
        thread::Builder::new().spawn(move || {
            let mut failures = 0;
            while stopped.recv_timeout(CHECK_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let exposed = sockets.exposed_by(&layout).unwrap_or_default();
                let Some(place) = group.leader().and_then(|leader| cover(leader, exposed)) else {
                    failures = 0;
                    continue;
                };
                failures += 1;
                if failures == MAX_FAILURES {
                    let _ = uncovered.set(place);
                    group.signal(Signal::KILL);
                }
            }
        })?;
        Ok(guard)
    }

    /// Ends the thread, and returns a note if it had to end the command.
    pub fn finish(self) -> Option<Note> {
        self.uncovered.get().cloned().map(Note::SocketUncovered)
    }
}

/// Covers the sockets that have no cover yet, and returns the place of one that cannot get any.
fn cover(leader: Pid, exposed: Vec<Exposed>) -> Option<PathBuf> {
    if exposed.is_empty() {
        return None;
    }
    let root = root_of(leader)?;

    let mut uncovered = None;
    for Exposed { path, place } in exposed {
        let seen = root
            .join(place.strip_prefix("/").unwrap_or(&place))
            .symlink_metadata();
        let is_covered = seen.is_ok_and(|file| file.file_type().is_char_device());
        if !is_covered && mount_cover(leader, &path, &place, Rule::Hidden).is_err() {
            uncovered = Some(place);
        }
    }
    uncovered
}
