//! Carries a conversation between an agent's real folder and a session's private one, so that it
//! can go on in the sandbox after it began outside, and the other way round.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::survey::User;
use super::{claude, codex};
use crate::definition::{Definition, Kind};

/// The largest transcript that is carried.
const TRANSCRIPT_BYTES: u64 = 256 * 1024 * 1024;

/// Both agents name their conversations with UUIDs, which are this long.
const ID_LENGTH: usize = 36;

/// Where an agent's next process will run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    Sandbox,
    Outside,
}

impl Definition {
    /// Copies a conversation's transcript to where the next process will look for it, unless that
    /// has as much of it. No process of the session may be running. It blocks.
    ///
    /// opencode keeps all its conversations in one database, so none of them can be carried.
    pub fn carry_conversation(
        &self,
        home: &Path,
        folder: &Path,
        conversation: &str,
        destination: Destination,
    ) -> io::Result<()> {
        let user = User::current(home).with_command(&self.command);
        // The transcripts are in a folder for each project, or for each year, month and day.
        let (real, state, top, depth) = match self.kind() {
            Some(Kind::ClaudeCode) => (claude::folder(&user), claude::STATE, "projects", 1),
            Some(Kind::Codex) => (codex::folder(&user), codex::STATE, "sessions", 3),
            Some(Kind::Opencode) | None => return Ok(()),
        };
        let is_part_of_id = |sign: char| sign.is_ascii_hexdigit() || sign == '-';
        if conversation.len() != ID_LENGTH || !conversation.chars().all(is_part_of_id) {
            return Ok(());
        }

        let private = folder.join(state).join(top);
        // The user's folder may be behind a link, but the agent's must not be.
        let real = real.join(top);
        let real = real.canonicalize().unwrap_or(real);
        let (from, to) = match destination {
            Destination::Sandbox => (real, private),
            Destination::Outside => (private, real),
        };
        match find(&from, &format!("{conversation}.jsonl"), depth) {
            Some(relative) => copy_if_longer(&from, &to, &relative),
            None => Ok(()),
        }
    }
}

/// Returns the path from `folder` of a file that is `depth` folders down. It follows no link.
fn find(folder: &Path, ending: &str, depth: usize) -> Option<PathBuf> {
    if !folder.symlink_metadata().ok()?.is_dir() {
        return None;
    }
    fs::read_dir(folder).ok()?.flatten().find_map(|entry| {
        let name = PathBuf::from(entry.file_name());
        if depth > 0 {
            return Some(name.join(find(&entry.path(), ending, depth - 1)?));
        }
        let is_it = name.to_string_lossy().ends_with(ending) && entry.file_type().ok()?.is_file();
        is_it.then_some(name)
    })
}

/// A transcript only grows, so the longer of two is the later.
fn copy_if_longer(from: &Path, to: &Path, relative: &Path) -> io::Result<()> {
    let mut source = File::open(from.join(relative))?;
    let length = source.metadata()?.len();
    if length > TRANSCRIPT_BYTES {
        return Err(ErrorKind::FileTooLarge.into());
    }

    let mut target = to.to_owned();
    for name in relative {
        if target.is_symlink() {
            return Err(ErrorKind::NotADirectory.into());
        }
        let mut builder = DirBuilder::new();
        builder.recursive(true).mode(0o700).create(&target)?;
        target.push(name);
    }
    let found = target.symlink_metadata();
    if found.is_ok_and(|found| found.is_file() && found.len() >= length) {
        return Ok(());
    }

    let draft = target.with_extension("draft");
    let _ = fs::remove_file(&draft);
    let mut options = OpenOptions::new();
    options.write(true).create_new(true).mode(0o600);
    io::copy(&mut source, &mut options.open(&draft)?)?;
    fs::rename(draft, target)
}
