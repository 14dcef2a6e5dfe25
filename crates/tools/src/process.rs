//! A shell command and everything that it starts, as one process group that cannot outlive the host.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use crate::catalog::Toolbox;

/// Standard input is a lifeline that only the host holds open. A watcher in the group waits for it to close, which the
/// kernel sees to even if the host is killed, and then kills the group. It forks twice so that the command, which may
/// wait for all of its children, does not have it as one.
const LAUNCHER: &str = r#"exec 3<&0 </dev/null 2>&1
(trap '' HUP INT TERM; (read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 &)
exec bash -c "$1" 3<&-"#;

/// A process that left the group may hold the output open for ever.
const LAST_OUTPUT: Duration = Duration::from_millis(500);

/// Dropping it kills the group.
pub(crate) struct Process {
    child: Child,
    group: Option<Pid>,
    output: ChildStdout,
    _lifeline: ChildStdin,
}

impl Process {
    pub fn spawn(toolbox: &Toolbox, command_line: &str) -> io::Result<Self> {
        let mut command = Command::new("sh");
        command.args(["-c", LAUNCHER, "sh", command_line]).current_dir(&toolbox.root).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        // Nobody is there to turn a page or type a password.
        command.envs([("PAGER", "cat"), ("GIT_PAGER", "cat"), ("GIT_TERMINAL_PROMPT", "0"), ("NO_COLOR", "1")]);
        for name in &toolbox.secret_variables {
            command.env_remove(name);
        }
        let mut child = command.spawn()?;
        let (lifeline, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let group = child.id().and_then(|id| Pid::from_raw(id as i32));
        Ok(Self { child, group, output, _lifeline: lifeline })
    }

    /// Passes the output to `take` until the command exits, and gives its exit code.
    /// If `take` returns false, the group is killed.
    pub async fn finish(mut self, mut take: impl FnMut(&[u8]) -> bool) -> io::Result<i32> {
        let (mut buffer, mut is_open) = (vec![0; 64 << 10], true);
        let status = loop {
            tokio::select! {
                status = self.child.wait() => break status?,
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
        Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(-1))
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
