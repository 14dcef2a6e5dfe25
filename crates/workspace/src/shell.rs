//! Runs a shell command in a workspace, with limits on its time and its output.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use masks::{MaskingStream, Masks};
use protocol::Access;
use sandbox::{Policy, Process, Sandbox, Stdio, Substitute, shell_argv};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::output::Output;

/// The longest time for which [`Shell::finish`] waits for a command.
pub const MAX_COMMAND_SECONDS: u64 = 600;
/// A command that prints more than this is ended.
const MAX_OUTPUT_BYTES: usize = 64 << 20;

/// Where commands run, and what they and their output are kept from.
#[derive(Clone, Default)]
pub struct Shell {
    /// The folder in which commands start.
    pub root: PathBuf,
    /// The commands' private temporary folder. It is made when it is first needed.
    pub scratch: PathBuf,
    pub sandbox: Arc<Sandbox>,
    /// The secrets that no output may show.
    pub masks: Masks,
    /// The git directories of the user's other repositories in the workspace.
    pub inner_repositories: Vec<PathBuf>,
    /// The folders that a plan's check must not see, and the empty ones that it finds instead.
    pub substitutes: Vec<Substitute>,
}

/// Why a command did not start. The text is for a model.
#[derive(Debug, thiserror::Error)]
#[error("The command could not be started in {}: {cause}.", root.display())]
pub struct SpawnError {
    root: PathBuf,
    cause: sandbox::SpawnError,
}

/// How a command ended.
#[derive(Clone, Debug)]
pub struct Finished {
    /// The exit code, unless the command was ended for passing a limit or its output was lost.
    pub exit_code: Option<i32>,
    /// What the command printed, masked and with its escapes, and then any note on how it ended.
    pub output: String,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.exit_code == Some(0)
    }
}

impl Shell {
    /// Starts a command that may reach as far as `access` says.
    pub fn spawn(&self, command: &str, access: Access) -> Result<Process, SpawnError> {
        self.spawn_with_worktree(command, access, None)
    }

    /// Starts a command that may also add or remove a worktree in `worktree_folder`.
    pub(crate) fn spawn_with_worktree(
        &self,
        command: &str,
        access: Access,
        worktree_folder: Option<&Path>,
    ) -> Result<Process, SpawnError> {
        let policy = Policy {
            worktree_folder,
            inner_repositories: &self.inner_repositories,
            substitutes: &self.substitutes,
            ..Policy::for_command(access, &self.root, &self.scratch)
        };
        let started = match fs::create_dir_all(&self.scratch) {
            Ok(()) => self
                .sandbox
                .spawn(&shell_argv(command), policy, Stdio::Captured),
            Err(error) => Err(error.into()),
        };
        started.map_err(|cause| SpawnError {
            root: self.root.clone(),
            cause,
        })
    }

    /// Waits for a command to end, and ends it after `seconds`. Meanwhile `tail` gets its last
    /// lines.
    pub async fn finish(
        &self,
        process: Process,
        seconds: u64,
        tail: Option<&watch::Sender<String>>,
    ) -> Finished {
        let seconds = seconds.clamp(1, MAX_COMMAND_SECONDS);
        let mut output = Output::default();
        // Secrets are masked first, since leaving out the middle of the output could cut one in
        // two.
        let mut masking = MaskingStream::new(self.masks.clone());
        let running = process.finish(|bytes| {
            output.push(&masking.push(bytes));
            if let Some(tail) = tail {
                tail.send_replace(output.last_lines());
            }
            output.total() <= MAX_OUTPUT_BYTES
        });
        let ended = timeout(Duration::from_secs(seconds), running).await;
        output.push(&masking.finish());

        let (exit_code, note) = match ended {
            Err(_) => (
                None,
                format!(
                    "[Ended after {seconds} seconds. Raise timeout_seconds, or use background.]"
                ),
            ),
            Ok(_) if output.total() > MAX_OUTPUT_BYTES => {
                (None, "[Ended after 64 MB of output. Filter it.]".to_owned())
            }
            Ok(Err(error)) => (None, format!("[Its output could not be read: {error}.]")),
            Ok(Ok(0)) if output.total() == 0 => (Some(0), "[No output.]".to_owned()),
            Ok(Ok(0)) => (Some(0), String::new()),
            Ok(Ok(code)) => (Some(code), format!("[Exit code {code}.]")),
        };
        let with_note = format!("{}\n{note}", output.raw());
        Finished {
            exit_code,
            output: with_note.trim_matches('\n').to_owned(),
        }
    }
}
