//! `Grep`: the lines that match a regular expression.

use grep_regex::RegexMatcher;
use grep_searcher::sinks::Lossy;
use grep_searcher::{BinaryDetection, SearcherBuilder};
use policy::ToolSpec;
use protocol::{Sharing, ToolCallers, ToolEffect, ToolKind, ToolModes, shorten};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use workspace::Workspace;

use crate::search::{Search, compile_glob};
use crate::tool::text_argument;
use crate::{Outcome, Tool, ToolContext, ToolError};

const MATCHES: usize = 200;
const MATCH_CHARS: usize = 300;
const LINE_BYTES: usize = 16 << 20;

pub(super) struct Grep;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    /// A regular expression. Start it with (?i) to ignore case.
    pattern: String,
    /// Where to look. The whole workspace if absent.
    path: Option<String>,
    /// Only files that match this, such as *.rs.
    glob: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("The pattern is not a valid regular expression: {0}")]
struct BadPattern(grep_regex::Error);

impl Tool for Grep {
    const SPEC: ToolSpec = ToolSpec {
        name: "Grep",
        description: "Search the text of files. Skips binary files and what .gitignore ignores.",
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
            .in_workspace(move |context, workspace| find_lines(context, workspace, &arguments))
            .await
    }
}

fn find_lines(
    context: &ToolContext,
    workspace: &Workspace,
    arguments: &Arguments,
) -> Result<Outcome, ToolError> {
    let regex = RegexMatcher::new_line_matcher(&arguments.pattern).map_err(BadPattern)?;
    let mut search = Search {
        folder: arguments.path.as_deref(),
        files: None,
        limit: MATCHES,
    };
    if let Some(glob) = &arguments.glob {
        search.files = Some(compile_glob(workspace, glob)?);
    }
    let mut searcher = SearcherBuilder::new()
        .binary_detection(BinaryDetection::quit(0))
        .heap_limit(Some(LINE_BYTES))
        .build();

    search.run(workspace, |path, found| {
        let sink = Lossy(|number, line| {
            let shown = shorten(&context.shell.masks.apply(line.trim_end()), MATCH_CHARS);
            found.push(format!("{}:{number}:{shown}", path.display()));
            Ok(found.len() <= MATCHES)
        });
        // A file that cannot be read has no matches to show.
        if let Ok(file) = workspace.open_resolved(path) {
            let _ = searcher.search_reader(&regex, file, sink);
        }
    })
}
