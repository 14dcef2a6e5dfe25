//! A running program and everything that it starts, as one process group.

use std::io::{self, PipeWriter};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};

#[cfg(target_os = "linux")]
use crate::covers::{CoverThread, Covers};
use crate::git::GitWatch;
use crate::scratch::Quota;
use crate::{Advice, Stdio};

/// How long output is still read after a command has exited. A process that left the group may
/// hold the output open for ever.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(500);

/// How often a running command's temporary folder and git directories are checked.
const CHECK_INTERVAL: Duration = Duration::from_millis(100);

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
    pub(crate) quota: Option<Quota>,
    #[cfg(target_os = "linux")]
    cover_thread: Option<CoverThread>,
    pub(crate) advice: Option<Advice>,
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

/// A process group that is still to be killed.
struct KillOnDrop(Option<Pid>);

impl KillOnDrop {
    fn kill(&mut self) {
        if let Some(group) = self.0.take() {
            // The only possible failure is that the group has already gone.
            let _ = kill_process_group(group, Signal::KILL);
        }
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
            group: KillOnDrop(group),
            stdout: child.stdout.take(),
            child,
            lifeline,
            git_watch: GitWatch::default(),
            quota: None,
            #[cfg(target_os = "linux")]
            cover_thread: None,
            advice: None,
        }
    }

    /// Keeps bubblewrap's protected paths covered for as long as the process runs.
    #[cfg(target_os = "linux")]
    pub(crate) fn keep_covered(&mut self, covers: Covers) -> io::Result<()> {
        if let Some(group) = self.group.0 {
            self.cover_thread = Some(covers.maintain(group)?);
        }
        Ok(())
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
        let mut was_over_quota = false;
        let mut checks = tokio::time::interval(CHECK_INTERVAL);

        let status = loop {
            tokio::select! {
                status = self.child.wait() => break status?,
                _ = checks.tick() => {
                    was_over_quota |= self.quota.as_mut().is_some_and(Quota::is_exceeded);
                    if was_over_quota || self.git_watch.is_breached() {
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

        for note in self.undo_forbidden_changes() {
            on_output(note.as_bytes());
        }

        if let Some(mut quota) = self.quota.take()
            && (was_over_quota || quota.is_exceeded())
        {
            let note = tokio::task::spawn_blocking(move || quota.make_room()).await?;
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
