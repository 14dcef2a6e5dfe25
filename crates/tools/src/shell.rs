//! `Bash`: a command with bounded time and output, or the start of a job.

use std::time::Duration;

use protocol::ToolOutcome;
use serde::Deserialize;

use crate::Outcome;
use crate::catalog::Toolbox;
use crate::output::Output;
use crate::process::Process;

const DEFAULT_SECONDS: u64 = 120;
pub(crate) const MAX_SECONDS: u64 = 600;
const OUTPUT_BYTES: usize = 64 << 20;

#[derive(Deserialize)]
pub(crate) struct Arguments {
    command: String,
    timeout_seconds: Option<u64>,
    #[serde(default, alias = "run_in_background")]
    background: bool,
}

pub(crate) async fn bash(toolbox: &Toolbox, key: &str, arguments: Arguments) -> Result<Outcome, String> {
    let spawn = || {
        Process::spawn(toolbox, &arguments.command)
            .map_err(|error| format!("The command could not be started in {}: {error}.", toolbox.root.display()))
    };
    if arguments.background {
        return toolbox.jobs.start(key, spawn);
    }
    let seconds = arguments.timeout_seconds.unwrap_or(DEFAULT_SECONDS).clamp(1, MAX_SECONDS);
    let mut output = Output::default();
    let running = spawn()?.finish(|bytes| {
        output.push(bytes);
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
    let mut outcome = Outcome::new(result, format!("{}\n{ending}", output.text()).trim_matches('\n').to_owned());
    outcome.summary.exit_code = exit_code;
    Ok(outcome)
}
