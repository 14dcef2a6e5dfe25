//! Restoring files: what it would change, and doing it.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use checkpoints::{Change, Like, Request, Selection, Weight, database_of};
use protocol::limits::FILES;
use protocol::{
    Ask, Changes, Event, Reason, Refusal, Restore, Restored, Rewind, RewindCause, SessionId, Span,
};
use session::rewind::{Aim, Author, Start, Stretch, stretches};
use session::{FileSet, State};

use super::authorship::Authorship;
use super::{Archive, Doing, is_in_any, refusal, text};

const FAILURES_NAMED: usize = 10;
const LEFT_NAMED: usize = 20;

/// A restore that the user asks for, with all that is needed to choose its files.
#[derive(Clone)]
pub(crate) struct Wish {
    restore: Restore,
    cause: RewindCause,
    /// The session's events, at least from `sequence` on.
    log: Vec<Event>,
    /// Work is taken back from this event on.
    sequence: u64,
    /// For a revert: the span that its card is about.
    amended: Option<Stretch>,
    is_outside_agent: bool,
    keep: Vec<String>,
    take: Vec<String>,
    /// The checkpoint that its preview started from, or empty.
    basis: String,
}

/// The changes that a restore will make. It is never picked up after a crash, so they are kept only in memory.
#[derive(Default)]
pub(crate) struct Prepared {
    /// The checkpoint that it starts from, and that undoing it goes back to.
    pub checkpoint: String,
    changes: Vec<Change>,
    left: Vec<String>,
}

impl Wish {
    /// `None` if no file goes back.
    pub fn to_rewind(state: &State, log: Vec<Event>, aim: &Aim, rewind: &Rewind) -> Option<Self> {
        Some(Self {
            restore: aim.restore.clone()?,
            cause: aim.cause,
            log,
            sequence: aim.sequence,
            amended: None,
            is_outside_agent: state.shared.agent.is_some(),
            keep: rewind.keep.clone(),
            take: rewind.take.clone(),
            basis: rewind.basis.clone(),
        })
    }

    /// `None` if denying that card reverts nothing.
    pub fn to_revert(
        state: &State,
        log: Vec<Event>,
        ask: &Ask,
        take: Vec<String>,
        basis: String,
    ) -> Option<Self> {
        let author = Author::session(ask.amendment()?.overlaps.clone());
        Some(Self {
            restore: state.reversal(ask, "")?,
            cause: RewindCause::Revert,
            log,
            sequence: ask.sequence(),
            amended: Some(Stretch {
                spans: vec![ask.past_span()?.clone()],
                author,
            }),
            is_outside_agent: state.shared.agent.is_some(),
            keep: Vec::new(),
            take,
            basis,
        })
    }

    fn target(&self) -> &str {
        self.restore.span.as_ref().map_or("", |span| &span.after)
    }

    /// What an undo leaves of the work that was done after the rewind.
    fn stays<'a>(&self, selection: &'a Selection) -> impl Iterator<Item = &'a Change> + use<'a> {
        let is_undo = self.cause == RewindCause::Undo;
        selection.unrelated.iter().filter(move |change| {
            is_undo && change.is_of_file() && change.weight != Weight::Disposable
        })
    }
}

impl Archive {
    pub async fn prepare(self: &Arc<Self>, wish: Wish) -> Result<Prepared, Refusal> {
        let prepared = self.with(move |archive| {
            let checkpoint = archive.take_beside(&wish.restore, wish.target())?;
            let selection = archive.select(&wish, &checkpoint, !wish.basis.is_empty())?;
            if !wish.basis.is_empty() && wish.basis != checkpoint {
                let previewed = archive.select(&wish, &wish.basis, true)?;
                let shown = |selection: &Selection| -> Vec<Change> {
                    selection
                        .changes
                        .iter()
                        .filter(|change| change.weight != Weight::Disposable)
                        .cloned()
                        .collect()
                };
                if shown(&previewed) != shown(&selection) {
                    return Ok(None);
                }
            }
            let left = selection
                .foreign
                .iter()
                .chain(&selection.unnamed)
                .chain(wish.stays(&selection));
            let left = left.map(|change| text(&change.path)).collect();
            Ok(Some(Prepared {
                checkpoint,
                changes: selection.changes,
                left,
            }))
        });
        let stale = || {
            Refusal::new(
                Reason::StalePreview,
                "Files have changed since the preview, so nothing was done. Look again.",
            )
        };
        prepared.await.map_err(refusal)?.ok_or_else(stale)
    }

    /// A file that somebody else has changed is shown as it would be if the user took it back all the same.
    pub(super) fn preview(&self, wish: &Wish) -> io::Result<Changes> {
        let now = self.take_beside(&wish.restore, wish.target())?;
        let selection = self.select(
            &Wish {
                take: Vec::new(),
                ..wish.clone()
            },
            &now,
            true,
        )?;
        let theirs: HashSet<&PathBuf> = selection
            .foreign
            .iter()
            .map(|change| &change.path)
            .collect();
        let own = selection
            .changes
            .iter()
            .filter(|change| !theirs.contains(&change.path));
        // Caches that go are not worth a line, and whatever else tools write as they go comes last.
        let is_in_cache = |change: &&Change| {
            change.is_in_cache && change.after.is_none() && change.weight == Weight::Disposable
        };
        let mut shown: Vec<Change> = own
            .filter(|change| !is_in_cache(change))
            .chain(&selection.foreign)
            .cloned()
            .collect();
        shown.sort_by_key(|change| (change.weight == Weight::Disposable, change.path.clone()));

        let mut changes = self.describe(Span::new(now, wish.target()), &shown);
        for file in &mut changes.files {
            file.is_foreign = [&file.path, &file.renamed_from]
                .iter()
                .any(|path| theirs.contains(&PathBuf::from(path)));
            file.is_database = database_of(Path::new(&file.path)).is_some();
        }
        changes
            .files
            .sort_by_key(|file| (!file.is_foreign, !file.is_database));
        changes.staying = wish
            .stays(&selection)
            .take(FILES)
            .map(|change| text(&change.path))
            .collect();
        Ok(changes)
    }

    pub async fn restore(
        self: Arc<Self>,
        session: SessionId,
        sequence: u64,
        restore: Restore,
        prepared: Prepared,
    ) -> Restored {
        let restored = self.with(move |archive| {
            let activity = archive
                .ledger
                .begin(&session, Doing::Running, &prepared.checkpoint);
            let restoration = archive.checkpoints.restore(&prepared.changes)?;
            let checkpoint = archive
                .take_beside(&restore, &prepared.checkpoint)
                .unwrap_or_default();
            activity.end(&checkpoint);
            let failures = restoration.failures.iter().take(FAILURES_NAMED);
            let failures: Vec<String> = failures
                .map(|(path, error)| format!("{}: {error}", path.display()))
                .collect();
            Ok(Restored {
                error_translation: None,
                sequence,
                files: restoration.files as u32,
                error: failures.join("\n"),
                checkpoint,
                left_count: prepared.left.len() as u32,
                left: prepared.left.into_iter().take(LEFT_NAMED).collect(),
            })
        });
        restored.await.unwrap_or_else(|error| Restored {
            sequence,
            error: error.to_string(),
            ..Restored::default()
        })
    }

    /// Takes a checkpoint at one end of a restore.
    fn take_beside(&self, restore: &Restore, other_end: &str) -> io::Result<String> {
        let like = if self.checkpoints.has(&restore.rules) {
            Like::Baseline(&restore.rules)
        } else {
            Like::Target(other_end)
        };
        let planned = restore.spared.as_ref().map(|spared| protocol::Fence {
            paths: Vec::new(),
            ..spared.clone()
        });
        Ok(self
            .take(
                Some(like),
                &planned.as_ref().map(FileSet::roots).unwrap_or_default(),
                None,
            )?
            .id)
    }

    fn select(&self, wish: &Wish, now: &str, is_previewed: bool) -> io::Result<Selection> {
        let within = wish
            .restore
            .within
            .as_ref()
            .map(|span| self.checkpoints.touched(&span.before, &span.after));
        let within: Option<HashSet<PathBuf>> = within.transpose()?.map(HashSet::from_iter);
        let spared = FileSet::new(&wish.restore.spared.clone().unwrap_or_default());
        let is_revert = wish.cause == RewindCause::Revert;
        let is_meant = |change: &Change| {
            // A revert leaves what raised no card: new ignored files, and what tools write as they go.
            let raised_no_card = match change.weight {
                Weight::Work => false,
                Weight::Ignored => change.after.is_none(),
                Weight::Disposable => change.before.is_some(),
            };
            within
                .as_ref()
                .is_none_or(|paths| paths.contains(&change.path))
                && !spared.contains(&text(&change.path))
                && !(is_revert && raised_no_card)
        };
        let is_hidden = self.hiding();
        let authorship = self.authorship_since(wish, now)?;
        self.checkpoints.select(&Request {
            now,
            target: wish.target(),
            is_meant: &is_meant,
            is_kept: &|path| is_in_any(path, &wish.keep) || is_hidden(path),
            is_taken: &|path| is_in_any(path, &wish.take),
            foreign: &authorship.foreign,
            is_own: &|path| authorship.is_incomplete || !authorship.is_only_foreign(path),
            // A revert's card has named its files.
            is_previewed: is_previewed || is_revert,
        })
    }

    fn authorship_since(&self, wish: &Wish, now: &str) -> io::Result<Authorship> {
        let checkpoint = wish
            .amended
            .iter()
            .flat_map(|amended| &amended.spans)
            .next()
            .map_or("", |span| &span.after);
        let start = Start {
            sequence: wish.sequence,
            checkpoint,
            is_outside_agent: wish.is_outside_agent,
        };
        let all: Vec<Stretch> = wish
            .amended
            .iter()
            .cloned()
            .chain(stretches(&wish.log, start, now))
            .collect();
        let mut authorship = self.authorship(&all);
        if authorship.is_incomplete {
            let touched = self.checkpoints.touched(now, wish.target())?;
            authorship
                .foreign
                .extend(touched.into_iter().map(|path| (path, now.to_owned())));
        }
        Ok(authorship)
    }
}
