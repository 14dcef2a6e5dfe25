//! Each tool as the model sees it.

use protocol::{Call, Sharing, ToolDefinition, ToolKind, shorten};
use serde_json::{Value, json};

/// Of what a tool's row shows.
pub const SUBJECT_CHARS: usize = 2000;

struct Tool {
    name: &'static str,
    kind: ToolKind,
    description: &'static str,
    /// Name, JSON type and description. The first is what the tool's row shows.
    required: &'static [[&'static str; 3]],
    optional: &'static [[&'static str; 3]],
}

const PATH: [&str; 3] = ["path", "string", "Relative to the workspace."];
const FOLDER: [&str; 3] = [
    "path",
    "string",
    "Where to look. The whole workspace if absent.",
];
const JOB: [&str; 3] = ["job_id", "string", "As Bash reported it."];

const TOOLS: [Tool; 9] = [
    Tool {
        name: "Read",
        kind: ToolKind::Read,
        description: "Read a text file, with line numbers. Long files come in parts.",
        required: &[PATH],
        optional: &[
            ["offset", "integer", "The first line, from 1."],
            ["limit", "integer", "How many lines."],
        ],
    },
    Tool {
        name: "Glob",
        kind: ToolKind::Search,
        description: "List files by name. Skips what .gitignore ignores.",
        required: &[[
            "pattern",
            "string",
            "Such as src/**/*.rs. With no slash, it matches names at any depth.",
        ]],
        optional: &[FOLDER],
    },
    Tool {
        name: "Grep",
        kind: ToolKind::Search,
        description: "Search the text of files. Skips binary files and what .gitignore ignores.",
        required: &[[
            "pattern",
            "string",
            "A regular expression. Start it with (?i) to ignore case.",
        ]],
        optional: &[
            FOLDER,
            [
                "glob",
                "string",
                "Only files that match this, such as *.rs.",
            ],
        ],
    },
    Tool {
        name: "Write",
        kind: ToolKind::Write,
        description: "Create a file and its folders, or replace a whole file. Use Edit to change part of one.",
        required: &[PATH, ["content", "string", "The whole text."]],
        optional: &[],
    },
    Tool {
        name: "Edit",
        kind: ToolKind::Edit,
        description: "Replace exact text in a file. Read the file first.",
        required: &[
            PATH,
            [
                "old_string",
                "string",
                "Must occur exactly once. Leave out Read's line numbers.",
            ],
            ["new_string", "string", "What takes its place."],
        ],
        optional: &[["replace_all", "boolean", "Replace every occurrence."]],
    },
    Tool {
        name: "Bash",
        kind: ToolKind::Shell,
        description: "Run a command in a fresh shell in the workspace, with no input. Whatever it leaves running ends \
            with it, so start servers and slow builds with `background`.",
        required: &[["command", "string", "The command line."]],
        optional: &[
            ["timeout_seconds", "integer", "120 if absent, 600 at most."],
            [
                "background",
                "boolean",
                "Return a job id at once. You are told when the job ends.",
            ],
            [
                "access",
                "string",
                "Leave it out, unless the sandbox is in the way: \"network\", or \"full\" for no sandbox.",
            ],
            [
                "reason",
                "string",
                "With `access`: one sentence that tells the user why.",
            ],
        ],
    },
    Tool {
        name: "JobOutput",
        kind: ToolKind::JobOutput,
        description: "Read what a background job has printed since you last looked, and whether it still runs.",
        required: &[JOB],
        optional: &[[
            "wait_seconds",
            "integer",
            "First wait this long for it to end, 600 at most.",
        ]],
    },
    Tool {
        name: "JobEnd",
        kind: ToolKind::JobEnd,
        description: "End a background job.",
        required: &[JOB],
        optional: &[],
    },
    Tool {
        name: "WebFetch",
        kind: ToolKind::Fetch,
        description: "Read a web page as Markdown. The user is asked about each new domain. Long pages come in parts.",
        required: &[["url", "string", "Starts with https:// or http://."]],
        optional: &[["offset", "integer", "The first character, from 0."]],
    },
];

pub fn definitions() -> Vec<ToolDefinition> {
    let define = |tool: &Tool| {
        let property = |[name, kind, description]: &[&str; 3]| {
            (
                name.to_string(),
                json!({"type": kind, "description": description}),
            )
        };
        let properties: serde_json::Map<String, Value> = tool
            .required
            .iter()
            .chain(tool.optional)
            .map(property)
            .collect();
        let required: Vec<&str> = tool.required.iter().map(|[name, ..]| *name).collect();
        ToolDefinition {
            name: tool.name.to_owned(),
            kind: tool.kind.into(),
            description: tool.description.to_owned(),
            schema: json!({"type": "object", "properties": properties, "required": required})
                .to_string(),
            // They hold the workspace's paths, contents and output.
            sharing: Sharing::Redacted.into(),
        }
    };
    TOOLS.iter().map(define).collect()
}

/// The path, pattern or command that a call is about.
pub fn subject(call: &Call) -> Option<String> {
    let [argument, ..] = TOOLS
        .iter()
        .find(|tool| tool.name == call.name)?
        .required
        .first()?;
    let arguments: Value = serde_json::from_str(&call.arguments).ok()?;
    Some(shorten(arguments.get(argument)?.as_str()?, SUBJECT_CHARS))
}
