//! Reads commits from a backup, which has them whether or not the repository still does.

use std::collections::{HashSet, VecDeque};
use std::path::Path;

use gix_hash::Kind::Sha1;
use gix_object::{CommitRefIter, Find};

use crate::objects::Id;

/// A branch that has moved on by more commits than this is taken to have lost none.
const MAX_COMMITS_WALKED: usize = 50_000;
/// This many commits are followed whatever their dates are, since a date can be set to anything.
const COMMITS_ALWAYS_WALKED: usize = 100;
/// A commit may be dated this much earlier than its parent, as clocks differ.
const CLOCK_SKEW_SECONDS: i64 = 24 * 3600;

/// The commits of one repository.
pub(super) struct History {
    /// The backup's objects, or `None` if they cannot be opened.
    objects: Option<gix_odb::Handle>,
}

pub(super) struct Commit {
    parents: Vec<Id>,
    /// The time of the commit, in seconds since the Unix epoch.
    pub seconds: i64,
    /// Who made the commit and when, as a line of a reflog has that.
    pub signature: String,
    pub title: String,
}

impl History {
    pub fn open(backup: &Path) -> Self {
        Self {
            objects: gix_odb::at(backup.join("objects"), Sha1).ok(),
        }
    }

    /// Says whether the history of `tip` is known not to have the commit `wanted`.
    pub fn lacks(&self, tip: Id, wanted: Id) -> bool {
        let Some(wanted_commit) = self.commit(wanted) else {
            return false;
        };
        if self.commit(tip).is_none() {
            return false;
        }
        // The wanted commit cannot be an ancestor of one that is older than this.
        let oldest_seconds = wanted_commit.seconds - CLOCK_SKEW_SECONDS;

        let mut waiting = VecDeque::from([tip]);
        let mut seen = HashSet::from([tip]);
        while let Some(id) = waiting.pop_front() {
            if id == wanted || seen.len() > MAX_COMMITS_WALKED {
                return false;
            }
            let Some(commit) = self.commit(id) else {
                continue;
            };
            if commit.seconds < oldest_seconds && seen.len() >= COMMITS_ALWAYS_WALKED {
                continue;
            }
            for parent in commit.parents {
                if seen.insert(parent) {
                    waiting.push_back(parent);
                }
            }
        }
        true
    }

    pub fn commit(&self, id: Id) -> Option<Commit> {
        let mut buffer = Vec::new();
        let found = self.objects.as_ref()?.try_find(&id, &mut buffer);
        let object = found.ok().flatten()?;

        let fields = || CommitRefIter::from_bytes(object.data, Sha1);
        let committer = fields().committer().ok()?;
        let message = fields().message().ok()?.to_string();
        Some(Commit {
            parents: fields().parent_ids().collect(),
            seconds: committer.seconds(),
            signature: format!(
                "{} <{}> {}",
                committer.name, committer.email, committer.time
            ),
            title: message.lines().next().unwrap_or_default().to_owned(),
        })
    }
}
