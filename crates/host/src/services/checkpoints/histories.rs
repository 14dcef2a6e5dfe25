//! The versions that files have had during a session, and who made each.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use checkpoints::{Entry, EntryKind};
use protocol::Event;
use session::rewind::{Period, Start, periods};
use session::{FileVersion, ScanOptions};

use super::WorkspaceCheckpoints;

/// The id of contents that checkpoints cannot tell. It equals none of git's.
const UNKNOWN_CONTENTS: &str = "unknown";

/// One version of a file, and where its bytes are.
#[derive(Clone)]
pub(crate) struct StoredVersion {
    pub version: FileVersion,
    entry: Option<Entry>,
}

/// The versions of each file, oldest first.
pub(crate) type Histories = HashMap<PathBuf, Vec<StoredVersion>>;

impl StoredVersion {
    fn new(entry: Option<Entry>, is_own: bool, is_foreign: bool) -> Self {
        let entry = entry.filter(|entry| entry.kind() != EntryKind::Folder);
        Self {
            version: FileVersion {
                id: entry.map(Entry::git_id),
                is_own,
                is_foreign,
            },
            entry,
        }
    }

    /// Stands for whatever happened between checkpoints that are gone.
    fn unknown() -> Self {
        Self {
            version: FileVersion {
                id: Some(UNKNOWN_CONTENTS.to_owned()),
                is_own: true,
                is_foreign: true,
            },
            entry: None,
        }
    }
}

impl WorkspaceCheckpoints {
    /// Takes a checkpoint, and returns the histories of those of `paths` that have changed since
    /// the session began. `log` is all of its events.
    pub async fn histories(
        self: &Arc<Self>,
        log: Vec<Event>,
        is_outside_agent: bool,
        paths: Vec<PathBuf>,
    ) -> io::Result<Histories> {
        self.blocking(move |this| {
            let now = this.take_fully(&ScanOptions::default())?.id;
            let start = Start {
                is_outside_agent,
                ..Start::default()
            };

            let mut histories: Histories =
                paths.into_iter().map(|path| (path, Vec::new())).collect();
            for period in periods(&log, start, &now) {
                if this.add_versions(&period, &mut histories).is_err() {
                    for history in histories.values_mut() {
                        history.push(StoredVersion::unknown());
                    }
                }
            }
            Ok(histories)
        })
        .await
    }

    /// Returns the bytes of a version, if it is an ordinary file that checkpoints hold.
    pub async fn bytes_of(self: &Arc<Self>, stored: &StoredVersion) -> Option<Vec<u8>> {
        let entry = stored
            .entry
            .filter(|entry| entry.kind() == EntryKind::File)?;
        let bytes = self.blocking(move |this| this.snapshots.contents(entry));
        bytes.await.ok()
    }

    fn add_versions(&self, period: &Period, histories: &mut Histories) -> io::Result<()> {
        let Some(span) = period.spans.first() else {
            return Ok(());
        };
        let shares = self.shares(period)?;

        for path in shares.own.union(&shares.foreign) {
            let Some(history) = histories.get_mut(path) else {
                continue;
            };
            if history.is_empty() {
                let found = self.snapshots.entry(&span.before, path)?;
                history.push(StoredVersion::new(found, false, true));
            }
            history.push(StoredVersion::new(
                self.snapshots.entry(&span.after, path)?,
                shares.own.contains(path),
                shares.foreign.contains(path),
            ));
        }
        Ok(())
    }
}
