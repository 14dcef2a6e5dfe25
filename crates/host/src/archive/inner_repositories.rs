//! The repositories in a workspace's folders. The user runs git in theirs, so the sandbox protects those. One that a command
//! has made is the agent's, to set up or to delete.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Mutex;

use super::lock;

/// Each costs every command a few mounts.
const PROTECTED: usize = 100;

/// They are known by their git directories.
#[derive(Default)]
pub(crate) struct InnerRepositories(Mutex<Known>);

#[derive(Default)]
struct Known {
    /// By the newest checkpoint.
    found: Vec<PathBuf>,
    made_by_commands: HashSet<PathBuf>,
}

impl InnerRepositories {
    pub(super) fn note_found(&self, found: &[PathBuf]) {
        let mut known = lock(&self.0);
        known.made_by_commands.retain(|made| found.contains(made));
        known.found = found.to_vec();
    }

    pub(super) fn found(&self) -> Vec<PathBuf> {
        lock(&self.0).found.clone()
    }

    /// Call it after a command, with those that were found before it.
    pub(super) fn note_made_since(&self, before: &[PathBuf]) {
        let Known {
            found,
            made_by_commands,
        } = &mut *lock(&self.0);
        made_by_commands.extend(
            found
                .iter()
                .filter(|found| !before.contains(found))
                .cloned(),
        );
    }

    pub fn of_the_user(&self) -> Vec<PathBuf> {
        let known = lock(&self.0);
        known
            .found
            .iter()
            .filter(|found| !known.made_by_commands.contains(*found))
            .take(PROTECTED)
            .cloned()
            .collect()
    }
}
