//! Runs the user's set-up command in a session's worktree.

use std::io;
use std::sync::Arc;

use masks::Masks;
use protocol::{Access, SET_UP_KEY, SandboxKind, SetUp, SetUpOutcome, Uses};
use session::end_of_output;
use tokio::sync::watch;
use workspace::{Finished, MAX_COMMAND_SECONDS, Shell, styled};

use super::network::fixed_network;
use crate::agents::driver::{Reporter, command_output};
use crate::services::Services;
use crate::services::checkpoints::WorkspaceCheckpoints;

/// The place where a set-up command runs.
pub(super) struct SetUpSite {
    pub services: Arc<Services>,
    pub checkpoints: Arc<WorkspaceCheckpoints>,
    /// A shell in the worktree, in the session's space for work.
    pub shell: Shell,
    /// The workspace that the worktree was made from.
    pub home: String,
}

impl SetUpSite {
    /// Runs the command, and shows its last lines meanwhile. Returns how it ended.
    pub async fn run(mut self, mut set_up: SetUp, reporter: Reporter) -> SetUp {
        let (tail, tail_changes) = watch::channel(String::new());
        let show_output = reporter.show_output(tail_changes, |last_lines| {
            command_output(SET_UP_KEY, last_lines)
        });
        let ended = tokio::select! {
            ended = self.run_command(&set_up, &tail) => ended,
            never = show_output => match never {},
        };
        let finished = ended.unwrap_or_else(|error| Finished {
            exit_code: None,
            output: error.to_string(),
            ran_out_of_time: false,
        });

        // The masks are read again, since the command may have written a `.env` file.
        let output = self.masks().await.apply(&styled(&finished.output).text);
        set_up.output = end_of_output(&output);
        if finished.succeeded() {
            set_up.set_outcome(SetUpOutcome::Succeeded);
        } else {
            set_up.set_outcome(SetUpOutcome::Failed);
            let network = self.shell.network_status().borrow().clone();
            set_up.output.extend(network.refusal_notes());
            set_up.refused_domains = network.unlisted_domains();
        }
        set_up
    }

    /// The command is confined whatever the session's permissions are, if the machine can do that.
    async fn run_command(
        &mut self,
        set_up: &SetUp,
        tail: &watch::Sender<String>,
    ) -> io::Result<Finished> {
        self.shell.masks = self.masks().await;
        let mut access = Access::Unconfined;
        if self.shell.sandbox.kind() != SandboxKind::None {
            let uses = Uses {
                domains: set_up.domains.clone(),
                ..Uses::default()
            };
            let network = fixed_network(&self.services, &self.shell, &self.home, &uses).await?;
            self.shell.network = Some(Arc::new(network));
            access = Access::Workspace;
        }

        let shell = &self.shell;
        let process = shell
            .spawn(&set_up.command, access)
            .map_err(io::Error::other)?;
        Ok(shell.finish(process, MAX_COMMAND_SECONDS, Some(tail)).await)
    }

    async fn masks(&self) -> Masks {
        let host_secrets = self.services.secrets.to_mask().await;
        let root = self.shell.root.clone();
        self.checkpoints.masks(host_secrets, root, Vec::new()).await
    }
}
