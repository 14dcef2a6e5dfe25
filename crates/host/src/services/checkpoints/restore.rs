//! Restoring files for a rewind, an undo or a revert: what it would change, and doing it.

use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::sync::Arc;

use checkpoints::{
    Change, CompareWith, Importance, Method, RestoreFailure, RestoreRequest, Selection, database_of,
};
use i18n::{Message, message};
use policy::FileSet;
use protocol::limits::FILES;
use protocol::{
    Ask, Changes, Event, Fence, Reason, Refusal, Restore, Restored, Rewind, RewindCause, SessionId,
    Span,
};
use session::State;
use session::rewind::{Author, Period, RewindTarget, Start, periods};

use super::authorship::Authorship;
use super::{ActivityKind, WorkspaceCheckpoints, is_in_any, path_text, refusal};
use crate::util::WireText;

/// The outcome names this many of the files that could not be restored.
const MAX_FAILURES_NAMED: usize = 10;
/// The outcome names this many of the files that were left as they are.
const MAX_LEFT_NAMED: usize = 20;

/// A restore that the user asks for, with all that is needed to choose its files.
pub(crate) struct RestoreOrder {
    restore: Restore,
    cause: RewindCause,
    /// The session's events, at least from `sequence` on.
    log: Vec<Event>,
    /// Work is taken back from this event on.
    sequence: u64,
    /// For a revert: the span that its card is about.
    amended: Option<Period>,
    is_outside_agent: bool,
    /// The paths that the user wants left as they are.
    keep: Vec<String>,
    /// The paths that the user wants taken back, though somebody else has changed them.
    take: Vec<String>,
    /// The checkpoint that its preview started from, or empty if there was no preview.
    basis: String,
}

/// The changes that a restore will make. A restore is never picked up after a crash, so they are
/// kept only in memory.
#[derive(Default)]
pub(crate) struct PreparedRestore {
    /// The checkpoint that it starts from, and that undoing it goes back to.
    pub checkpoint: String,
    changes: Vec<Change>,
    /// The paths that it leaves as they are, though they differ.
    left: Vec<String>,
}

/// Whether the user has been shown the files that a restore changes.
#[derive(Clone, Copy, PartialEq)]
enum Preview {
    Shown,
    Skipped,
}

impl RestoreOrder {
    /// Returns the restore that a rewind needs, or `None` if no file goes back.
    pub fn for_rewind(
        state: &State,
        log: Vec<Event>,
        target: &RewindTarget,
        rewind: &Rewind,
    ) -> Option<Self> {
        Some(Self {
            restore: target.restore.clone()?,
            cause: target.cause,
            log,
            sequence: target.sequence,
            amended: None,
            is_outside_agent: state.shared().agent.is_some(),
            keep: rewind.keep.clone(),
            take: rewind.take.clone(),
            basis: rewind.basis.clone(),
        })
    }

    /// Returns the restore that denying an amendment needs, or `None` if that reverts nothing.
    pub fn for_revert(
        state: &State,
        log: Vec<Event>,
        ask: &Ask,
        take: Vec<String>,
        basis: String,
    ) -> Option<Self> {
        let amended = Period {
            author: Author::session(ask.amendment()?.overlaps.clone()),
            spans: vec![ask.past_span()?.clone()],
        };
        Some(Self {
            restore: session::reversal(state, ask, "")?,
            cause: RewindCause::Revert,
            log,
            sequence: ask.sequence(),
            amended: Some(amended),
            is_outside_agent: state.shared().agent.is_some(),
            keep: Vec::new(),
            take,
            basis,
        })
    }

    /// Returns the checkpoint that the files go back to.
    fn target(&self) -> &str {
        self.restore.span.as_ref().map_or("", |span| &span.after)
    }

    /// Returns what an undo leaves of the work that was done after the rewind.
    fn staying<'a>(&self, selection: &'a Selection) -> Vec<&'a Change> {
        if self.cause != RewindCause::Undo {
            return Vec::new();
        }
        selection
            .unrelated
            .iter()
            .filter(|change| change.affects_file() && change.importance != Importance::Disposable)
            .collect()
    }
}

impl WorkspaceCheckpoints {
    /// Lists what a restore would change. A file that somebody else has changed is shown as it
    /// would be if the user took it back all the same.
    pub async fn preview_restore(self: &Arc<Self>, order: RestoreOrder) -> io::Result<Changes> {
        self.blocking(|this| this.preview(order)).await
    }

    /// Takes a checkpoint of the files as they are, and settles what a restore will change. It
    /// refuses if that is no longer what the preview showed.
    pub async fn prepare_restore(
        self: &Arc<Self>,
        order: RestoreOrder,
    ) -> Result<PreparedRestore, Refusal> {
        let prepared = self.blocking(move |this| this.prepare(&order)).await;
        prepared.map_err(refusal)?.ok_or_else(|| {
            Refusal::new(
                Reason::StalePreview,
                "Files have changed since the preview, so nothing was done. Look again.",
            )
        })
    }

    /// Restores the files, for the `Rewound` event with this sequence.
    pub async fn restore(
        self: Arc<Self>,
        session: SessionId,
        sequence: u64,
        restore: Restore,
        prepared: PreparedRestore,
    ) -> Restored {
        let outcome = self.blocking(move |this| this.write_files(&session, &restore, prepared));
        let restored = outcome.await.unwrap_or_else(|error| {
            let error = WireText::new(&Message::from_error(&error));
            Restored {
                error: error.english,
                error_translation: error.translation,
                ..Restored::default()
            }
        });
        Restored {
            sequence,
            ..restored
        }
    }

    fn preview(&self, mut order: RestoreOrder) -> io::Result<Changes> {
        order.take.clear();
        let now = self.take_for_restore(&order.restore, order.target())?;
        let selection = self.select(&order, &now, Preview::Shown)?;
        let foreign_paths: HashSet<&Path> = selection
            .foreign
            .iter()
            .map(|change| change.path.as_path())
            .collect();

        // Caches that go are not worth a line, and whatever else tools write as they go comes last.
        let mut shown: Vec<Change> = selection
            .changes
            .iter()
            .filter(|change| !foreign_paths.contains(change.path.as_path()))
            .filter(|change| !is_cache_removal(change))
            .cloned()
            .collect();
        shown.extend_from_slice(&selection.foreign);
        shown.sort_by_key(|change| {
            let is_disposable = change.importance == Importance::Disposable;
            (is_disposable, change.path.clone())
        });

        let mut changes = self.describe(Span::new(now, order.target()), &shown);
        for file in &mut changes.files {
            let path = Path::new(&file.path);
            let old_path = Path::new(&file.renamed_from);
            file.is_foreign = foreign_paths.contains(path) || foreign_paths.contains(old_path);
            file.is_database = database_of(path).is_some();
        }
        changes
            .files
            .sort_by_key(|file| (!file.is_foreign, !file.is_database));

        for change in order.staying(&selection).into_iter().take(FILES) {
            changes.staying.push(path_text(&change.path));
        }
        Ok(changes)
    }

    /// Returns `None` if the preview has gone stale.
    fn prepare(&self, order: &RestoreOrder) -> io::Result<Option<PreparedRestore>> {
        let preview = if order.basis.is_empty() {
            Preview::Skipped
        } else {
            Preview::Shown
        };
        let checkpoint = self.take_for_restore(&order.restore, order.target())?;
        let selection = self.select(order, &checkpoint, preview)?;

        if preview == Preview::Shown && order.basis != checkpoint {
            let previewed = self.select(order, &order.basis, preview)?;
            if !changes_that_matter(&previewed).eq(changes_that_matter(&selection)) {
                return Ok(None);
            }
        }

        let left = selection
            .foreign
            .iter()
            .chain(&selection.unpreviewed)
            .chain(order.staying(&selection))
            .map(|change| path_text(&change.path))
            .collect();
        Ok(Some(PreparedRestore {
            checkpoint,
            changes: selection.changes,
            left,
        }))
    }

    fn write_files(
        &self,
        session: &SessionId,
        restore: &Restore,
        prepared: PreparedRestore,
    ) -> io::Result<Restored> {
        let before = &prepared.checkpoint;
        let activity = self.activity.begin(session, ActivityKind::Running, before);
        let restoration = self.snapshots.restore(&prepared.changes)?;
        let after = self.take_for_restore(restore, before).unwrap_or_default();
        activity.end(&after);

        let error = WireText::new(&describe_failures(&restoration.failures));
        Ok(Restored {
            files: restoration.files as u32,
            error: error.english,
            error_translation: error.translation,
            checkpoint: after,
            left_count: prepared.left.len() as u32,
            left: prepared.left.into_iter().take(MAX_LEFT_NAMED).collect(),
            ..Restored::default()
        })
    }

    /// Takes a checkpoint at one end of a restore.
    fn take_for_restore(&self, restore: &Restore, other_end: &str) -> io::Result<String> {
        let compare_with = if self.snapshots.has(&restore.rules) {
            CompareWith::Baseline(&restore.rules)
        } else {
            CompareWith::Target(other_end)
        };
        let planned_paths = match &restore.spared {
            Some(spared) => FileSet::roots(&Fence {
                paths: Vec::new(),
                ..spared.clone()
            }),
            None => Vec::new(),
        };
        Ok(self
            .take(Method::FullScan, Some(compare_with), &planned_paths, &[])?
            .id)
    }

    /// Chooses the changes that take the files from the checkpoint `now` to the order's target.
    fn select(&self, order: &RestoreOrder, now: &str, preview: Preview) -> io::Result<Selection> {
        let within = match &order.restore.within {
            Some(span) => Some(self.touched(span)?),
            None => None,
        };
        let spared = FileSet::new(&order.restore.spared.clone().unwrap_or_default());
        let is_revert = order.cause == RewindCause::Revert;
        let is_requested = |change: &Change| {
            let is_within = within
                .as_ref()
                .is_none_or(|paths| paths.contains(&change.path));
            is_within
                && !spared.contains(&path_text(&change.path))
                && (!is_revert || could_raise_card(change))
        };

        let hidden = self.hidden_paths();
        let authorship = self.authorship_for(order, now)?;
        self.snapshots.select(&RestoreRequest {
            now,
            target: order.target(),
            is_requested: &is_requested,
            is_kept: &|path| is_in_any(path, &order.keep) || hidden.contains(path),
            is_forced: &|path| is_in_any(path, &order.take),
            foreign: &authorship.foreign,
            is_own: &|path| authorship.is_incomplete || !authorship.is_only_foreign(path),
            // A revert's card has named its files.
            is_previewed: preview == Preview::Shown || is_revert,
        })
    }

    /// Works out who changed what in the work that is to be taken back.
    fn authorship_for(&self, order: &RestoreOrder, now: &str) -> io::Result<Authorship> {
        let amended_span = order
            .amended
            .as_ref()
            .and_then(|amended| amended.spans.first());
        let start = Start {
            sequence: order.sequence,
            checkpoint: amended_span.map_or("", |span| &span.after),
            is_outside_agent: order.is_outside_agent,
        };
        let mut all = Vec::from_iter(order.amended.clone());
        all.extend(periods(&order.log, start, now));

        let mut authorship = self.authorship(&all);
        if authorship.is_incomplete {
            for path in self.snapshots.touched(now, order.target())? {
                authorship.foreign.insert(path, now.to_owned());
            }
        }
        Ok(authorship)
    }
}

/// Says whether the work that `reversal` takes back could have raised a card. A revert leaves what
/// could not: new ignored files, and what tools write as they go.
fn could_raise_card(reversal: &Change) -> bool {
    match reversal.importance {
        Importance::Work => true,
        Importance::Ignored => reversal.after.is_some(),
        Importance::Disposable => reversal.before.is_none(),
    }
}

fn is_cache_removal(change: &Change) -> bool {
    change.is_in_cache && change.after.is_none() && change.importance == Importance::Disposable
}

/// Returns the changes that must still be as the preview showed them.
fn changes_that_matter(selection: &Selection) -> impl Iterator<Item = &Change> {
    selection
        .changes
        .iter()
        .filter(|change| change.importance != Importance::Disposable)
}

/// Names the first files that could not be restored, each on a line with its cause.
fn describe_failures(failures: &[RestoreFailure]) -> Message {
    failures
        .iter()
        .take(MAX_FAILURES_NAMED)
        .map(|failure| {
            let path = path_text(&failure.path);
            let cause = Message::from_error(&failure.error);
            message!("host-file-not-restored", path = path, cause = cause)
        })
        .reduce(|lines, line| message!("host-lines", first = lines, second = line))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_file_that_was_not_restored_has_a_line() {
        let failures = ["a", "b", "c"].map(|name| RestoreFailure {
            path: name.into(),
            error: io::Error::other("it is locked"),
        });
        assert_eq!(
            describe_failures(&failures).to_string(),
            "a: it is locked\nb: it is locked\nc: it is locked"
        );
        assert_eq!(describe_failures(&[]).to_string(), "");
    }
}
