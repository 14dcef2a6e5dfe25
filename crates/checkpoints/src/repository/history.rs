//! Reads commits from a vault, which has them whether or not the repository still does.

use std::collections::{HashSet, VecDeque};
use std::path::Path;

use gix_hash::Kind::Sha1;
use gix_object::{CommitRefIter, Find};

use crate::objects::Id;

/// A branch that has moved on by more commits than this is taken to have lost none.
const COMMITS_WALKED: usize = 50_000;
/// A commit may be dated earlier than its parent, as clocks differ.
const CLOCK_SKEW_SECONDS: i64 = 24 * 3600;

pub(super) struct History(Option<gix_odb::Handle>);

pub(super) struct Commit {
    parents: Vec<Id>,
    pub seconds: i64,
    /// Who made it and when, as a line of a reflog has that.
    pub signature: String,
    pub title: String,
}

impl History {
    pub fn open(vault: &Path) -> Self {
        Self(gix_odb::at(vault.join("objects"), Sha1).ok())
    }

    /// Whether the history of `tip` is known to lack `commit`.
    pub fn has_lost(&self, tip: Id, commit: Id) -> bool {
        let (Some(lost), Some(_)) = (self.commit(commit), self.commit(tip)) else {
            return false;
        };
        let mut waiting = VecDeque::from([tip]);
        let mut seen = HashSet::from([tip]);
        while let Some(id) = waiting.pop_front() {
            if id == commit || seen.len() > COMMITS_WALKED {
                return false;
            }
            let Some(next) = self.commit(id) else {
                continue;
            };
            // The first few are followed whatever their dates are, since those can be set to anything.
            if next.seconds >= lost.seconds - CLOCK_SKEW_SECONDS || seen.len() < 100 {
                waiting.extend(
                    next.parents
                        .into_iter()
                        .filter(|parent| seen.insert(*parent)),
                );
            }
        }
        true
    }

    pub fn commit(&self, id: Id) -> Option<Commit> {
        let mut buffer = Vec::new();
        let object = self.0.as_ref()?.try_find(&id, &mut buffer).ok()??;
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
