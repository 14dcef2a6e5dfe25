//! Lists the files of a workspace.

use std::path::Path;
use std::time::{Duration, Instant};

use ignore::WalkBuilder;

use super::Workspace;

/// How long a walk over a workspace may take before it stops with what it has.
pub const WALK_TIMEOUT: Duration = Duration::from_secs(30);

/// Prepares a walk that obeys ignore files, even outside a repository. It includes dotfiles,
/// follows no symbolic link and does not enter `.git`.
pub fn walker(start: &Path) -> WalkBuilder {
    let mut walker = WalkBuilder::new(start);
    walker
        .hidden(false)
        .require_git(false)
        .filter_entry(|entry| entry.file_name() != ".git");
    walker
}

impl Workspace {
    /// Returns up to `limit` of the files that [`walker`] finds, in no order and without the secret
    /// ones. The paths are relative to the root.
    pub fn files(&self, limit: usize) -> Vec<String> {
        let deadline = Instant::now() + WALK_TIMEOUT;
        let mut files = Vec::new();
        for entry in walker(&self.root).build().flatten() {
            if files.len() == limit || Instant::now() >= deadline {
                break;
            }
            if entry.file_type().is_some_and(|kind| kind.is_file())
                && let Ok(path) = entry.path().strip_prefix(&self.root)
                && !self.is_hidden(path)
                && let Some(path) = path.to_str()
            {
                files.push(path.to_owned());
            }
        }
        files
    }
}
