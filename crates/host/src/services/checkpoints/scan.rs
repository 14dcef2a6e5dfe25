//! Scanning the workspace for a session: taking a checkpoint, and saying what has changed.
//!
//! *Litter* is the cache folders that a plan's commands have made. Nothing in them is a change.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use checkpoints::{Change, Checkpoint, CompareWith, Importance, Method};
use i18n::Message;
use policy::FileSet;
use protocol::limits::FILES;
use protocol::{Contract, SessionId, Span, Uncovered};
use session::rewind::{Author, Period};
use session::{ScanOptions, WorkspaceScan};

use super::activity::Tick;
use super::{ActivityGuard, ActivityKind, WorkspaceCheckpoints, is_in_any, path_text};
use crate::util::WireText;

/// A scan names this many of the files that its checkpoint does not cover.
const MAX_UNCOVERED_NAMED: usize = 20;

/// Who scans, and for what.
#[derive(Clone)]
pub(super) struct ScanRequest {
    pub session: SessionId,
    pub scan_options: ScanOptions,
    pub method: Method,
    /// The files that a file tool is changing.
    pub files: Vec<String>,
    /// When the watched span began.
    pub since: Tick,
}

impl WorkspaceCheckpoints {
    /// Notes work that has no checkpoints of its own: a job, or an outside agent's turn.
    pub fn note_running(&self, session: &SessionId) -> ActivityGuard {
        self.activity.begin(session, ActivityKind::Running, "")
    }

    /// Takes a checkpoint by file events, and says what has changed since `ScanOptions::since`.
    pub async fn scan_since(
        self: &Arc<Self>,
        session: &SessionId,
        scan_options: ScanOptions,
    ) -> WorkspaceScan {
        self.scan_from(
            session,
            scan_options.since.clone(),
            scan_options,
            Method::Events,
        )
        .await
    }

    /// Does the same as [`Self::scan_since`] by a full scan, and the session's own span is empty.
    pub async fn scan_now(
        self: &Arc<Self>,
        session: &SessionId,
        scan_options: ScanOptions,
    ) -> WorkspaceScan {
        self.scan_from(session, None, scan_options, Method::FullScan)
            .await
    }

    async fn scan_from(
        self: &Arc<Self>,
        session: &SessionId,
        before: Option<String>,
        scan_options: ScanOptions,
        method: Method,
    ) -> WorkspaceScan {
        let request = ScanRequest {
            session: session.clone(),
            scan_options,
            method,
            files: Vec::new(),
            since: self.activity.note_scan(session).previous,
        };
        let scan = self.blocking(move |this| this.scan(before, &request)).await;
        scan.unwrap_or_else(failed_scan)
    }

    /// Takes a checkpoint under the rules of the plan that is being carried out, if one is.
    pub(super) fn take_for(&self, request: &ScanRequest) -> io::Result<Checkpoint> {
        self.take_under_plan(request.method, &request.scan_options, &request.files)
    }

    /// Does the same as [`Self::take_for`] by a full scan, for what must miss nothing.
    pub(super) fn take_fully(&self, scan_options: &ScanOptions) -> io::Result<Checkpoint> {
        self.take_under_plan(Method::FullScan, scan_options, &[])
    }

    fn take_under_plan(
        &self,
        method: Method,
        scan_options: &ScanOptions,
        edited: &[String],
    ) -> io::Result<Checkpoint> {
        let compare_with = self.baseline(scan_options).map(CompareWith::Baseline);
        self.take(method, compare_with, &planned_paths(scan_options), edited)
    }

    /// Returns the plan's baseline, unless it is gone, as after a backup has been restored. Calls
    /// are then still watched one by one.
    pub(super) fn baseline<'a>(&self, scan_options: &'a ScanOptions) -> Option<&'a str> {
        let baseline = scan_options.baseline.as_deref();
        baseline.filter(|baseline| self.snapshots.has(baseline))
    }

    /// Takes a checkpoint. The session's own span starts at `before`, or else is empty.
    pub(super) fn scan(
        &self,
        before: Option<String>,
        request: &ScanRequest,
    ) -> io::Result<WorkspaceScan> {
        let scan_options = &request.scan_options;
        let checkpoint = self.take_for(request)?;
        let now = &checkpoint.id;
        let span = Span::new(self.existing_or(before.as_deref(), now), now);
        let watched = Span::new(
            self.existing_or(scan_options.since.as_deref(), &span.before),
            now,
        );
        let overlaps = self.activity.overlaps(&request.session, request.since, now);

        // With a job running, the watched span holds more than the file tool's own work.
        let is_only_a_save = watched == span && !request.files.is_empty();
        let saved_files = is_only_a_save.then(|| request.files.clone());
        let authorship = self.authorship(&[Period {
            spans: vec![watched.clone()],
            author: Author::Session {
                files: saved_files,
                overlaps: overlaps.clone(),
            },
        }]);
        let mut changes = self.visible_changes(&watched.before, now)?;
        changes.retain(|change| !authorship.is_only_foreign(&change.path));

        let made_by_commands: &[Change] = if is_only_a_save { &[] } else { &changes };
        let litter = self.litter(scan_options, now, made_by_commands);
        retain_worth_showing(&mut changes, &litter, scan_options.contract.as_ref());

        Ok(WorkspaceScan {
            is_trivial: changes.is_empty(),
            changed: self.paths_under_fence(changes, scan_options, now)?,
            uncovered: describe_uncovered(&checkpoint),
            span,
            watched,
            overlaps,
            litter,
            ..WorkspaceScan::default()
        })
    }

    /// Returns `checkpoint` if it still exists, and otherwise `fallback`.
    fn existing_or<'a>(&self, checkpoint: Option<&'a str>, fallback: &'a str) -> &'a str {
        match checkpoint {
            Some(checkpoint) if self.snapshots.has(checkpoint) => checkpoint,
            _ => fallback,
        }
    }

    /// Returns the plan's litter that is still litter, and the cache folders that `changes` make.
    pub(super) fn litter(
        &self,
        scan_options: &ScanOptions,
        now: &str,
        changes: &[Change],
    ) -> Vec<String> {
        let mut litter = match &scan_options.contract {
            Some(contract) => contract.litter.clone(),
            None => Vec::new(),
        };
        litter.retain(|folder| {
            let entry = self.snapshots.entry(now, Path::new(folder));
            matches!(entry, Ok(Some(entry)) if entry.is_cache())
        });

        for change in changes {
            let is_new_cache =
                change.before.is_none() && change.after.is_some_and(|entry| entry.is_cache());
            // A folder that was there at approval is the user's, also if a command has removed it
            // and made it again.
            if is_new_cache
                && litter.len() < FILES
                && !is_in_any(&change.path, &litter)
                && !self.existed_at_approval(scan_options, &change.path)
                && let Some(folder) = change.path.to_str()
            {
                litter.push(folder.to_owned());
            }
        }

        // What a plan lists, or a file tool was allowed to write, is work.
        let planned = planned_paths(scan_options);
        litter.retain(|folder| {
            !planned
                .iter()
                .any(|path| Path::new(path).starts_with(folder))
        });
        litter
    }

    fn existed_at_approval(&self, scan_options: &ScanOptions, path: &Path) -> bool {
        let Some(baseline) = self.baseline(scan_options) else {
            return false;
        };
        matches!(self.snapshots.entry(baseline, path), Ok(Some(_)))
    }

    /// Returns the paths of the changes in which the fence has a say. Of what git ignores, and of
    /// git's own records, it guards only what was there at approval.
    fn paths_under_fence(
        &self,
        mut changes: Vec<Change>,
        scan_options: &ScanOptions,
        now: &str,
    ) -> io::Result<Vec<String>> {
        let is_work = |change: &Change| change.importance == Importance::Work;
        changes.retain(|change| is_work(change) || change.before.is_some());

        if !changes.iter().all(is_work)
            && let Some(baseline) = self.baseline(scan_options)
        {
            let harmed: HashSet<PathBuf> = self
                .visible_changes(baseline, now)?
                .into_iter()
                .filter(|change| change.before.is_some())
                .map(|change| change.path)
                .collect();
            changes.retain(|change| is_work(change) || harmed.contains(&change.path));
        }
        Ok(changes
            .iter()
            .map(|change| path_text(&change.path))
            .collect())
    }
}

/// Keeps the changes to files that are neither litter nor disposable. A disposable file is kept if
/// the plan names it by a pattern such as `*.log`.
pub(super) fn retain_worth_showing(
    changes: &mut Vec<Change>,
    litter: &[String],
    contract: Option<&Contract>,
) {
    let fence = contract.and_then(|contract| contract.fence.as_ref());
    let named = fence.map(FileSet::named_by);
    let is_named = |path: &Path| {
        named
            .as_ref()
            .is_some_and(|named| named.contains(&path_text(path)))
    };
    changes.retain(|change| {
        change.affects_file()
            && !is_in_any(&change.path, litter)
            && (change.importance != Importance::Disposable || is_named(&change.path))
    });
}

/// Returns the files and folders that the plan lists.
pub(super) fn planned_paths(scan_options: &ScanOptions) -> Vec<String> {
    let contract = scan_options.contract.as_ref();
    let fence = contract.and_then(|contract| contract.fence.as_ref());
    fence.map(FileSet::roots).unwrap_or_default()
}

/// Returns a scan that says only why no checkpoint could be taken.
pub(super) fn failed_scan(error: io::Error) -> WorkspaceScan {
    let error = WireText::new(&Message::from_error(&error));
    WorkspaceScan {
        uncovered: Uncovered {
            error: error.english,
            error_translation: error.translation,
            ..Uncovered::default()
        },
        ..WorkspaceScan::default()
    }
}

fn describe_uncovered(checkpoint: &Checkpoint) -> Uncovered {
    let named = checkpoint.uncovered.iter().take(MAX_UNCOVERED_NAMED);
    Uncovered {
        files: named.map(|path| path_text(path)).collect(),
        count: checkpoint.uncovered.len() as u32,
        ..Uncovered::default()
    }
}
