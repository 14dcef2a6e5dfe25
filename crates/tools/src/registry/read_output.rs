//! `ReadOutput`: the rest of a result or a message that was cut to fit the model's window.

use policy::ToolSpec;
use protocol::{Sharing, ToolCallers, ToolEffect, ToolKind, ToolModes};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::{Outcome, Tool, ToolContext, ToolError};

pub(super) struct ReadOutput;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    id: u64,
    offset: Option<usize>,
}

#[derive(Debug, thiserror::Error)]
#[error("Nothing has that id. Take it from the note where the text was cut.")]
struct NoSuchOutput;

impl Tool for ReadOutput {
    const SPEC: ToolSpec = ToolSpec {
        name: "ReadOutput",
        description: "Read on in a result or message that was cut. Its note has the id and the \
            offset.",
        kind: ToolKind::Recall,
        effect: ToolEffect::Nothing,
        modes: ToolModes::Both,
        callers: ToolCallers::AnyAgent,
        sharing: Sharing::Redacted,
    };

    type Arguments = Arguments;

    fn subject(_arguments: &Value) -> Option<String> {
        None
    }

    async fn run(context: ToolContext, arguments: Arguments) -> Result<Outcome, ToolError> {
        let offset = arguments.offset.unwrap_or(0);
        let part = context
            .host
            .read_output(arguments.id, offset)
            .await
            .map_err(ToolError::Failed)?;
        Ok(Outcome::success(part.ok_or(NoSuchOutput)?))
    }
}
