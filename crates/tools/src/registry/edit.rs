//! `Edit`: replaces text that the model quotes.

use std::io;
use std::ops::Range;

use policy::ToolSpec;
use protocol::{Sharing, ToolCallers, ToolEffect, ToolKind, ToolModes};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use workspace::{MAX_EDITABLE_BYTES, Workspace};

use crate::files::{self, BYTE_ORDER_MARK, Extent, LineEnds, PathError};
use crate::tool::text_argument;
use crate::{Outcome, Tool, ToolContext, ToolError};

pub(super) struct Edit;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    /// Relative to the workspace.
    path: String,
    /// Must occur exactly once. Leave out Read's line numbers.
    old_string: String,
    /// What takes its place.
    new_string: String,
    /// Replace every occurrence.
    #[serde(default)]
    replace_all: bool,
}

#[derive(Debug, thiserror::Error)]
enum EditError {
    #[error("old_string is empty. Use Write to create a file.")]
    Empty,
    #[error("old_string is not in {0}. Read the file and copy the text exactly.")]
    NotFound(String),
    #[error("old_string occurs more than once in {0}. Include more lines, or set replace_all.")]
    Ambiguous(String),
    #[error("{0} would be over 10 MB.")]
    TooLarge(String),
}

impl Tool for Edit {
    const SPEC: ToolSpec = ToolSpec {
        name: "Edit",
        description: "Replace exact text in a file. Read the file first.",
        kind: ToolKind::Edit,
        effect: ToolEffect::SavesFile,
        modes: ToolModes::Working,
        callers: ToolCallers::AnyAgent,
        sharing: Sharing::Redacted,
    };

    type Arguments = Arguments;

    fn subject(arguments: &Value) -> Option<String> {
        text_argument(arguments, "path")
    }

    async fn run(context: ToolContext, mut arguments: Arguments) -> Result<Outcome, ToolError> {
        // The user may have told the model a secret that the file has, and the file is masked.
        arguments.old_string = context.shell.masks.apply(&arguments.old_string);

        let work = move |context: &ToolContext, workspace: &Workspace| {
            files::change(
                context,
                workspace,
                &arguments.path,
                Extent::Quoted,
                |old| match old {
                    Some(old) => Ok(replace(old, &arguments)?),
                    None => {
                        Err(PathError::new(&arguments.path, io::ErrorKind::NotFound.into()).into())
                    }
                },
            )
        };
        context.in_workspace(work).await
    }
}

/// Matches whatever the line ends are, and leaves every byte outside the match as it was.
fn replace(text: &str, arguments: &Arguments) -> Result<String, EditError> {
    let plain = LineEnds::Lf.apply_to(text);
    let needle = LineEnds::Lf.apply_to(arguments.old_string.trim_start_matches(BYTE_ORDER_MARK));
    let replacement =
        LineEnds::of(text).apply_to(arguments.new_string.trim_start_matches(BYTE_ORDER_MARK));
    let starts = find_matches(&plain, &needle, arguments)?;

    let kept_bytes = text.len().saturating_sub(starts.len() * needle.len());
    if kept_bytes + starts.len() * replacement.len() > MAX_EDITABLE_BYTES {
        return Err(EditError::TooLarge(arguments.path.clone()));
    }

    // The matches are offsets in `plain`, which lacks the carriage returns at these offsets.
    let dropped: Vec<usize> = text
        .match_indices("\r\n")
        .enumerate()
        .map(|(earlier, (offset, _))| offset - earlier)
        .collect();
    let in_text = |offset: usize| offset + dropped.partition_point(|dropped| *dropped < offset);

    let mut result = String::new();
    let mut copied = 0;
    for start in starts {
        result += &text[copied..in_text(start)];
        result += &replacement;
        copied = in_text(start + needle.len());
    }
    Ok(result + &text[copied..])
}

/// Returns where `needle` starts in `text`: at one place, unless all are to be replaced.
fn find_matches(text: &str, needle: &str, arguments: &Arguments) -> Result<Vec<usize>, EditError> {
    let first_char = needle.chars().next().ok_or(EditError::Empty)?;
    let masks: Vec<Range<usize>> = masks::mask_ranges(text).collect();

    let starts: Vec<usize> = matches_from(0, text, needle, &masks).collect();
    let Some(first) = starts.first() else {
        return Err(EditError::NotFound(arguments.path.clone()));
    };
    // Looking again from the next character also finds a match that overlaps the first.
    let mut later = matches_from(first + first_char.len_utf8(), text, needle, &masks);
    if !arguments.replace_all && later.next().is_some() {
        return Err(EditError::Ambiguous(arguments.path.clone()));
    }
    Ok(starts)
}

/// A match that starts or ends inside a mask does not count. A part of a mask is not in the file,
/// and changing it would lose the secret.
fn matches_from(
    offset: usize,
    text: &str,
    needle: &str,
    masks: &[Range<usize>],
) -> impl Iterator<Item = usize> {
    let cuts_mask = |at: usize| masks.iter().any(|mask| mask.start < at && at < mask.end);
    text[offset..]
        .match_indices(needle)
        .map(move |(start, _)| offset + start)
        .filter(move |start| !cuts_mask(*start) && !cuts_mask(start + needle.len()))
}
