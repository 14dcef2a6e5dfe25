//! Keeps up the guards of a lasting process: one that is confined and has piped streams, such as an
//! outside agent. Nobody waits for its end, so it gets a thread that does.
//!
//! The process first waits at its `gate`, while the host sets the guards up. The thread then runs
//! them until the last process in the sandbox has gone.

mod gate;
mod inside;
mod workspace;

use std::io::{self, PipeReader, PipeWriter};
use std::mem;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{PidfdFlags, Signal, pidfd_open, pidfd_send_signal};
use tokio::sync::watch;

pub(crate) use self::gate::Gate;
use self::inside::Inside;
use self::workspace::WorkspaceGuard;
use crate::bubblewrap::SpaceMounts;
use crate::covers::{CoverThread, first_child};
use crate::note::Note;
use crate::process::{CHECK_INTERVAL, Group, Parts};
use crate::sockets::SocketGuard;
use crate::space::{Quota, QuotaWatch};
use crate::{Process, ThrowawayCopy};

/// A process that is asked to end has this long to save its files.
const GRACE: Duration = Duration::from_secs(2);

/// A process that is in the middle of something that must not be cut off gets this long to finish it.
const LONGEST_REPRIEVE: Duration = Duration::from_secs(20);

/// How often new branches are looked for.
const UPSTREAM_INTERVAL: Duration = Duration::from_secs(1);

/// Notes beyond this many are dropped until someone takes them.
const MAX_NOTES: usize = 100;

/// What the thread shares with the handles of its process.
pub(crate) struct Guards {
    group: Group,
    /// A process that may never write to its workspace has none, and nor has one that has ended.
    workspace: Mutex<Option<WorkspaceGuard>>,
    pub report: watch::Sender<Report>,
    /// This says whether the process is in the middle of something that must not be cut off.
    pub is_busy: OnceLock<Box<dyn Fn() -> bool + Send + Sync>>,
}

/// What the guards have to tell the host.
#[derive(Default)]
pub(crate) struct Report {
    pub notes: Vec<String>,
    /// Whether all of the sandbox's processes have gone, and their last changes have been undone.
    pub has_ended: bool,
}

/// The thread that runs the guards.
struct Keeper {
    guards: Arc<Guards>,
    /// This becomes readable when the [`Process`] is dropped.
    dropped: PipeReader,
    /// This becomes readable when the program has exited, since bubblewrap then does.
    bubblewrap: OwnedFd,
    /// This becomes readable when the sandbox has no process left.
    first_process: OwnedFd,
    cover_thread: Option<CoverThread>,
    socket_guard: Option<SocketGuard>,
    quota: Option<QuotaWatch>,
    state_quotas: Vec<(PathBuf, QuotaWatch)>,
    /// Closing this kills the process, as happens when the host dies.
    _lifeline: PipeWriter,
    /// Holding these keeps the space from mounting its overlays a second time.
    space_mounts: Arc<SpaceMounts>,
    copy: Option<ThrowawayCopy>,
}

/// Guards a process that has just been started, and then lets it through its gate.
///
/// If bubblewrap fails instead, the process gets no guards, and its errors say what went wrong.
pub(crate) fn guard(process: &mut Process, mut gate: Gate, parts: Parts) -> io::Result<()> {
    let leader = process.id().ok_or(io::ErrorKind::NotFound)?;
    if !gate.is_reached()? {
        return Ok(());
    }
    let group = Group::led_by(leader);
    let first_process = first_child(leader)?;

    let mut covers = parts.covers;
    let mut workspace = None;
    if let Some(protection) = parts.protection {
        let inside = Inside::of(first_process)?;
        let guard = WorkspaceGuard::start(inside, parts.layout.clone(), protection, parts.watches)?;
        covers = covers.map(|covers| covers.for_lasting_process(guard.is_open()));
        workspace = Some(guard);
    }

    let state_folders = parts.layout.agent.state.values();
    let state_quotas = state_folders
        .map(|folder| {
            (
                folder.clone(),
                QuotaWatch::new(&Arc::new(Quota::new(folder.clone()))),
            )
        })
        .collect();
    let socket_guard = parts
        .sockets
        .map(|sockets| SocketGuard::start(sockets, parts.layout, group.clone()));
    let guards = Arc::new(Guards {
        group,
        workspace: Mutex::new(workspace),
        report: watch::Sender::default(),
        is_busy: OnceLock::new(),
    });

    // The thread takes the lifeline, so that dropping the process only tells the thread.
    let (dropped, held_by_process) = io::pipe()?;
    let keeper = Keeper {
        guards: Arc::clone(&guards),
        dropped,
        bubblewrap: pidfd_open(leader, PidfdFlags::empty())?,
        first_process: pidfd_open(first_process, PidfdFlags::empty())?,
        cover_thread: covers.map(|covers| covers.maintain(leader)).transpose()?,
        socket_guard: socket_guard.transpose()?,
        quota: parts.quota,
        state_quotas,
        _lifeline: mem::replace(&mut process.lifeline, held_by_process),
        space_mounts: parts.space_mounts,
        copy: parts.copy,
    };
    thread::Builder::new().spawn(move || keeper.run())?;
    process.handle.guards = Some(guards);
    gate.open()
}

impl Guards {
    /// Makes the workspace writable for the process. It blocks.
    pub fn open_workspace(&self) -> io::Result<()> {
        match &mut *self.workspace() {
            Some(workspace) => workspace.open(),
            None => Err(io::Error::other(
                "the process has ended, or may never write to its workspace",
            )),
        }
    }

    /// Undoes what the process must not have done, and ends it if that is not enough. It blocks.
    pub fn check_workspace(&self) {
        let mut workspace = self.workspace();
        let Some(workspace) = &mut *workspace else {
            return;
        };
        self.note(workspace.undo());
        if workspace.must_end() {
            self.group.kill();
        } else if let Some(path) = workspace.lost_cover() {
            self.end_because(Note::Uncovered(path));
        }
    }

    /// Records the upstreams of the branches that are new. It blocks.
    pub fn record_upstreams(&self) {
        if let Some(workspace) = &mut *self.workspace() {
            workspace.record_upstreams();
        }
    }

    fn end_because(&self, reason: Note) {
        if self.group.leader().is_some() {
            self.note([reason]);
            self.group.kill();
        }
    }

    fn note(&self, notes: impl IntoIterator<Item = Note>) {
        for note in notes {
            self.report.send_modify(|report| {
                if report.notes.len() < MAX_NOTES {
                    report.notes.push(note.to_string());
                }
            });
        }
    }

    fn workspace(&self) -> MutexGuard<'_, Option<WorkspaceGuard>> {
        self.workspace
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl Keeper {
    fn run(mut self) {
        let mut asked_to_end: Option<Instant> = None;
        let mut done_since: Option<Instant> = None;
        let mut recorded = Instant::now();

        while !is_ready(&self.first_process, CHECK_INTERVAL) {
            match asked_to_end {
                Some(time) if time.elapsed() >= GRACE => self.guards.group.kill(),
                None if self.is_done() => {
                    let waited = done_since.get_or_insert_with(Instant::now).elapsed();
                    let is_busy = self.guards.is_busy.get().is_some_and(|is_busy| is_busy());
                    if !is_busy || waited >= LONGEST_REPRIEVE {
                        self.guards.group.signal(Signal::TERM);
                        asked_to_end = Some(Instant::now());
                    }
                }
                _ => {}
            }

            self.guards.check_workspace();
            self.check_quotas();
            if self.guards.group.leader().is_none() {
                // This ends all that is inside, even if the first process has left the group.
                let _ = pidfd_send_signal(&self.first_process, Signal::KILL);
            }
            if recorded.elapsed() >= UPSTREAM_INTERVAL {
                self.guards.record_upstreams();
                recorded = Instant::now();
            }
        }
        self.finish();
    }

    /// Says whether the host has dropped the process, or its program has exited.
    fn is_done(&self) -> bool {
        is_ready(&self.dropped, Duration::ZERO) || is_ready(&self.bubblewrap, Duration::ZERO)
    }

    fn check_quotas(&mut self) {
        if self.quota.as_mut().is_some_and(QuotaWatch::must_end_now) {
            self.guards.end_because(Note::SpaceEmptied);
        }
        // A state folder holds a conversation and a login, so it is never emptied.
        for (folder, quota) in &mut self.state_quotas {
            if quota.must_end_now() {
                self.guards.end_because(Note::StateTooBig(folder.clone()));
            }
        }
    }

    /// Undoes the last changes, now that no process is left to make more.
    fn finish(self) {
        let guards = self.guards;
        // Bubblewrap exits with the program's code, which killing it first would lose.
        is_ready(&self.bubblewrap, GRACE);
        guards.group.kill();

        guards.note(self.cover_thread.into_iter().flat_map(CoverThread::finish));
        guards.note(self.socket_guard.and_then(SocketGuard::finish));
        let workspace = guards.workspace().take();
        if let Some(mut workspace) = workspace {
            guards.note(workspace.undo());
            workspace.record_upstreams();
        }
        if let Some(quota) = self.quota {
            quota.finish_now();
        }
        drop((self.space_mounts, self.copy));
        guards.report.send_modify(|report| report.has_ended = true);
    }
}

/// Waits for a descriptor to become readable or closed, and says whether it has.
fn is_ready(source: impl AsFd, timeout: Duration) -> bool {
    let timeout = Timespec::try_from(timeout).unwrap_or_default();
    let mut sources = [PollFd::new(&source, PollFlags::IN)];
    poll(&mut sources, Some(&timeout)).is_ok_and(|ready| ready > 0)
}
