//! A running program and everything that it starts, as one process group.

use std::io::{self, PipeWriter};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};

#[cfg(target_os = "linux")]
use crate::bubblewrap::SpaceMounts;
#[cfg(target_os = "linux")]
use crate::covers::{CoverThread, Covers};
use crate::git::{Upstreams, Writer};
#[cfg(target_os = "linux")]
use crate::layout::Layout;
use crate::note::Note;
#[cfg(target_os = "linux")]
use crate::protection::Protection;
use crate::protection::Watches;
#[cfg(target_os = "linux")]
use crate::sockets::{SocketGuard, UserSockets};
use crate::space::QuotaWatch;
use crate::{Advice, ProcessHandle, Stdio, ThrowawayCopy};

/// How long output is still read after a command has exited. A process that left the group may
/// hold the output open for ever.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(500);

/// How often a running command's space, its git directories and the user's sockets are checked.
pub(crate) const CHECK_INTERVAL: Duration = Duration::from_millis(100);

const BUFFER_BYTES: usize = 64 << 10;

/// A process that [`Sandbox::spawn`](crate::Sandbox::spawn) has started. Dropping it ends the
/// process and all that it has started.
pub struct Process {
    // Fields are dropped in order, and the group must be killed before its guards go.
    group: KillOnDrop,
    child: Child,
    stdout: Option<ChildStdout>,
    pub(crate) lifeline: PipeWriter,
    pub(crate) watches: Watches,
    pub(crate) upstreams: Option<Upstreams>,
    pub(crate) quota: Option<QuotaWatch>,
    #[cfg(target_os = "linux")]
    cover_thread: Option<CoverThread>,
    #[cfg(target_os = "linux")]
    socket_guard: Option<SocketGuard>,
    /// Holding these keeps the space from mounting its overlays a second time.
    #[cfg(target_os = "linux")]
    space_mounts: Option<Arc<SpaceMounts>>,
    /// The copy that the process finds in its workspace's place.
    pub(crate) copy: Option<ThrowawayCopy>,
    /// What the model is told after the output, about how the process was started.
    pub(crate) notes: Vec<String>,
    pub(crate) advice: Option<Advice>,
    pub(crate) handle: ProcessHandle,
    pub(crate) writer: Option<Writer>,
}

/// What a process under bubblewrap is to be guarded with.
#[cfg(target_os = "linux")]
pub(crate) struct Parts {
    pub layout: Layout,
    pub protection: Option<Protection>,
    pub watches: Watches,
    pub covers: Option<Covers>,
    /// The user's sockets, if the process may make Unix sockets.
    pub sockets: Option<UserSockets>,
    pub quota: Option<QuotaWatch>,
    pub space_mounts: Arc<SpaceMounts>,
    pub copy: Option<ThrowawayCopy>,
}

/// Stops and continues a command's process group. It does nothing once the command has ended.
#[derive(Clone)]
pub struct Pauser(Group);

impl Pauser {
    pub fn pause(&self) {
        self.0.signal(Signal::STOP);
    }

    pub fn resume(&self) {
        self.0.signal(Signal::CONT);
    }
}

/// The streams of a process that was started with [`Stdio::Piped`].
pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

/// How a command ended, and all that it printed.
#[derive(Debug)]
pub struct Output {
    pub exit_code: i32,
    pub text: String,
}

/// A process group, until it has been killed. After that, its id may be another's.
#[derive(Clone)]
pub(crate) struct Group(Arc<Mutex<Option<Pid>>>);

impl Group {
    #[cfg(target_os = "linux")]
    pub fn led_by(leader: Pid) -> Self {
        Self(Arc::new(Mutex::new(Some(leader))))
    }

    #[cfg(target_os = "linux")]
    pub fn leader(&self) -> Option<Pid> {
        *self.lock()
    }

    pub fn signal(&self, signal: Signal) {
        if let Some(leader) = *self.lock() {
            // The only possible failure is that the group has already gone.
            let _ = kill_process_group(leader, signal);
        }
    }

    pub fn kill(&self) {
        self.signal(Signal::KILL);
        *self.lock() = None;
    }

    fn lock(&self) -> MutexGuard<'_, Option<Pid>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A process group that is still to be killed.
struct KillOnDrop(Group);

impl KillOnDrop {
    fn kill(&mut self) {
        self.0.kill();
    }
}

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Process {
    pub(crate) fn new(mut child: Child, lifeline: PipeWriter, stdio: Stdio) -> Self {
        let group = match stdio {
            Stdio::Captured => child.id().and_then(|id| Pid::from_raw(id as i32)),
            // The launcher's watcher or the guards' thread ends this group, and gives it time to
            // clean up first.
            Stdio::Piped => None,
        };
        Self {
            group: KillOnDrop(Group(Arc::new(Mutex::new(group)))),
            stdout: child.stdout.take(),
            child,
            lifeline,
            watches: Watches::default(),
            upstreams: None,
            quota: None,
            #[cfg(target_os = "linux")]
            cover_thread: None,
            #[cfg(target_os = "linux")]
            socket_guard: None,
            #[cfg(target_os = "linux")]
            space_mounts: None,
            copy: None,
            notes: Vec::new(),
            advice: None,
            handle: ProcessHandle::default(),
            writer: None,
        }
    }

    /// Returns the id of the process that leads the group, until it has been waited for.
    #[cfg(target_os = "linux")]
    pub(crate) fn id(&self) -> Option<Pid> {
        Pid::from_raw(self.child.id()? as i32)
    }

    /// Keeps a captured command's protected paths and the user's sockets covered while it runs.
    #[cfg(target_os = "linux")]
    pub(crate) fn guard(&mut self, parts: Parts) -> io::Result<()> {
        self.watches = parts.watches;
        self.space_mounts = Some(parts.space_mounts);

        let group = &self.group.0;
        if let (Some(covers), Some(leader)) = (parts.covers, group.leader()) {
            self.cover_thread = Some(covers.maintain(leader)?);
        }
        if let Some(sockets) = parts.sockets {
            self.socket_guard = Some(SocketGuard::start(sockets, parts.layout, group.clone())?);
        }
        Ok(())
    }

    /// Says whether the process has a throwaway copy of its workspace. One that was meant to and
    /// has not finds the real workspace, read-only.
    pub fn is_in_copy(&self) -> bool {
        self.copy.is_some()
    }

    /// Returns what can stop and continue a captured command.
    pub fn pauser(&self) -> Pauser {
        Pauser(self.group.0.clone())
    }

    /// Returns what reaches the guards of a confined process with piped streams.
    pub fn handle(&self) -> ProcessHandle {
        self.handle.clone()
    }

    /// Takes what can explain the sandbox's part in a failure. An unconfined process has none.
    pub fn take_advice(&mut self) -> Option<Advice> {
        self.advice.take()
    }

    /// Has a confined process with piped streams live on after it is dropped, while `is_busy` says
    /// so and for at most 20 s. That is first asked once the process is to end. Call this before
    /// [`Self::take_pipes`].
    pub fn spare_while(&self, is_busy: impl Fn() -> bool + Send + Sync + 'static) {
        // A server exits by itself when its streams close, so they are held open too.
        let streams = [
            self.child.stdin.as_ref().map(AsFd::as_fd),
            self.stdout.as_ref().map(AsFd::as_fd),
            self.child.stderr.as_ref().map(AsFd::as_fd),
        ];
        let held = streams.map(|stream| stream?.try_clone_to_owned().ok());
        self.handle.spare_while(move || {
            let _streams = &held;
            is_busy()
        });
    }

    /// Takes the streams of a process that was started with [`Stdio::Piped`]. It works only once.
    pub fn take_pipes(&mut self) -> io::Result<Pipes> {
        let missing = io::ErrorKind::BrokenPipe;
        Ok(Pipes {
            stdin: self.child.stdin.take().ok_or(missing)?,
            stdout: self.stdout.take().ok_or(missing)?,
            stderr: self.child.stderr.take().ok_or(missing)?,
        })
    }

    /// Waits for a process that was started with [`Stdio::Piped`] to exit.
    ///
    /// A captured command needs [`Self::finish`] instead, which also enforces its limits.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    /// Runs a captured command to its end, and collects all that it prints.
    pub async fn output(self) -> io::Result<Output> {
        let mut bytes = Vec::new();
        let running = self.finish(|chunk| {
            bytes.extend_from_slice(chunk);
            true
        });
        let exit_code = running.await?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        Ok(Output { exit_code, text })
    }

    /// Passes a captured command's output to `on_output` until it exits, and returns its exit code.
    ///
    /// If `on_output` returns false, the group is killed. The output ends with notes for the model
    /// on anything that the sandbox had to undo.
    pub async fn finish(mut self, mut on_output: impl FnMut(&[u8]) -> bool) -> io::Result<i32> {
        let stdout = self.stdout.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        let mut buffer = vec![0; BUFFER_BYTES];
        let mut is_output_open = true;
        let mut checks = tokio::time::interval(CHECK_INTERVAL);

        let status = loop {
            tokio::select! {
                status = self.child.wait() => break status?,
                _ = checks.tick() => {
                    let is_over_quota = match &mut self.quota {
                        Some(quota) => quota.must_end().await,
                        None => false,
                    };
                    self.notes.extend(self.watches.undo_agent_files().iter().map(Note::for_model));
                    if is_over_quota || self.watches.must_end() || self.watches.git.is_breached() {
                        self.group.kill();
                    }
                }
                length = stdout.read(&mut buffer), if is_output_open => {
                    let length = length?;
                    if length == 0 {
                        is_output_open = false;
                    } else if !on_output(&buffer[..length]) {
                        self.group.kill();
                    }
                }
            }
        };
        self.group.kill();

        let drain = async {
            while let Ok(length @ 1..) = stdout.read(&mut buffer).await {
                on_output(&buffer[..length]);
            }
        };
        let _ = tokio::time::timeout(DRAIN_TIMEOUT, drain).await;

        let mut notes = std::mem::take(&mut self.notes);
        notes.extend(self.undo_forbidden_changes());
        if let Some(upstreams) = self.upstreams.take() {
            notes.push(upstreams.record().await);
        }
        for note in notes.iter().filter(|note| !note.is_empty()) {
            on_output(note.as_bytes());
        }

        if let Some(quota) = self.quota.take()
            && let Some(note) = quota.finish().await
        {
            on_output(note.as_bytes());
            return Ok(match status.code() {
                Some(0) | None => 1,
                Some(code) => code,
            });
        }
        Ok(exit_code(status))
    }

    /// Puts back the protected files that the command changed, and returns notes for the model.
    fn undo_forbidden_changes(&mut self) -> Vec<String> {
        #[cfg_attr(not(target_os = "linux"), expect(unused_mut))]
        let mut notes = self.watches.undo_all();
        self.watches.forget();
        #[cfg(target_os = "linux")]
        if let Some(thread) = self.cover_thread.take() {
            notes.extend(thread.finish());
        }
        #[cfg(target_os = "linux")]
        notes.extend(self.socket_guard.take().and_then(SocketGuard::finish));
        notes.iter().map(Note::for_model).collect()
    }
}

/// Returns the code that a shell would report: 128 plus the signal, if one ended the process.
fn exit_code(status: ExitStatus) -> i32 {
    match (status.code(), status.signal()) {
        (Some(code), _) => code,
        (None, Some(signal)) => 128 + signal,
        (None, None) => -1,
    }
}
