//! A shell command and everything that it starts, as one process group that cannot outlive the host.

use std::io::{self, PipeWriter, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStdout};

use crate::Confinement;
#[cfg(target_os = "linux")]
use crate::covers::{Covers, Keeper};
use crate::git::Watch;
use crate::scratch::Quota;

/// Standard input is a lifeline that only the host holds open. Its one line says to start. A watcher in the group waits
/// for it to close, which the kernel sees to even if the host is killed, and then kills the group. It forks twice so that
/// the command, which may wait for all of its children, does not have it as one.
const LAUNCHER: &str = r#"read -r _ || exit; exec 3<&0 </dev/null 2>&1
(trap '' HUP INT TERM; (read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 &)
exec "$@" 3<&-"#;

/// A process that left the group may hold the output open for ever.
const LAST_OUTPUT: Duration = Duration::from_millis(500);
const WATCH_INTERVAL: Duration = Duration::from_millis(100);

/// Dropping it kills the group.
pub struct Process {
    child: Child,
    group: Option<Pid>,
    output: ChildStdout,
    lifeline: PipeWriter,
    watch: Watch,
    quota: Option<Quota>,
    #[cfg(target_os = "linux")]
    keeper: Option<Keeper>,
    confinement: Option<Confinement>,
}

/// Runs whichever program and arguments are added to it.
pub(crate) fn launcher(workspace: &Path) -> Command {
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", LAUNCHER, "sh"])
        .current_dir(workspace)
        .process_group(0);
    // Nobody is there to turn a page or type a password.
    command.envs([
        ("PAGER", "cat"),
        ("GIT_PAGER", "cat"),
        ("GIT_TERMINAL_PROMPT", "0"),
    ]);
    command
}

impl Process {
    pub(crate) fn spawn(command: Command) -> io::Result<Self> {
        Self::prepare(command)?.start()
    }

    /// Landlock and seccomp bind one thread and its children, so a thread is given up to them. The command starts only
    /// once that thread has gone, since it is a part of the host that the command would be allowed to touch.
    #[cfg(target_os = "linux")]
    pub(crate) fn spawn_confined(
        command: Command,
        confine: impl FnOnce() -> io::Result<()> + Send,
    ) -> io::Result<Self> {
        let runtime = tokio::runtime::Handle::current();
        let prepare = || {
            let _in_runtime = runtime.enter();
            confine().and_then(|()| Self::prepare(command))
        };
        let prepared = std::thread::scope(|scope| scope.spawn(prepare).join());
        prepared
            .map_err(|_| io::Error::other("the sandbox could not be set up"))??
            .start()
    }

    pub(crate) fn confined(mut self, watch: Watch, confinement: Confinement) -> Self {
        self.watch = watch;
        self.confinement = Some(confinement);
        self
    }

    pub(crate) fn limited(mut self, quota: Quota) -> Self {
        self.quota = Some(quota);
        self
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn covered(mut self, covers: Option<Covers>) -> io::Result<Self> {
        self.keeper = covers
            .zip(self.group)
            .map(|(covers, group)| covers.keep(group))
            .transpose()?;
        Ok(self)
    }

    /// What the command is kept from, if it is in a sandbox.
    pub fn take_confinement(&mut self) -> Option<Confinement> {
        self.confinement.take()
    }

    fn prepare(mut command: Command) -> io::Result<Self> {
        let (input, lifeline) = io::pipe()?;
        command
            .stdin(input)
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = tokio::process::Command::from(command).spawn()?;
        let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let group = child.id().and_then(|id| Pid::from_raw(id as i32));
        Ok(Self {
            child,
            group,
            output,
            lifeline,
            watch: Watch::default(),
            quota: None,
            #[cfg(target_os = "linux")]
            keeper: None,
            confinement: None,
        })
    }

    fn start(mut self) -> io::Result<Self> {
        self.lifeline.write_all(b"\n")?;
        Ok(self)
    }

    /// Passes the output to `take` until the command exits, and gives its exit code.
    /// If `take` returns false, the group is killed.
    pub async fn finish(mut self, mut take: impl FnMut(&[u8]) -> bool) -> io::Result<i32> {
        let (mut buffer, mut is_open) = (vec![0; 64 << 10], true);
        let mut rounds = tokio::time::interval(WATCH_INTERVAL);
        let mut is_over_quota = false;
        let status = loop {
            tokio::select! {
                status = self.child.wait() => break status?,
                _ = rounds.tick() => {
                    is_over_quota |= self.quota.as_mut().is_some_and(Quota::is_exceeded);
                    if is_over_quota || self.watch.is_breached() {
                        self.kill();
                    }
                }
                length = self.output.read(&mut buffer), if is_open => match length? {
                    0 => is_open = false,
                    length if take(&buffer[..length]) => {}
                    _ => self.kill(),
                },
            }
        };
        self.kill();
        let drain = async {
            while let Ok(length @ 1..) = self.output.read(&mut buffer).await {
                take(&buffer[..length]);
            }
        };
        let _ = tokio::time::timeout(LAST_OUTPUT, drain).await;
        for name in self.watch.restore() {
            take(
                format!("\n[Refused: .git/{name} is protected, and has been put back as it was.]")
                    .as_bytes(),
            );
        }
        #[cfg(target_os = "linux")]
        for note in self.keeper.iter_mut().flat_map(Keeper::finish) {
            take(note.as_bytes());
        }
        if let Some(mut quota) = self.quota.take()
            && (is_over_quota || quota.is_exceeded())
        {
            take(
                tokio::task::spawn_blocking(move || quota.make_room())
                    .await?
                    .as_bytes(),
            );
            return Ok(status.code().filter(|code| *code != 0).unwrap_or(1));
        }
        Ok(status
            .code()
            .or(status.signal().map(|signal| 128 + signal))
            .unwrap_or(-1))
    }

    fn kill(&mut self) {
        if let Some(group) = self.group.take() {
            // The only possible failure is that the group has already gone.
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
