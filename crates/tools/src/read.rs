//! `Read`: part of a text file, with line numbers.

use std::io::{self, BufRead, BufReader, Read};

use masks::Masks;
use protocol::{Sight, shorten};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::Outcome;
use crate::edit;
use crate::workspace::{Workspace, explain};

const FILE_BYTES: u64 = 256 << 20;
const OUTPUT_BYTES: usize = 60_000;
const LINES: usize = 2000;
const LINE_CHARS: usize = 2000;
const LINE_BYTES: u64 = 64 << 10;

#[derive(Deserialize)]
pub(crate) struct Arguments {
    path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

/// The lines that were read.
struct Part {
    text: String,
    /// Its path and version are not filled in yet.
    sight: Sight,
}

pub(crate) fn read(workspace: &Workspace, arguments: Arguments) -> Result<Outcome, String> {
    read_file(workspace, &arguments).map_err(|error| explain(&arguments.path, &error))
}

/// Tells one text of a file from another.
pub(crate) fn version(bytes: &[u8]) -> u64 {
    let digest = Sha256::digest(bytes);
    digest
        .first_chunk()
        .map_or(0, |start| u64::from_be_bytes(*start))
}

fn read_file(workspace: &Workspace, arguments: &Arguments) -> io::Result<Outcome> {
    let resolved = workspace.resolve(workspace.relative(&arguments.path))?;
    let file = workspace.open_resolved(&resolved)?;
    let size = file.metadata()?.len();
    if size > FILE_BYTES {
        return Err(io::Error::other(
            "it is over 256 MB; use Grep to find the part that you need",
        ));
    }
    if size > edit::FILE_BYTES as u64 {
        return Ok(Outcome::success(
            numbered_lines(BufReader::new(file), arguments, &workspace.masks)?.text,
        ));
    }
    // A file that could be written is read in one go, so that its version is that of the lines that are shown.
    let mut bytes = Vec::new();
    file.take(FILE_BYTES).read_to_end(&mut bytes)?;
    let Part { text, sight } =
        numbered_lines(BufReader::new(&bytes[..]), arguments, &workspace.masks)?;
    let mut outcome = Outcome::success(text);
    outcome.summary.sight = Some(Sight {
        path: resolved.to_string_lossy().into_owned(),
        version: version(&bytes),
        ..sight
    });
    Ok(outcome)
}

fn numbered_lines(
    mut reader: impl BufRead,
    arguments: &Arguments,
    masks: &Masks,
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
    let mut text = String::new();
    let mut number = first;
    let mut sight = Sight {
        start: first as u32 - 1,
        end: first as u32 - 1,
        ..Sight::default()
    };
    let mut is_uncut = true;
    let end = first + arguments.limit.unwrap_or(LINES).clamp(1, LINES);
    while !reader.fill_buf()?.is_empty() {
        if number == end || text.len() > OUTPUT_BYTES {
            text += &format!("[The file goes on. Read it with offset {number}.]");
            return Ok(Part { text, sight });
        }
        let line = masks.apply(&next_line(&mut reader)?);
        let shown = shorten(&line, LINE_CHARS);
        is_uncut &= shown == line;
        sight.end += u32::from(is_uncut);
        text += &format!("{number}\t{shown}\n");
        number += 1;
    }
    sight.is_to_the_end = is_uncut;
    Ok(Part {
        text: if text.is_empty() {
            "[There is no text here.]".to_owned()
        } else {
            text
        },
        sight,
    })
}

/// However long the line is, only its start is held in memory. That is enough to hold whole any secret that begins in the
/// part which is shown.
fn next_line(reader: &mut impl BufRead) -> io::Result<String> {
    let mut line = Vec::new();
    reader
        .by_ref()
        .take(LINE_BYTES)
        .read_until(b'\n', &mut line)?;
    if !line.ends_with(b"\n") {
        reader.skip_until(b'\n')?;
    }
    Ok(String::from_utf8_lossy(&line)
        .trim_start_matches('\u{feff}')
        .trim_end_matches(['\r', '\n'])
        .to_owned())
}
