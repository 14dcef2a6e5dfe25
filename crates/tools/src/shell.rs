//! `Bash`: a command with bounded time and output, or the start of a job.

use std::path::Path;
use std::time::Duration;

use protocol::{Access, ToolOutcome};
use sandbox::{Launch, Process};
use serde::Deserialize;
use tokio::sync::watch;

use crate::Outcome;
use crate::output::Output;
use crate::toolbox::{Permit, Toolbox};

const DEFAULT_SECONDS: u64 = 120;
pub(crate) const MAX_SECONDS: u64 = 600;
const OUTPUT_BYTES: usize = 64 << 20;

#[derive(Deserialize)]
pub(crate) struct Arguments {
    command: String,
    timeout_seconds: Option<u64>,
    #[serde(alias = "run_in_background")]
    background: Option<bool>,
}

pub(crate) async fn bash(
    toolbox: &Toolbox,
    key: &str,
    arguments: Arguments,
    Permit { access, tail, .. }: &Permit,
) -> Result<Outcome, String> {
    let access = *access;
    let start = || spawn(toolbox, &arguments.command, access, None);
    if arguments.background == Some(true) {
        return toolbox.jobs.start(key, start);
    }
    let mut outcome = finish(start()?, arguments.timeout_seconds.unwrap_or(DEFAULT_SECONDS), tail.as_ref()).await;
    if outcome.summary.exit_code.is_some_and(|code| code != 0) {
        outcome.detail.output.push_str(confinement(access));
    }
    Ok(outcome)
}

pub(crate) fn spawn(
    toolbox: &Toolbox,
    command: &str,
    access: Access,
    worktree_folder: Option<&Path>,
) -> Result<Process, String> {
    let Toolbox { root: workspace, scratch, sandbox, .. } = toolbox;
    std::fs::create_dir_all(scratch)
        .and_then(|()| sandbox.spawn(Launch { command, access, workspace, scratch, worktree_folder }))
        .map_err(|error| format!("The command could not be started in {}: {error}.", workspace.display()))
}

pub(crate) async fn finish(process: Process, seconds: u64, tail: Option<&watch::Sender<String>>) -> Outcome {
    let (seconds, mut output) = (seconds.clamp(1, MAX_SECONDS), Output::default());
    let running = process.finish(|bytes| {
        output.push(bytes);
        tail.iter().for_each(|tail| drop(tail.send_replace(output.last_lines())));
        output.total() <= OUTPUT_BYTES
    });
    let (exit_code, ending) = match tokio::time::timeout(Duration::from_secs(seconds), running).await {
        Err(_) => (None, format!("[Ended after {seconds} seconds. Raise timeout_seconds, or use background.]")),
        Ok(_) if output.total() > OUTPUT_BYTES => (None, "[Ended after 64 MB of output. Filter it.]".to_owned()),
        Ok(Err(error)) => (None, format!("[Its output could not be read: {error}.]")),
        Ok(Ok(0)) if output.total() == 0 => (Some(0), "[No output.]".to_owned()),
        Ok(Ok(0)) => (Some(0), String::new()),
        Ok(Ok(code)) => (Some(code), format!("[Exit code {code}.]")),
    };
    let result = if exit_code == Some(0) { ToolOutcome::Succeeded } else { ToolOutcome::Failed };
    let whole = format!("{}\n{ending}", output.raw()).trim_matches('\n').to_owned();
    let mut outcome = Outcome::printed(result, whole);
    outcome.summary.exit_code = exit_code;
    outcome
}

/// The kernel's refusals look like any other error, so a failure says what the sandbox may have had to do with it.
fn confinement(access: Access) -> &'static str {
    match access {
        Access::Unconfined => "",
        Access::Workspace => {
            "\n[It ran in the sandbox: no network, and no writing outside the workspace or to git's hooks and config. \
             If that was the cause, ask for more with `access` and a `reason`.]"
        }
        Access::Network => {
            "\n[It ran in the sandbox, with the network: no writing outside the workspace and package caches, or to \
             git's hooks and config. If that was the cause, ask for `access` \"full\" with a `reason`.]"
        }
        _ => {
            "\n[Plan mode is on, so it ran with no network and could write only to $TMPDIR. If that was the cause, put \
             this action in the plan.]"
        }
    }
}
