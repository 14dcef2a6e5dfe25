//! `Bash`: a command with bounded time and output, or the start of a job.

use std::path::Path;
use std::time::Duration;

use masks::{MaskingStream, Masks};
use protocol::{Access, ToolOutcome};
use sandbox::{Launch, Process};
use serde::Deserialize;
use tokio::sync::watch;

use crate::output::Output;
use crate::toolbox::{Permit, Toolbox};
use crate::{Outcome, refuse_masks};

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
    refuse_masks(&arguments.command)?;
    let start = || spawn(toolbox, &arguments.command, *access, None);
    if arguments.background == Some(true) {
        return toolbox.jobs.start(key, &toolbox.masks, start);
    }
    let mut process = start()?;
    let confinement = process.take_confinement();
    let seconds = arguments.timeout_seconds.unwrap_or(DEFAULT_SECONDS);
    let mut outcome = finish(process, seconds, &toolbox.masks, tail.as_ref()).await;
    if let Some(confinement) = confinement {
        let output = &mut outcome.detail.output;
        *output += &match outcome.summary.exit_code {
            // In a pipeline or a list, a part that missed something does not decide the exit code.
            Some(0) | None => confinement.explain_missing(&arguments.command, output),
            Some(_) => confinement.explain(&arguments.command, output),
        };
    }
    Ok(outcome)
}

pub(crate) fn spawn(
    toolbox: &Toolbox,
    command: &str,
    access: Access,
    worktree_folder: Option<&Path>,
) -> Result<Process, String> {
    let Toolbox {
        root: workspace,
        scratch,
        sandbox,
        inner_repositories,
        substitutes,
        ..
    } = toolbox;
    std::fs::create_dir_all(scratch)
        .and_then(|()| {
            sandbox.spawn(Launch {
                command,
                access,
                workspace,
                scratch,
                worktree_folder,
                inner_repositories,
                substitutes,
            })
        })
        .map_err(|error| {
            format!(
                "The command could not be started in {}: {error}.",
                workspace.display()
            )
        })
}

pub(crate) async fn finish(
    process: Process,
    seconds: u64,
    masks: &Masks,
    tail: Option<&watch::Sender<String>>,
) -> Outcome {
    let (seconds, mut output) = (seconds.clamp(1, MAX_SECONDS), Output::default());
    // Secrets are masked before the middle of a long output is left out, which could cut one in two.
    let mut masking = MaskingStream::new(masks.clone());
    let running = process.finish(|bytes| {
        output.push(&masking.push(bytes));
        tail.iter()
            .for_each(|tail| drop(tail.send_replace(output.last_lines())));
        output.total() <= OUTPUT_BYTES
    });
    let ended = tokio::time::timeout(Duration::from_secs(seconds), running).await;
    output.push(&masking.finish());
    let (exit_code, ending) = match ended {
        Err(_) => (
            None,
            format!("[Ended after {seconds} seconds. Raise timeout_seconds, or use background.]"),
        ),
        Ok(_) if output.total() > OUTPUT_BYTES => {
            (None, "[Ended after 64 MB of output. Filter it.]".to_owned())
        }
        Ok(Err(error)) => (None, format!("[Its output could not be read: {error}.]")),
        Ok(Ok(0)) if output.total() == 0 => (Some(0), "[No output.]".to_owned()),
        Ok(Ok(0)) => (Some(0), String::new()),
        Ok(Ok(code)) => (Some(code), format!("[Exit code {code}.]")),
    };
    let result = if exit_code == Some(0) {
        ToolOutcome::Succeeded
    } else {
        ToolOutcome::Failed
    };
    let whole = format!("{}\n{ending}", output.raw())
        .trim_matches('\n')
        .to_owned();
    let mut outcome = Outcome::printed(result, whole);
    outcome.summary.exit_code = exit_code;
    outcome
}
