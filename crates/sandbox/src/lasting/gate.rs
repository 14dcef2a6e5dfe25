//! Holds a process back, inside its finished sandbox, until the host has set its guards up.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::time::Duration;

/// The gate is descriptor 4, and the script ends if the host closes it instead of writing a line.
/// The arguments before `--` are variables, which are set only then.
const SCRIPT: &str = r#"echo >&4 && read -r _ <&4 || exit
while [ "$1" != -- ]; do export "$1"; shift; done; shift
exec "$@" 4<&-"#;

/// How long bubblewrap may take to set the sandbox up.
const SETUP_TIMEOUT: Duration = Duration::from_secs(30);

/// The host's end of a gate.
pub(crate) struct Gate(UnixStream);

impl Gate {
    /// Returns a gate, and its inner end.
    pub fn new() -> io::Result<(Self, OwnedFd)> {
        let (outer, inner) = UnixStream::pair()?;
        outer.set_read_timeout(Some(SETUP_TIMEOUT))?;
        Ok((Self(outer), inner.into()))
    }

    /// Adds the script that waits at the gate. The program and its arguments must follow.
    ///
    /// The loader's `variables` could make the script itself load code from the workspace.
    pub fn wrap(command: &mut Command, variables: Vec<(OsString, OsString)>) {
        command.args(["/bin/sh", "-c", SCRIPT, "sh"]);
        for (mut assignment, value) in variables {
            assignment.push("=");
            assignment.push(value);
            command.arg(assignment);
        }
        command.arg("--");
    }

    /// Blocks until the process is at the gate. Returns false if it has ended instead.
    pub(super) fn is_reached(&mut self) -> io::Result<bool> {
        match self.0.read_exact(&mut [0]) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    /// Lets the program start.
    pub(super) fn open(mut self) -> io::Result<()> {
        self.0.write_all(b"\n")
    }
}
