//! Each workspace's checkpoints, as sessions use them. Nothing here decides: it scans the files,
//! and restores what it is told to.
//!
//! The `checkpoints` crate takes and compares snapshots. This adds what takes more than one
//! session or the host to know: who made each change, which paths are hidden, and which values are
//! secrets.

mod activity;
mod authorship;
mod changes;
mod histories;
mod inner_repositories;
mod masking;
mod registry;
mod report;
mod restore;
mod scan;
mod watched_call;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use checkpoints::{Change, Checkpoint, Checkpoints, CompareWith, Limits, Method, Scope};
use i18n::{Message, message};
use protocol::{Reason, Refusal};
use sandbox::Sandbox;

use self::activity::ActivityLog;
pub(crate) use self::activity::{ActivityGuard, ActivityKind};
use self::changes::DiffCache;
pub(crate) use self::histories::StoredVersion;
use self::inner_repositories::InnerRepositories;
use self::masking::WorkspaceSecrets;
pub(crate) use self::registry::CheckpointRegistry;
pub(crate) use self::restore::{PreparedRestore, RestoreOrder};
pub(crate) use self::watched_call::WatchedCall;

/// The checkpoints of one workspace, which all its sessions share.
pub(crate) struct WorkspaceCheckpoints {
    root: PathBuf,
    snapshots: Checkpoints,
    sandbox: Arc<Sandbox>,
    diff_cache: DiffCache,
    activity: ActivityLog,
    secrets: WorkspaceSecrets,
    pub inner_repositories: InnerRepositories,
}

/// The paths of a workspace that nobody may be shown.
struct HiddenPaths(Vec<PathBuf>);

impl HiddenPaths {
    fn contains(&self, path: &Path) -> bool {
        self.0.iter().any(|hidden| path.starts_with(hidden))
    }
}

impl WorkspaceCheckpoints {
    fn new(git_dir: &Path, root: &Path, sandbox: Arc<Sandbox>) -> Self {
        Self {
            root: root.to_owned(),
            snapshots: Checkpoints::new(git_dir, root, Limits::default()),
            sandbox,
            diff_cache: DiffCache::default(),
            activity: ActivityLog::default(),
            secrets: WorkspaceSecrets::default(),
            inner_repositories: InnerRepositories::default(),
        }
    }

    /// Runs `work` on a thread where it may block, as nearly every private method here does.
    async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let this = self.clone();
        tokio::task::spawn_blocking(move || work(&this)).await?
    }

    /// Takes a checkpoint. `wanted` are the plan's files and folders, and `edited` are the files
    /// that a file tool is changing.
    fn take(
        &self,
        method: Method,
        compare_with: Option<CompareWith<'_>>,
        wanted: &[String],
        edited: &[String],
    ) -> io::Result<Checkpoint> {
        let wanted: Vec<PathBuf> = wanted.iter().map(PathBuf::from).collect();
        let hidden = self.sandbox.hidden();
        let repository = sandbox::git_directory(&self.root)
            .filter(|git_dir| !hidden.iter().any(|secret| git_dir.starts_with(secret)));

        let checkpoint = self.snapshots.take(&Scope {
            method,
            compare_with,
            wanted: &wanted,
            edited: &Vec::from_iter(edited.iter().map(PathBuf::from)),
            hidden: &hidden,
            repository: repository.as_deref(),
        })?;
        self.secrets.note_env_files(&checkpoint.env_files);
        self.inner_repositories.note_found(&checkpoint.repositories);
        Ok(checkpoint)
    }

    /// Returns what has changed between two checkpoints. An older one may hold a file that has been
    /// hidden since, and that is left out.
    fn visible_changes(&self, before: &str, after: &str) -> io::Result<Vec<Change>> {
        let mut changes = self.snapshots.changes(before, after)?;
        let hidden = self.hidden_paths();
        changes.retain(|change| !hidden.contains(&change.path));
        Ok(changes)
    }

    fn hidden_paths(&self) -> HiddenPaths {
        let hidden = self.sandbox.hidden();
        let inside = hidden
            .iter()
            .filter_map(|path| path.strip_prefix(&self.root).ok());
        HiddenPaths(inside.map(Path::to_owned).collect())
    }
}

/// Turns a failure to read or take checkpoints into the answer to a device.
pub(crate) fn refusal(error: io::Error) -> Refusal {
    let reason = if error.kind() == io::ErrorKind::NotFound {
        Reason::NotFound
    } else {
        Reason::Invalid
    };
    let cause = Message::from_error(&error);
    Refusal::new(reason, message!("host-checkpoints-unusable", cause = cause))
}

/// Says whether a path is one of these folders of the workspace, or is in one.
fn is_in_any(path: &Path, folders: &[String]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}

fn path_text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
