//! `JobEnd`: ends a background job.

use std::time::Duration;

use policy::ToolSpec;
use protocol::{Sharing, ToolCallers, ToolEffect, ToolKind, ToolModes};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use workspace::MAX_COMMAND_SECONDS;

use crate::tool::text_argument;
use crate::{Outcome, Tool, ToolContext, ToolError};

pub(super) struct JobEnd;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    /// As Bash reported it.
    job_id: String,
}

impl Tool for JobEnd {
    const SPEC: ToolSpec = ToolSpec {
        name: "JobEnd",
        description: "End a background job.",
        kind: ToolKind::JobEnd,
        effect: ToolEffect::Nothing,
        modes: ToolModes::Working,
        callers: ToolCallers::AnyAgent,
        sharing: Sharing::Redacted,
    };

    type Arguments = Arguments;

    fn subject(arguments: &Value) -> Option<String> {
        text_argument(arguments, "job_id")
    }

    async fn run(context: ToolContext, arguments: Arguments) -> Result<Outcome, ToolError> {
        context.jobs.end_all_but(|id| id != arguments.job_id);
        let wait = Duration::from_secs(MAX_COMMAND_SECONDS);
        let output = context.jobs.read(&arguments.job_id, wait).await?;
        Ok(Outcome::success(output))
    }
}
