//! Looks at the workspace for a session: around its calls, and when its rules ask for a checkpoint.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use checkpoints::{Change, Like, Taken, Weight};
use protocol::limits::FILES;
use protocol::{SessionId, Span, Uncovered};
use session::rewind::{Author, Stretch};
use session::{FileSet, Watch, WorkspaceScan};

use super::ledger::Tick;
use super::{Activity, Archive, Doing, is_in_any, text};

const UNCOVERED_NAMED: usize = 20;

/// A call that is being watched. Dropping it ends the watch with no second checkpoint.
pub(crate) struct WatchedCall {
    archive: Arc<Archive>,
    look: Look,
    activity: Option<Activity>,
    /// The checkpoint from just before the call.
    before: io::Result<String>,
    /// The repositories that it found.
    repositories: Vec<PathBuf>,
}

/// Who looks, and at what.
#[derive(Clone)]
struct Look {
    session: SessionId,
    watch: Watch,
    /// The file that a file tool is changing.
    file: Option<String>,
    /// When the watched span began.
    since: Tick,
}

impl Archive {
    /// Takes a checkpoint before a call. With no `doing`, the call itself can change nothing.
    pub async fn watch_call(
        self: &Arc<Self>,
        session: &SessionId,
        watch: Watch,
        doing: Option<Doing>,
    ) -> WatchedCall {
        let (now, last_look) = self.ledger.look(session);
        let file = if let Some(Doing::Saving(path)) = &doing {
            Some(path.clone())
        } else {
            None
        };
        let since = if watch.since.is_some() {
            last_look
        } else {
            now
        };
        let look = Look {
            session: session.clone(),
            watch,
            file,
            since,
        };
        let own = look.clone();
        let before =
            self.with(
                move |archive| match archive.take_for(&own.watch, own.file.as_deref()) {
                    Ok(taken) => Ok(taken.id),
                    Err(error) => own.watch.since.ok_or(error),
                },
            );
        let before = before.await;
        let activity = doing.map(|doing| {
            self.ledger
                .begin(session, doing, before.as_deref().unwrap_or_default())
        });
        WatchedCall {
            archive: self.clone(),
            look,
            activity,
            before,
            repositories: self.inner_repositories.found(),
        }
    }

    /// For work that has no checkpoints of its own: a job, or an outside agent's turn.
    pub fn note_running(&self, session: &SessionId) -> Activity {
        self.ledger.begin(session, Doing::Running, "")
    }

    /// Takes a checkpoint, and says what has changed since `Watch::since`.
    pub async fn look_since(self: &Arc<Self>, session: &SessionId, watch: Watch) -> WorkspaceScan {
        self.look_from(session, watch.since.clone(), watch).await
    }

    /// The same, but the session's own span is empty.
    pub async fn look_now(self: &Arc<Self>, session: &SessionId, watch: Watch) -> WorkspaceScan {
        self.look_from(session, None, watch).await
    }

    async fn look_from(
        self: &Arc<Self>,
        session: &SessionId,
        before: Option<String>,
        watch: Watch,
    ) -> WorkspaceScan {
        let look = Look {
            session: session.clone(),
            watch,
            file: None,
            since: self.ledger.look(session).1,
        };
        self.with(move |archive| archive.look(before, &look))
            .await
            .unwrap_or_else(blind)
    }

    pub(super) fn take_for(&self, watch: &Watch, edited: Option<&str>) -> io::Result<Taken> {
        self.take(
            self.baseline(watch).map(Like::Baseline),
            &wanted(watch),
            edited.map(Path::new),
        )
    }

    /// With a baseline that is gone, as after a backup has been restored, calls are still watched one by one.
    fn baseline<'a>(&self, watch: &'a Watch) -> Option<&'a str> {
        watch
            .baseline
            .as_deref()
            .filter(|baseline| self.checkpoints.has(baseline))
    }

    fn look(&self, before: Option<String>, look: &Look) -> io::Result<WorkspaceScan> {
        let Look {
            session,
            watch,
            file,
            since,
        } = look;
        let taken = self.take_for(watch, file.as_deref())?;
        let is_there = |checkpoint: &String| self.checkpoints.has(checkpoint);
        let span = Span::new(
            before.filter(is_there).unwrap_or(taken.id.clone()),
            taken.id,
        );
        let watched = Span::new(
            watch
                .since
                .clone()
                .filter(is_there)
                .unwrap_or(span.before.clone()),
            &span.after,
        );
        let overlaps = self.ledger.overlaps(session, *since, &span.after);

        // With a job running, the watched span holds more than the file tool's own work.
        let author = Author::Session {
            file: file.clone().filter(|_| watched == span),
            overlaps: overlaps.clone(),
        };
        let authorship = self.authorship(&[Stretch {
            spans: vec![watched.clone()],
            author,
        }]);
        let mut changes = self.changes(&watched.before, &watched.after)?;
        changes.retain(|change| !authorship.is_only_foreign(&change.path));
        let litter = self.litter(
            watch,
            &span.after,
            if file.is_some() && watched == span {
                &[]
            } else {
                &changes
            },
        );
        let named = watch
            .contract
            .as_ref()
            .and_then(|contract| contract.fence.as_ref())
            .map(FileSet::named_by);
        changes.retain(|change| is_news(change, &litter, named.as_ref()));

        let named = taken
            .uncovered
            .iter()
            .take(UNCOVERED_NAMED)
            .map(|path| text(path))
            .collect();
        Ok(WorkspaceScan {
            is_trivial: changes.is_empty(),
            changed: self.for_the_fence(changes, watch, &span.after)?,
            uncovered: Uncovered {
                error_translation: None,
                files: named,
                count: taken.uncovered.len() as u32,
                error: String::new(),
            },
            span,
            watched,
            overlaps,
            litter,
            ..WorkspaceScan::default()
        })
    }

    /// The plan's litter that is still litter, and the cache folders that a command has just made.
    fn litter(&self, watch: &Watch, now: &str, changes: &[Change]) -> Vec<String> {
        let is_cache = |folder: &String| {
            self.checkpoints
                .entry(now, Path::new(folder))
                .is_ok_and(|entry| entry.is_some_and(|entry| entry.is_cache()))
        };
        let mut litter: Vec<String> = watch
            .contract
            .iter()
            .flat_map(|contract| contract.litter.clone())
            .filter(is_cache)
            .collect();
        // A folder that was there at approval is the user's, also if a command has removed it and made it again.
        let was_there = |path: &Path| {
            self.baseline(watch).is_some_and(|baseline| {
                self.checkpoints
                    .entry(baseline, path)
                    .is_ok_and(|entry| entry.is_some())
            })
        };
        for change in changes.iter().filter(|change| {
            change.before.is_none() && change.after.is_some_and(|entry| entry.is_cache())
        }) {
            if litter.len() < FILES && !is_in_any(&change.path, &litter) && !was_there(&change.path)
            {
                litter.extend(change.path.to_str().map(str::to_owned));
            }
        }
        // What a plan lists, or a file tool was allowed to write, is work.
        let wanted = wanted(watch);
        litter.retain(|folder| {
            !wanted
                .iter()
                .any(|path| Path::new(path).starts_with(folder))
        });
        litter
    }

    /// Of what git ignores, and of its own records, the fence guards only what was there at approval.
    fn for_the_fence(
        &self,
        mut changes: Vec<Change>,
        watch: &Watch,
        now: &str,
    ) -> io::Result<Vec<String>> {
        changes.retain(|change| change.weight == Weight::Work || change.before.is_some());
        if let Some(baseline) = self
            .baseline(watch)
            .filter(|_| changes.iter().any(|change| change.weight != Weight::Work))
        {
            let since_approval = self
                .changes(baseline, now)?
                .into_iter()
                .filter(|change| change.before.is_some());
            let harmed: HashSet<PathBuf> = since_approval.map(|change| change.path).collect();
            changes.retain(|change| change.weight == Weight::Work || harmed.contains(&change.path));
        }
        Ok(changes.iter().map(|change| text(&change.path)).collect())
    }
}

impl WatchedCall {
    /// The folders that a check must not see: whatever a command put there has been shown to nobody, so it must not decide
    /// the check's result. A folder that the user's own rules ignore stays, since a build keeps its work there, but Python
    /// would run what is in any `__pycache__`.
    pub async fn unreviewed_folders(&self) -> Vec<String> {
        let (watch, now) = (
            self.look.watch.clone(),
            self.before.as_deref().unwrap_or_default().to_owned(),
        );
        let folders = self.archive.with(move |archive| {
            let Some(baseline) = archive.baseline(&watch) else {
                return Ok(Vec::new());
            };
            let litter = archive.litter(&watch, &now, &[]);
            let mut folders = Vec::new();
            for change in archive
                .changes(baseline, &now)?
                .into_iter()
                .filter(|change| change.after.is_some())
            {
                let is_litter =
                    change.weight == Weight::Work && litter.contains(&text(&change.path));
                let bytecode = change
                    .path
                    .parent()
                    .filter(|folder| folder.ends_with("__pycache__"));
                let folder = bytecode
                    .filter(|_| change.weight == Weight::Disposable)
                    .or(is_litter.then_some(&change.path));
                if let Some(folder) =
                    folder.filter(|folder| folders.len() < FILES && !is_in_any(folder, &folders))
                {
                    folders.push(text(folder));
                }
            }
            Ok(folders)
        });
        folders.await.unwrap_or_default()
    }

    /// Takes a checkpoint after the call.
    pub async fn end(self) -> WorkspaceScan {
        let Self {
            archive,
            look,
            activity,
            before,
            repositories,
        } = self;
        archive.ledger.look(&look.session);
        let sighting = archive
            .with(move |archive| archive.look(Some(before?), &look))
            .await
            .unwrap_or_else(blind);
        if let Some(activity) = activity {
            archive.inner_repositories.note_made_since(&repositories);
            activity.end(&sighting.span.after);
        }
        sighting
    }
}

/// Whether a change is worth showing. `named` are the files that the plan names by a pattern such as `*.log`.
pub(super) fn is_news(change: &Change, litter: &[String], named: Option<&FileSet>) -> bool {
    let is_named = || named.is_some_and(|named| named.contains(&text(&change.path)));
    change.is_of_file()
        && !is_in_any(&change.path, litter)
        && (change.weight != Weight::Disposable || is_named())
}

/// The files and folders that the plan lists.
pub(super) fn wanted(watch: &Watch) -> Vec<String> {
    watch
        .contract
        .as_ref()
        .and_then(|contract| contract.fence.as_ref())
        .map(FileSet::roots)
        .unwrap_or_default()
}

fn blind(error: io::Error) -> WorkspaceScan {
    WorkspaceScan {
        uncovered: Uncovered {
            error: error.to_string(),
            ..Uncovered::default()
        },
        ..WorkspaceScan::default()
    }
}
