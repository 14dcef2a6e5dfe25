//! `Glob`: the files whose names match a pattern.

use policy::ToolSpec;
use protocol::{Sharing, ToolCallers, ToolEffect, ToolKind, ToolModes};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use workspace::Workspace;

use crate::search::{Search, compile_glob};
use crate::tool::text_argument;
use crate::{Outcome, Tool, ToolContext, ToolError};

const FILES: usize = 500;

pub(super) struct Glob;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    /// Such as src/**/*.rs. With no slash, it matches names at any depth.
    pattern: String,
    /// Where to look. The whole workspace if absent.
    path: Option<String>,
}

impl Tool for Glob {
    const SPEC: ToolSpec = ToolSpec {
        name: "Glob",
        description: "List files by name. Skips what .gitignore ignores.",
        kind: ToolKind::Search,
        effect: ToolEffect::Nothing,
        modes: ToolModes::Both,
        callers: ToolCallers::AnyAgent,
        sharing: Sharing::Redacted,
    };

    type Arguments = Arguments;

    fn subject(arguments: &Value) -> Option<String> {
        text_argument(arguments, "pattern")
    }

    async fn run(context: ToolContext, arguments: Arguments) -> Result<Outcome, ToolError> {
        context
            .in_workspace(move |_, workspace| list_files(workspace, &arguments))
            .await
    }
}

fn list_files(workspace: &Workspace, arguments: &Arguments) -> Result<Outcome, ToolError> {
    let search = Search {
        folder: arguments.path.as_deref(),
        files: Some(compile_glob(workspace, &arguments.pattern)?),
        limit: FILES,
    };
    search.run(workspace, |path, found| {
        found.push(path.display().to_string())
    })
}
