//! Reads text from a workspace, always with a limit on its size.

use std::io::{self, Read};
use std::path::Path;

use super::Workspace;

/// The size of the largest file that an agent can change.
pub const MAX_EDITABLE_BYTES: usize = 10 << 20;

const MAX_INSTRUCTIONS_BYTES: u64 = 64 << 10;
const MAX_HEAD_BYTES: u64 = 300;

impl Workspace {
    /// Returns the text of the workspace's `AGENTS.md`, whose name may be in any letter case.
    pub fn instructions(&self) -> Option<String> {
        let entries = self.dir.entries().ok()?.flatten();
        let name = entries
            .map(|entry| entry.file_name())
            .filter(|name| name.eq_ignore_ascii_case("AGENTS.md"))
            .min()?;
        let bytes = self
            .read_start(name.as_ref(), MAX_INSTRUCTIONS_BYTES)
            .ok()?;

        let mut text = String::from_utf8_lossy(&bytes)
            .trim_start_matches('\u{feff}')
            .replace("\r\n", "\n");
        if bytes.len() as u64 == MAX_INSTRUCTIONS_BYTES {
            text.push_str("\n[Cut at 64 KB. Read the file for the rest.]");
        }
        Some(text)
    }

    /// Returns the branch that the workspace's own repository is on.
    pub fn branch(&self) -> Option<String> {
        let bytes = self.read_start(".git/HEAD".as_ref(), MAX_HEAD_BYTES).ok()?;
        let head = String::from_utf8(bytes).ok()?;
        let branch = head.strip_prefix("ref: refs/heads/")?;
        Some(branch.trim().to_owned())
    }

    /// Returns the text of a file, if the file is small enough to be edited.
    pub fn text(&self, path: &str) -> Option<String> {
        let bytes = self
            .read_start(self.relative(path), MAX_EDITABLE_BYTES as u64 + 1)
            .ok()?;
        if bytes.len() > MAX_EDITABLE_BYTES {
            return None;
        }
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Reads at most `length` bytes from the start of a file.
    pub(crate) fn read_start(&self, path: &Path, length: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open_file(path)?.take(length).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}
