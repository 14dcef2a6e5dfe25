//! `Bash`: a command with bounded time and output, or the start of a background job.

use policy::{ShellArguments, ToolSpec};
use protocol::{Sharing, ToolCallers, ToolEffect, ToolKind, ToolModes, ToolOutcome};
use serde_json::Value;

use crate::outcome::refuse_masks;
use crate::tool::text_argument;
use crate::{Outcome, Tool, ToolContext, ToolError};

const DEFAULT_SECONDS: u64 = 120;

pub(super) struct Bash;

impl Tool for Bash {
    const SPEC: ToolSpec = ToolSpec {
        name: "Bash",
        description: "Run a command in a fresh shell in the workspace, with no input. Whatever it \
            leaves running ends with it.",
        kind: ToolKind::Shell,
        effect: ToolEffect::RunsCommand,
        modes: ToolModes::Both,
        callers: ToolCallers::AnyAgent,
        sharing: Sharing::Redacted,
    };

    type Arguments = ShellArguments;

    fn subject(arguments: &Value) -> Option<String> {
        text_argument(arguments, "command")
    }

    /// The command gets the access that the policy has given the call, whatever it asked for.
    async fn run(context: ToolContext, arguments: ShellArguments) -> Result<Outcome, ToolError> {
        let shell = &context.shell;
        let command = &arguments.command;
        let access = context.policy.access;
        refuse_masks(command)?;

        if arguments.is_background() {
            context.jobs.start(&context.key, shell, command, access)?;
            let output = format!("Started job {}. Use JobOutput to read it.", context.key);
            return Ok(Outcome::new(ToolOutcome::Backgrounded, output));
        }

        let mut process = shell.spawn(command, access)?;
        let advice = process.take_advice();
        let seconds = arguments.timeout_seconds.unwrap_or(DEFAULT_SECONDS);
        let finished = shell.finish(process, seconds, context.tail.as_ref()).await;

        let result = if finished.succeeded() {
            ToolOutcome::Succeeded
        } else {
            ToolOutcome::Failed
        };
        let mut outcome = Outcome::printed(result, finished.output);
        outcome.summary.exit_code = finished.exit_code;
        let output = &mut outcome.detail.output;
        if finished.ran_out_of_time {
            output.push_str("\n[Raise timeout_seconds, or use background.]");
        }
        if let Some(advice) = advice {
            let explanation = advice.explain(command, output, finished.exit_code);
            output.push_str(&explanation);
        }
        let network = shell.network_status().borrow().clone();
        output.extend(network.refusal_notes());
        output.push_str(&network.undecided_note());
        Ok(outcome)
    }
}
