//! A running program and everything that it starts, as one process group.

use std::io::{self, PipeWriter};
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
use crate::git::{GitWatch, Upstreams};
#[cfg(target_os = "linux")]
use crate::layout::Layout;
#[cfg(target_os = "linux")]
use crate::sockets::{SocketGuard, UserSockets};
use crate::space::QuotaWatch;
use crate::{Advice, Stdio, ThrowawayCopy};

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
    pub(crate) git_watch: GitWatch,
    pub(crate) upstreams: Option<Upstreams>,
    pub(crate) quota: Option<QuotaWatch>,
    #[cfg(target_os = "linux")]
    cover_thread: Option<CoverThread>,
    #[cfg(target_os = "linux")]
    socket_guard: Option<SocketGuard>,
    /// Holding these keeps the space from mounting its overlays a second time.
    #[cfg(target_os = "linux")]
    pub(crate) space_mounts: Option<Arc<SpaceMounts>>,
    /// The copy that the process finds in its workspace's place.
    pub(crate) copy: Option<ThrowawayCopy>,
    /// What the model is told after the output, about how the process was started.
    pub(crate) notes: Vec<String>,
    pub(crate) advice: Option<Advice>,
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
    pub fn leader(&self) -> Option<Pid> {
        *self.lock()
    }

    pub fn signal(&self, signal: Signal) {
        if let Some(leader) = *self.lock() {
            // The only possible failure is that the group has already gone.
            let _ = kill_process_group(leader, signal);
        }
    }

    fn lock(&self) -> MutexGuard<'_, Option<Pid>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A process group that is still to be killed.
struct KillOnDrop(Group);

impl KillOnDrop {
    fn kill(&mut self) {
        self.0.signal(Signal::KILL);
        *self.0.lock() = None;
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
            // The launcher's watcher ends this group, and gives it time to clean up first.
            Stdio::Piped => None,
        };
        Self {
            group: KillOnDrop(Group(Arc::new(Mutex::new(group)))),
            stdout: child.stdout.take(),
            child,
            lifeline,
            git_watch: GitWatch::default(),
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
        }
    }

    /// Keeps bubblewrap's protected paths covered for as long as the process runs.
    #[cfg(target_os = "linux")]
    pub(crate) fn keep_covered(&mut self, covers: Covers) -> io::Result<()> {
        if let Some(group) = self.group.0.leader() {
            self.cover_thread = Some(covers.maintain(group)?);
        }
        Ok(())
    }

    /// Covers the sockets that the user makes, for as long as the process runs.
    #[cfg(target_os = "linux")]
    pub(crate) fn guard_sockets(&mut self, sockets: UserSockets, layout: Layout) -> io::Result<()> {
        self.socket_guard = Some(SocketGuard::start(sockets, layout, self.group.0.clone())?);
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

    /// Takes what can explain the sandbox's part in a failure. An unconfined process has none.
    pub fn take_advice(&mut self) -> Option<Advice> {
        self.advice.take()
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
                    if is_over_quota || self.git_watch.is_breached() {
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
        let mut notes = Vec::new();
        for name in self.git_watch.restore() {
            notes.push(format!(
                "\n[Refused: .git/{name} is protected, and has been put back as it was.]"
            ));
        }
        #[cfg(target_os = "linux")]
        if let Some(thread) = self.cover_thread.take() {
            notes.extend(thread.finish());
        }
        #[cfg(target_os = "linux")]
        notes.extend(self.socket_guard.take().and_then(SocketGuard::finish));
        notes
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
