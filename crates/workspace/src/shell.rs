//! Runs a shell command in a workspace, with limits on its time and its output.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use masks::{MaskingStream, Masks};
use protocol::Access;
use sandbox::{
    Pauser, Policy, Process, Sandbox, Space, Stdio, Substitute, ThrowawayCopy, shell_argv,
};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use crate::network::{CommandNetwork, NetworkStatus};
use crate::output::Output;

/// The longest time for which [`Shell::finish`] waits for a command.
pub const MAX_COMMAND_SECONDS: u64 = 600;

/// A command that prints more than this is ended.
const MAX_OUTPUT_BYTES: usize = 64 << 20;

/// Where commands run, and what they and their output are kept from.
#[derive(Clone)]
pub struct Shell {
    /// The folder in which commands start.
    pub root: PathBuf,
    /// The loopback and the private folders that these commands share.
    pub space: Arc<Space>,
    /// The writable copy of `root` that a command which may change nothing finds in its place.
    pub copy: Option<Arc<ThrowawayCopy>>,
    /// The way out for a confined command. With `None`, it has none.
    pub network: Option<Arc<CommandNetwork>>,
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
    pub ran_out_of_time: bool,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.exit_code == Some(0)
    }
}

impl Shell {
    /// Makes a shell whose confined commands have no network.
    pub fn new(root: PathBuf, sandbox: Arc<Sandbox>, space: Arc<Space>) -> Self {
        Self {
            root,
            space,
            copy: None,
            network: None,
            sandbox,
            masks: Masks::default(),
            inner_repositories: Vec::new(),
            substitutes: Vec::new(),
        }
    }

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
        let mut policy = Policy {
            worktree_folder,
            copy: self.copy.as_deref(),
            inner_repositories: &self.inner_repositories,
            substitutes: &self.substitutes,
            ..Policy::for_command(access, &self.root, &self.space)
        };
        if let Some(network) = &self.network {
            policy.proxy_url = network.proxy_url.as_deref();
            policy.host_ports = &network.host_ports;
        }
        let started = self
            .sandbox
            .spawn(&shell_argv(command), policy, Stdio::Captured);
        started.map_err(|cause| SpawnError {
            root: self.root.clone(),
            cause,
        })
    }

    /// Returns how the command's connections stand, and follows that.
    pub fn network_status(&self) -> watch::Receiver<NetworkStatus> {
        match &self.network {
            Some(network) => network.status.clone(),
            None => watch::Sender::default().subscribe(),
        }
    }

    /// Stops a command for as long as it would otherwise use up its retries while a connection
    /// waits for the user. It never returns.
    pub async fn pause_while_retrying(&self, pauser: Pauser) -> Infallible {
        let mut network = self.network_status();
        while network
            .wait_for(NetworkStatus::is_retrying_in_vain)
            .await
            .is_ok()
        {
            pauser.pause();
            let _ = network
                .wait_for(|status| !status.is_retrying_in_vain())
                .await;
            pauser.resume();
        }
        std::future::pending().await
    }

    /// Waits for a command to end, and ends it after `seconds`, not counting the time in which it
    /// waits for the user. Meanwhile `tail` gets its last lines.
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
        let time_limit = use_up(Duration::from_secs(seconds), self.network_status());
        let pausing = self.pause_while_retrying(process.pauser());
        let running = process.finish(|bytes| {
            output.push(&masking.push(bytes));
            if let Some(tail) = tail {
                tail.send_replace(output.last_lines());
            }
            output.total() <= MAX_OUTPUT_BYTES
        });
        let ended = tokio::select! {
            ended = running => Some(ended),
            () = time_limit => None,
            never = pausing => match never {},
        };
        output.push(&masking.finish());

        let ran_out_of_time = ended.is_none();
        let (exit_code, note) = match ended {
            None => (None, format!("[Ended after {seconds} seconds.]")),
            Some(_) if output.total() > MAX_OUTPUT_BYTES => {
                (None, "[Ended after 64 MB of output. Filter it.]".to_owned())
            }
            Some(Err(error)) => (None, format!("[Its output could not be read: {error}.]")),
            Some(Ok(0)) if output.total() == 0 => (Some(0), "[No output.]".to_owned()),
            Some(Ok(0)) => (Some(0), String::new()),
            Some(Ok(code)) => (Some(code), format!("[Exit code {code}.]")),
        };
        let with_note = format!("{}\n{note}", output.raw());
        Finished {
            exit_code,
            output: with_note.trim_matches('\n').to_owned(),
            ran_out_of_time,
        }
    }
}

/// Returns when a command's time is up. The clock stands still while a connection waits for the
/// user.
async fn use_up(mut time_left: Duration, mut network: watch::Receiver<NetworkStatus>) {
    loop {
        let is_clock_running = !network.borrow_and_update().waits_for_user();
        let start = Instant::now();
        tokio::select! {
            () = sleep(time_left), if is_clock_running => return,
            Ok(()) = network.changed() => {}
            // The proxy has gone, so nothing can end the wait.
            else => return,
        }
        if is_clock_running {
            time_left = time_left.saturating_sub(start.elapsed());
        }
    }
}
