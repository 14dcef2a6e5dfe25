//! A program that the host talks to over its standard streams. It is not confined, but it cannot outlive the host.

use std::env;
use std::ffi::OsString;
use std::io::{self, PipeWriter};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::UNIX_EPOCH;

use command_fds::{CommandFdExt, FdMapping};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use crate::Sandbox;

/// Like a command's launcher, with the lifeline on descriptor 3. Agents start their commands in groups of their own, so
/// where there is a /proc, those are found by a mark that they inherit.
const LAUNCHER: &str = r#"mark=$$.$1; shift
end() { kill -s "$1" $(grep -lxzF "COUNTERSIGN_TETHER=$mark" /proc/[0-9]*/environ | cut -d/ -f3) 0; }
(trap '' HUP INT TERM; (read -r _ <&3; end TERM; sleep 2; end KILL) </dev/null >/dev/null 2>&1 &)
export COUNTERSIGN_TETHER="$mark"; exec "$@" 3<&-"#;

/// Dropping it ends the program and all that it has started.
pub struct Tethered {
    pub child: Child,
    _lifeline: PipeWriter,
}

/// PATH without the folders that an agent could put a program in, such as an active virtual environment's.
pub fn path_outside(workspaces: &[impl AsRef<Path>]) -> OsString {
    let is_safe = |folder: &PathBuf| {
        folder.is_absolute()
            && folder
                .canonicalize()
                .is_ok_and(|real| !workspaces.iter().any(|root| real.starts_with(root)))
    };
    env::join_paths(env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(is_safe))
        .unwrap_or_default()
}

impl Sandbox {
    /// `command` is the program and its arguments. It gets none of the host's secrets but those in `variables`.
    pub fn tether(
        &self,
        command: &[String],
        folder: &Path,
        variables: &[(String, OsString)],
    ) -> io::Result<(Tethered, ChildStdin, ChildStdout, ChildStderr)> {
        let ((watched, lifeline), mut shell) = (io::pipe()?, Command::new("/bin/sh"));
        for name in &self.places.hidden_variables {
            shell.env_remove(name);
        }
        shell
            .args([
                "-c",
                LAUNCHER,
                "sh",
                &UNIX_EPOCH
                    .elapsed()
                    .unwrap_or_default()
                    .as_nanos()
                    .to_string(),
            ])
            .args(command)
            .envs(variables.iter().cloned())
            .current_dir(folder)
            .process_group(0);
        shell
            .as_std_mut()
            .fd_mappings(vec![FdMapping {
                parent_fd: watched.into(),
                child_fd: 3,
            }])
            .map_err(io::Error::other)?;
        let mut child = shell
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let streams = child
            .stdin
            .take()
            .zip(child.stdout.take())
            .zip(child.stderr.take());
        let ((input, output), errors) = streams.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((
            Tethered {
                child,
                _lifeline: lifeline,
            },
            input,
            output,
            errors,
        ))
    }
}
