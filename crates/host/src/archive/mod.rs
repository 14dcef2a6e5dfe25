//! Each workspace's checkpoints, as sessions use them. Nothing here decides: it looks, and restores what it is told to.

mod authorship;
mod changes;
mod inner_repositories;
mod inspect;
mod ledger;
mod report;
mod restore;
mod secrets;
mod watching;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;
use std::{fs, io};

use checkpoints::{Change, Checkpoints, Like, Limits, Scope, Taken};
use protocol::{Reason, Refusal};
use sandbox::Sandbox;
use wording::say;

use self::changes::Cache;
use self::inner_repositories::InnerRepositories;
use self::ledger::Ledger;
pub(crate) use self::ledger::{Activity, Doing};
pub(crate) use self::restore::{Prepared, Wish};
use self::secrets::Secrets;
pub(crate) use self::watching::WatchedCall;
use crate::outfit::is_older;

/// The checkpoints of a workspace that has not changed for this long are deleted.
const LIFE: Duration = Duration::from_secs(90 * 24 * 3600);
/// The extension of a git directory that is on its way out.
const DOOMED: &str = "doomed";

/// By git directory. One stays in memory for as long as one of its sessions does.
type Open = Mutex<HashMap<PathBuf, Weak<Archive>>>;

pub(crate) struct Archives {
    folder: PathBuf,
    sandbox: Arc<Sandbox>,
    open: Arc<Open>,
}

pub(crate) struct Archive {
    workspace: PathBuf,
    checkpoints: Checkpoints,
    sandbox: Arc<Sandbox>,
    cache: Cache,
    ledger: Ledger,
    secrets: Secrets,
    pub inner_repositories: InnerRepositories,
}

impl Archives {
    pub fn new(folder: PathBuf, sandbox: Arc<Sandbox>) -> Self {
        let open = Arc::<Open>::default();
        let archives = Self {
            folder: folder.clone(),
            sandbox,
            open: open.clone(),
        };
        std::thread::spawn(move || sweep(&folder, &open));
        archives
    }

    pub fn of(&self, workspace: &str) -> Arc<Archive> {
        let git_dir = self.git_dir(workspace);
        let mut open = lock(&self.open);
        open.get(&git_dir)
            .and_then(Weak::upgrade)
            .unwrap_or_else(|| {
                let checkpoints =
                    Checkpoints::new(&git_dir, Path::new(workspace), Limits::default());
                let archive = Arc::new(Archive {
                    workspace: workspace.into(),
                    checkpoints,
                    sandbox: self.sandbox.clone(),
                    cache: Cache::default(),
                    ledger: Ledger::default(),
                    secrets: Secrets::default(),
                    inner_repositories: InnerRepositories::default(),
                });
                open.retain(|_, known| known.strong_count() > 0);
                open.insert(git_dir, Arc::downgrade(&archive));
                archive
            })
    }

    /// Deletes a workspace's checkpoints. It blocks.
    pub fn discard(&self, workspace: &str) {
        let git_dir = self.git_dir(workspace);
        let mut open = lock(&self.open);
        open.remove(&git_dir);
        let _ = fs::remove_dir_all(git_dir);
    }

    fn git_dir(&self, workspace: &str) -> PathBuf {
        self.folder.join(crate::name_after(workspace, 12))
    }
}

impl Archive {
    /// Runs blocking work on it.
    async fn with<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let archive = self.clone();
        tokio::task::spawn_blocking(move || work(&archive)).await?
    }

    /// `wanted` are the plan's files and folders, and `edited` is the file that a file tool is changing.
    fn take(
        &self,
        like: Option<Like<'_>>,
        wanted: &[String],
        edited: Option<&Path>,
    ) -> io::Result<Taken> {
        let wanted: Vec<PathBuf> = wanted.iter().map(PathBuf::from).collect();
        let hidden = self.sandbox.hidden();
        let repository = sandbox::git_directory(&self.workspace);
        let repository = repository
            .as_deref()
            .filter(|folder| !hidden.iter().any(|secret| folder.starts_with(secret)));
        let taken = self.checkpoints.take(&Scope {
            like,
            wanted: &wanted,
            edited,
            hidden: &hidden,
            repository,
        })?;
        self.secrets.note_env_files(&taken.env_files);
        self.inner_repositories.note_found(&taken.repositories);
        Ok(taken)
    }

    /// What has changed between two checkpoints. An older one may hold a file that has been hidden since.
    fn changes(&self, before: &str, after: &str) -> io::Result<Vec<Change>> {
        let mut changes = self.checkpoints.changes(before, after)?;
        let is_hidden = self.hiding();
        changes.retain(|change| !is_hidden(&change.path));
        Ok(changes)
    }

    /// Tells whether a path of the workspace is one that nobody may be shown.
    fn hiding(&self) -> impl Fn(&Path) -> bool + use<> {
        let inside = |path: PathBuf| Some(path.strip_prefix(&self.workspace).ok()?.to_owned());
        let hidden: Vec<PathBuf> = self
            .sandbox
            .hidden()
            .into_iter()
            .filter_map(inside)
            .collect();
        move |path| hidden.iter().any(|secret| path.starts_with(secret))
    }
}

/// Deletes the checkpoints that have outlived [`LIFE`]. Sessions start meanwhile, and must neither wait for that nor
/// see half a git directory, so each is first moved out of their way.
fn sweep(folder: &Path, open: &Open) {
    let git_dirs = || {
        fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
    };
    for git_dir in git_dirs() {
        let open = lock(open);
        if !open.contains_key(&git_dir) && is_older(&git_dir.join("refs/checkpoints"), LIFE) {
            let _ = fs::rename(&git_dir, git_dir.with_extension(DOOMED));
        }
    }
    for git_dir in git_dirs().filter(|git_dir| {
        git_dir
            .extension()
            .is_some_and(|extension| extension == DOOMED)
    }) {
        let _ = fs::remove_dir_all(git_dir);
    }
}

fn refusal(error: io::Error) -> Refusal {
    let reason = if error.kind() == io::ErrorKind::NotFound {
        Reason::NotFound
    } else {
        Reason::Invalid
    };
    Refusal::new(
        reason,
        say!("The checkpoints cannot be used for that: {error}."),
    )
}

/// Whether a path is one of these folders of the workspace, or in one.
fn is_in_any(path: &Path, folders: &[String]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn a_sweep_deletes_old_and_half_deleted_checkpoints_but_none_in_use() {
        let folder = tempfile::tempdir().unwrap();
        let names = ["old", "half.doomed", "in-use", "recent"];
        for (name, age) in names
            .into_iter()
            .zip([LIFE * 2, Duration::ZERO, LIFE * 2, LIFE / 2])
        {
            let refs = folder.path().join(name).join("refs/checkpoints");
            fs::create_dir_all(&refs).unwrap();
            fs::File::open(refs)
                .unwrap()
                .set_modified(SystemTime::now() - age)
                .unwrap();
        }

        sweep(
            folder.path(),
            &Mutex::new(HashMap::from([(folder.path().join("in-use"), Weak::new())])),
        );

        assert_eq!(
            names.map(|name| folder.path().join(name).exists()),
            [false, false, true, true]
        );
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
