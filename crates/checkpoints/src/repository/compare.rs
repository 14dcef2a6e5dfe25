//! Finds what differs between the references of two checkpoints.

use std::io;
use std::path::PathBuf;

use super::history::History;
use super::{OBJECTS, Reference, References, Target, backup_folder, decode, shown_path};
use crate::Checkpoints;
use crate::change::{Change, Importance};
use crate::entry::{Entry, EntryKind};

/// The branches of the host's own worktrees start with this.
const WORKTREE_BRANCH_PREFIX: &str = "refs/heads/countersign/";

/// The references of two checkpoints.
#[derive(Default)]
struct Comparison {
    before: References,
    after: References,
}

impl Checkpoints {
    /// Returns a change for each reference that `before` had and `after` has lost.
    pub(crate) fn lost_references(&self, before: &str, after: &str) -> io::Result<Vec<Change>> {
        let comparison = self.compare_references(before, after)?;
        let mut lost = Vec::new();
        for (reference, old) in &comparison.before {
            if !comparison.has_moved(reference) {
                continue;
            }
            let history = History::open(&backup_folder(&self.git_dir, &reference.git_dir)?);
            if comparison.is_lost(reference, *old, &history) {
                lost.push(Change {
                    path: self.reference_path(reference),
                    before: Some(entry_of(old)),
                    after: comparison.after.get(reference).map(entry_of),
                    importance: Importance::Ignored,
                    is_in_cache: false,
                    reference: Some(Box::new(reference.clone())),
                });
            }
        }
        Ok(lost)
    }

    /// Returns the paths of the references that differ in any way. A path may be there twice.
    pub(crate) fn moved_references(&self, before: &str, after: &str) -> io::Result<Vec<PathBuf>> {
        let comparison = self.compare_references(before, after)?;
        let references = comparison.before.keys().chain(comparison.after.keys());
        Ok(references
            .filter(|reference| comparison.has_moved(reference))
            .map(|reference| self.reference_path(reference))
            .collect())
    }

    fn reference_path(&self, reference: &Reference) -> PathBuf {
        shown_path(&self.workspace, &reference.git_dir).join(&reference.name)
    }

    /// Reads the references of two checkpoints. There are none to compare if they are the same, or
    /// if either checkpoint is of the first format, which recorded none.
    fn compare_references(&self, before: &str, after: &str) -> io::Result<Comparison> {
        let before = self.parts(before)?.references;
        let after = self.parts(after)?.references;
        match (before, after) {
            (Some(before), Some(after)) if before != after => Ok(Comparison {
                before: decode(&self.objects.get(before)?),
                after: decode(&self.objects.get(after)?),
            }),
            _ => Ok(Comparison::default()),
        }
    }
}

impl Comparison {
    /// Says whether a reference has come, has gone or points elsewhere.
    fn has_moved(&self, reference: &Reference) -> bool {
        let before = self.before.get(reference).map(|target| target.id);
        let after = self.after.get(reference).map(|target| target.id);
        before != after
    }

    /// Says whether a reference that no longer points to `old` has lost something by that.
    fn is_lost(&self, reference: &Reference, old: Target, history: &History) -> bool {
        match self.after.get(reference) {
            Some(new) if reference.name.starts_with("refs/heads/") => {
                !old.is_checked_out_elsewhere
                    && !new.is_checked_out_elsewhere
                    && history.lacks(new.id, old.id)
            }
            // The host removes its own worktrees' branches once they have no commits of their own.
            None if reference.name.starts_with(WORKTREE_BRANCH_PREFIX) => self
                .after
                .iter()
                .filter(|(other, _)| other.git_dir == reference.git_dir && other.name != OBJECTS)
                .all(|(_, tip)| history.lacks(tip.id, old.id)),
            _ => true,
        }
    }
}

fn entry_of(target: &Target) -> Entry {
    Entry::new(EntryKind::Reference, 0, target.id)
}
