//! The changes that a scan found and no file event had announced, such as a write through a hard
//! link that has gone again. They were made at an unknown time, so nobody can be cleared of them.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::entry::Entry;
use crate::{Checkpoints, records};

/// The file has a record of each change: the path, and the checkpoint that found it.
const FILE_NAME: &str = "unannounced";
/// Past this number, the oldest are dropped.
const MAX_CHANGES: usize = 10_000;

/// A file whose stamp has changed with no event.
pub(crate) struct Suspect {
    /// The path from the workspace's top.
    pub path: PathBuf,
    pub inode: u64,
    /// The entry that it had until then.
    pub earlier: Option<Entry>,
}

impl Checkpoints {
    /// Returns those of the `candidates` that a checkpoint has just as an unannounced change left
    /// them.
    pub fn unannounced(&self, checkpoint: &str, candidates: &HashSet<PathBuf>) -> Vec<PathBuf> {
        let bytes = fs::read(self.git_dir.join(FILE_NAME)).unwrap_or_default();
        let mut paths = Vec::new();
        for [path, found_by] in records::split(&bytes) {
            let path = Path::new(OsStr::from_bytes(path));
            if candidates.contains(path)
                && let Ok(then) = self.look_up(&String::from_utf8_lossy(found_by), path)
                && self.look_up(checkpoint, path).is_ok_and(|now| now == then)
            {
                paths.push(path.to_owned());
            }
        }
        paths
    }

    /// Records those of the suspects that really differ in the new checkpoint.
    pub(crate) fn note_unannounced(
        &self,
        checkpoint: &str,
        suspects: &[Suspect],
    ) -> io::Result<()> {
        let mut new = Vec::new();
        for suspect in suspects.iter().take(MAX_CHANGES) {
            if self.look_up(checkpoint, &suspect.path)?.entry() != suspect.earlier {
                new.push([suspect.path.as_os_str().as_bytes(), checkpoint.as_bytes()]);
            }
        }
        if new.is_empty() {
            return Ok(());
        }

        let file = self.git_dir.join(FILE_NAME);
        let stored = fs::read(&file).unwrap_or_default();
        let all = [records::split(&stored), new].concat();
        let mut bytes = Vec::new();
        for record in &all[all.len().saturating_sub(MAX_CHANGES)..] {
            records::append(&mut bytes, *record);
        }
        records::save(&file, &bytes)
    }
}
