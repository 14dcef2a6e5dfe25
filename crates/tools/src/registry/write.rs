//! `Write`: creates a file, or replaces a whole one that the model has seen.

use policy::ToolSpec;
use protocol::{Sharing, ToolCallers, ToolEffect, ToolKind, ToolModes};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use workspace::Workspace;

use crate::files::{self, BYTE_ORDER_MARK, Extent, LineEnds};
use crate::tool::text_argument;
use crate::{Outcome, Tool, ToolContext, ToolError};

pub(super) struct Write;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    /// Relative to the workspace.
    path: String,
    /// The whole text.
    content: String,
}

impl Tool for Write {
    const SPEC: ToolSpec = ToolSpec {
        name: "Write",
        description: "Create a file and its folders, or replace a whole file. Use Edit to change \
            part of one.",
        kind: ToolKind::Write,
        effect: ToolEffect::SavesFile,
        modes: ToolModes::Working,
        callers: ToolCallers::AnyAgent,
        sharing: Sharing::Redacted,
    };

    type Arguments = Arguments;

    fn subject(arguments: &Value) -> Option<String> {
        text_argument(arguments, "path")
    }

    async fn run(context: ToolContext, arguments: Arguments) -> Result<Outcome, ToolError> {
        let work = move |context: &ToolContext, workspace: &Workspace| {
            files::change(context, workspace, &arguments.path, Extent::Whole, |old| {
                Ok(in_style_of(old.unwrap_or_default(), arguments.content))
            })
        };
        context.in_workspace(work).await
    }
}

/// Gives `content` the line ends and the byte-order mark of the text that it replaces.
fn in_style_of(old: &str, mut content: String) -> String {
    if old.contains('\n') {
        content = LineEnds::of(old).apply_to(&content);
    }
    if old.starts_with(BYTE_ORDER_MARK) && !content.starts_with(BYTE_ORDER_MARK) {
        content.insert(0, BYTE_ORDER_MARK);
    }
    content
}
