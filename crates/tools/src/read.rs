//! `Read`: part of a text file, with line numbers.

use std::io::{self, BufRead, BufReader, Read};

use protocol::shorten;
use serde::Deserialize;

use crate::Outcome;
use crate::workspace::{Workspace, explain};

const FILE_BYTES: u64 = 256 << 20;
const OUTPUT_BYTES: usize = 60_000;
const LINES: usize = 2000;
const LINE_CHARS: usize = 2000;

#[derive(Deserialize)]
pub(crate) struct Arguments {
    path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

pub(crate) fn read(workspace: &Workspace, arguments: Arguments) -> Result<Outcome, String> {
    numbered_lines(workspace, &arguments).map(Outcome::success).map_err(|error| explain(&arguments.path, &error))
}

fn numbered_lines(workspace: &Workspace, arguments: &Arguments) -> io::Result<String> {
    let file = workspace.open_file(workspace.relative(&arguments.path))?;
    if file.metadata()?.len() > FILE_BYTES {
        return Err(io::Error::other("it is over 256 MB; use Grep to find the part that you need"));
    }
    let mut reader = BufReader::new(file);
    if reader.fill_buf()?.contains(&0) {
        return Err(io::Error::other("it is binary, or text that is not UTF-8"));
    }
    let first = arguments.offset.unwrap_or(1).max(1);
    for skipped in 0..first - 1 {
        if reader.skip_until(b'\n')? == 0 {
            return Err(io::Error::other(format!("it has only {skipped} lines")));
        }
    }
    let (mut output, mut number) = (String::new(), first);
    let end = first + arguments.limit.unwrap_or(LINES).clamp(1, LINES);
    while !reader.fill_buf()?.is_empty() {
        if number == end || output.len() > OUTPUT_BYTES {
            return Ok(format!("{output}[The file goes on. Read it with offset {number}.]"));
        }
        output.push_str(&format!("{number}\t{}\n", next_line(&mut reader)?));
        number += 1;
    }
    Ok(if output.is_empty() { "[There is no text here.]".to_owned() } else { output })
}

/// However long the line is, only its start is held in memory.
fn next_line(reader: &mut impl BufRead) -> io::Result<String> {
    let mut line = Vec::new();
    reader.by_ref().take(4 * LINE_CHARS as u64 + 4).read_until(b'\n', &mut line)?;
    if !line.ends_with(b"\n") {
        reader.skip_until(b'\n')?;
    }
    let text = String::from_utf8_lossy(&line);
    Ok(shorten(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']), LINE_CHARS))
}
