//! The repositories in a workspace's folders. The user runs git in theirs, so the sandbox protects
//! those. One that a command has made is the agent's, to set up or to delete.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Mutex;

use crate::util::lock;

/// Each protected repository costs every command a few mounts.
const MAX_PROTECTED: usize = 100;

/// The repositories inside one workspace, known by their git directories.
#[derive(Default)]
pub(crate) struct InnerRepositories(Mutex<Known>);

#[derive(Default)]
struct Known {
    /// The repositories that the newest checkpoint found.
    found: Vec<PathBuf>,
    made_by_commands: HashSet<PathBuf>,
}

impl InnerRepositories {
    /// Returns the repositories that are the user's, which the sandbox must protect.
    pub fn to_protect(&self) -> Vec<PathBuf> {
        let known = lock(&self.0);
        known
            .found
            .iter()
            .filter(|found| !known.made_by_commands.contains(*found))
            .take(MAX_PROTECTED)
            .cloned()
            .collect()
    }

    pub(super) fn found(&self) -> Vec<PathBuf> {
        lock(&self.0).found.clone()
    }

    /// Notes what a new checkpoint has found.
    pub(super) fn note_found(&self, found: &[PathBuf]) {
        let mut known = lock(&self.0);
        known.made_by_commands.retain(|made| found.contains(made));
        known.found = found.to_vec();
    }

    /// Notes that a command has made every repository but those that were found `before` it.
    pub(super) fn note_made_since(&self, before: &[PathBuf]) {
        let known = &mut *lock(&self.0);
        for found in &known.found {
            if !before.contains(found) {
                known.made_by_commands.insert(found.clone());
            }
        }
    }
}
