//! `Read`: part of a text file, with line numbers.

use std::io::{self, BufRead, BufReader, Read as _};

use policy::ToolSpec;
use protocol::{
    Sharing, Sight, ToolCallers, ToolEffect, ToolKind, ToolModes, estimate_tokens, shorten,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use workspace::{MAX_EDITABLE_BYTES, Workspace};

use crate::files::{PathError, version};
use crate::tool::text_argument;
use crate::{Outcome, Tool, ToolContext, ToolError};

const FILE_BYTES: u64 = 256 << 20;
const OUTPUT_BYTES: usize = 60_000;
const LINES: usize = 2000;
/// Room is left for the note that says where the file goes on.
const NOTE_TOKENS: usize = 20;
const LINE_CHARS: usize = 2000;
/// However long a line is, only this much of it is held in memory. That is enough to hold whole any
/// secret that begins in the part which is shown.
const LINE_BYTES: u64 = 64 << 10;

pub(super) struct Read;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    /// Relative to the workspace.
    path: String,
    /// The first line, from 1.
    offset: Option<usize>,
    /// How many lines.
    limit: Option<usize>,
}

impl Tool for Read {
    const SPEC: ToolSpec = ToolSpec {
        name: "Read",
        description: "Read a text file, with line numbers. Long files come in parts.",
        kind: ToolKind::Read,
        effect: ToolEffect::ReadsFile,
        modes: ToolModes::Both,
        callers: ToolCallers::AnyAgent,
        sharing: Sharing::Redacted,
    };

    type Arguments = Arguments;

    fn subject(arguments: &Value) -> Option<String> {
        text_argument(arguments, "path")
    }

    async fn run(context: ToolContext, arguments: Arguments) -> Result<Outcome, ToolError> {
        let work = move |context: &ToolContext, workspace: &Workspace| {
            read_file(context, workspace, &arguments)
                .map_err(|cause| PathError::new(&arguments.path, cause).into())
        };
        context.in_workspace(work).await
    }
}

/// The lines that were read.
struct Part {
    text: String,
    /// Which lines the model is shown whole. Its path and version are not filled in yet.
    sight: Sight,
}

fn read_file(
    context: &ToolContext,
    workspace: &Workspace,
    arguments: &Arguments,
) -> io::Result<Outcome> {
    let resolved = workspace.resolve(workspace.relative(&arguments.path))?;
    let file = workspace.open_resolved(&resolved)?;
    let size = file.metadata()?.len();
    if size > FILE_BYTES {
        return Err(io::Error::other(
            "it is over 256 MB; use Grep to find the part that you need",
        ));
    }
    if size > MAX_EDITABLE_BYTES as u64 {
        let part = numbered_lines(BufReader::new(file), arguments, context)?;
        return Ok(Outcome::success(part.text));
    }

    // A file that could be written is read in one go, so that its version is that of the lines
    // which are shown.
    let mut bytes = Vec::new();
    file.take(FILE_BYTES).read_to_end(&mut bytes)?;
    let part = numbered_lines(BufReader::new(bytes.as_slice()), arguments, context)?;
    let mut outcome = Outcome::success(part.text);
    outcome.summary.sight = Some(Sight {
        path: resolved.to_string_lossy().into_owned(),
        version: version(&bytes),
        ..part.sight
    });
    Ok(outcome)
}

fn numbered_lines(
    mut reader: impl BufRead,
    arguments: &Arguments,
    context: &ToolContext,
) -> io::Result<Part> {
    if reader.fill_buf()?.contains(&0) {
        return Err(io::Error::other("it is binary, or text that is not UTF-8"));
    }
    let first = arguments.offset.unwrap_or(1).max(1);
    for skipped in 0..first - 1 {
        if reader.skip_until(b'\n')? == 0 {
            return Err(io::Error::other(format!("it has only {skipped} lines")));
        }
    }

    let end = first + arguments.limit.unwrap_or(LINES).clamp(1, LINES);
    let mut text = String::new();
    let mut number = first;
    let mut sight = Sight {
        start: first as u32 - 1,
        end: first as u32 - 1,
        ..Sight::default()
    };
    // What is returned counts as seen, so it must reach the model whole.
    let room = context.result_tokens.saturating_sub(NOTE_TOKENS);
    let mut tokens = 0;
    // From the first line that is cut on, the model has not seen the file whole.
    let mut is_uncut = true;
    while !reader.fill_buf()?.is_empty() {
        let line = context.shell.masks.apply(&next_line(&mut reader)?);
        let shown = shorten(&line, LINE_CHARS);
        let numbered = format!("{number}\t{shown}\n");
        tokens += estimate_tokens(&numbered);

        let is_full = number == end || text.len() > OUTPUT_BYTES || tokens > room;
        if is_full && number > first {
            text += &format!("[The file goes on. Read it with offset {number}.]");
            return Ok(Part { text, sight });
        }
        is_uncut &= shown == line && tokens <= room;
        if is_uncut {
            sight.end += 1;
        }
        text += &numbered;
        number += 1;
    }

    sight.is_to_the_end = is_uncut;
    if text.is_empty() {
        text += "[There is no text here.]";
    }
    Ok(Part { text, sight })
}

fn next_line(reader: &mut impl BufRead) -> io::Result<String> {
    let mut line = Vec::new();
    reader
        .by_ref()
        .take(LINE_BYTES)
        .read_until(b'\n', &mut line)?;
    if !line.ends_with(b"\n") {
        reader.skip_until(b'\n')?;
    }
    let line = String::from_utf8_lossy(&line);
    Ok(line
        .trim_start_matches('\u{feff}')
        .trim_end_matches(['\r', '\n'])
        .to_owned())
}
