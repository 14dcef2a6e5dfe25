//! `JobOutput`: what a background job has printed since the model last looked.

use std::time::Duration;

use policy::ToolSpec;
use protocol::{Sharing, ToolCallers, ToolEffect, ToolKind, ToolModes};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use workspace::MAX_COMMAND_SECONDS;

use crate::tool::text_argument;
use crate::{Outcome, Tool, ToolContext, ToolError};

pub(super) struct JobOutput;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    /// As Bash reported it.
    job_id: String,
    /// First wait this long for it to end, 600 at most.
    wait_seconds: Option<u64>,
}

impl Tool for JobOutput {
    const SPEC: ToolSpec = ToolSpec {
        name: "JobOutput",
        description: "Read what a background job has printed since you last looked, and whether it \
            still runs.",
        kind: ToolKind::JobOutput,
        effect: ToolEffect::AwaitsJob,
        modes: ToolModes::Working,
        callers: ToolCallers::AnyAgent,
        sharing: Sharing::Redacted,
    };

    type Arguments = Arguments;

    fn subject(arguments: &Value) -> Option<String> {
        text_argument(arguments, "job_id")
    }

    async fn run(context: ToolContext, arguments: Arguments) -> Result<Outcome, ToolError> {
        let seconds = arguments.wait_seconds.unwrap_or(0).min(MAX_COMMAND_SECONDS);
        let output = context
            .jobs
            .read(&arguments.job_id, Duration::from_secs(seconds))
            .await?;
        Ok(Outcome::success(output))
    }
}
