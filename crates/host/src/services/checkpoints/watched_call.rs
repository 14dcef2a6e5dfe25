//! The checkpoints before and after one tool call.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use checkpoints::{Change, Importance, Method};
use protocol::SessionId;
use protocol::limits::FILES;
use session::{ScanOptions, WorkspaceScan};

use super::scan::{ScanRequest, failed_scan};
use super::{ActivityGuard, ActivityKind, WorkspaceCheckpoints, is_in_any, path_text};

/// A call that is being watched. Dropping it ends the watch with no second checkpoint.
pub(crate) struct WatchedCall {
    checkpoints: Arc<WorkspaceCheckpoints>,
    request: ScanRequest,
    activity: Option<ActivityGuard>,
    /// The checkpoint from just before the call.
    before: io::Result<String>,
    /// The inner repositories that this checkpoint found.
    repositories_before: Vec<PathBuf>,
}

impl WorkspaceCheckpoints {
    /// Takes a checkpoint before a call. With no `activity`, the call itself can change nothing.
    pub async fn watch_call(
        self: &Arc<Self>,
        session: &SessionId,
        scan_options: ScanOptions,
        activity: Option<ActivityKind>,
    ) -> WatchedCall {
        let ticks = self.activity.note_scan(session);
        let since = if scan_options.since.is_some() {
            ticks.previous
        } else {
            ticks.current
        };
        let files = match &activity {
            Some(ActivityKind::Saving(paths)) => paths.clone(),
            Some(ActivityKind::Running) | None => Vec::new(),
        };
        let request = ScanRequest {
            session: session.clone(),
            scan_options,
            method: Method::Events,
            files,
            since,
        };

        let before = self.take_before_call(request.clone()).await;
        let checkpoint = before.as_deref().unwrap_or_default();
        let activity = activity.map(|kind| self.activity.begin(session, kind, checkpoint));
        WatchedCall {
            checkpoints: self.clone(),
            request,
            activity,
            before,
            repositories_before: self.inner_repositories.found(),
        }
    }

    /// If no checkpoint can be taken, the one that is being watched from stands in for it.
    async fn take_before_call(self: &Arc<Self>, request: ScanRequest) -> io::Result<String> {
        self.blocking(move |this| match this.take_for(&request) {
            Ok(checkpoint) => Ok(checkpoint.id),
            Err(error) => request.scan_options.since.ok_or(error),
        })
        .await
    }

    fn find_unreviewed_folders(
        &self,
        scan_options: &ScanOptions,
        now: &str,
    ) -> io::Result<Vec<String>> {
        let Some(baseline) = self.baseline(scan_options) else {
            return Ok(Vec::new());
        };
        let litter = self.litter(scan_options, now, &[]);

        let mut folders = Vec::new();
        for change in self.visible_changes(baseline, now)? {
            if let Some(folder) = unreviewed_folder(&change, &litter)
                && folders.len() < FILES
                && !is_in_any(folder, &folders)
            {
                folders.push(path_text(folder));
            }
        }
        Ok(folders)
    }
}

impl WatchedCall {
    /// Returns the folders that a check must not see. Whatever a command put there has been shown
    /// to nobody, so it must not decide the check's result.
    pub async fn unreviewed_folders(&self) -> Vec<String> {
        let scan_options = self.request.scan_options.clone();
        let now = self.before.as_deref().unwrap_or_default().to_owned();
        self.checkpoints
            .blocking(move |this| this.find_unreviewed_folders(&scan_options, &now))
            .await
            .unwrap_or_default()
    }

    /// Takes a checkpoint after the call, and says what has changed.
    pub async fn end(self) -> WorkspaceScan {
        let Self {
            checkpoints,
            request,
            activity,
            before,
            repositories_before,
        } = self;

        checkpoints.activity.note_scan(&request.session);
        let scan = checkpoints
            .blocking(move |this| this.scan(Some(before?), &request))
            .await
            .unwrap_or_else(failed_scan);

        if let Some(activity) = activity {
            checkpoints
                .inner_repositories
                .note_made_since(&repositories_before);
            activity.end(&scan.span.after);
        }
        scan
    }
}

/// Returns the folder that a check must not see because of this change, if there is one.
///
/// A folder that the user's own rules ignore stays, since a build keeps its work there. But Python
/// would run what is in any `__pycache__`.
fn unreviewed_folder<'a>(change: &'a Change, litter: &[String]) -> Option<&'a Path> {
    let path = change.path.as_path();
    match change.importance {
        _ if change.after.is_none() => None,
        Importance::Disposable => path
            .parent()
            .filter(|folder| folder.ends_with("__pycache__")),
        Importance::Work if litter.contains(&path_text(path)) => Some(path),
        Importance::Work | Importance::Ignored => None,
    }
}
