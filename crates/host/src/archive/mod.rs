//! Each workspace's checkpoints, as sessions use them. Nothing here decides: it looks, and restores what it is told to.

mod changes;
mod inspect;
mod restore;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;
use std::{fs, io};

use checkpoints::{Checkpoints, Limits, Rules};
use protocol::{CheckpointCause, Reason, Refusal, Span, Uncovered};
use sandbox::Sandbox;
use session::{Chore, Input, Sighting, Watch};
use wording::say;

use self::changes::Cache;
use crate::outfit::is_older;

/// The checkpoints of a workspace that has not changed for this long are deleted.
const LIFE: Duration = Duration::from_secs(90 * 24 * 3600);
/// The extension of a git directory that is on its way out.
const DOOMED: &str = "doomed";
const UNCOVERED_NAMED: usize = 20;

/// By git directory. One stays in memory for as long as one of its sessions does.
type Open = Mutex<HashMap<PathBuf, Weak<Archive>>>;

pub(crate) struct Archives {
    folder: PathBuf,
    sandbox: Arc<Sandbox>,
    open: Arc<Open>,
}

pub(crate) struct Archive {
    checkpoints: Checkpoints,
    sandbox: Arc<Sandbox>,
    cache: Cache,
}

impl Archives {
    pub fn new(folder: PathBuf, sandbox: Arc<Sandbox>) -> Self {
        let open = Arc::<Open>::default();
        let archives = Self { folder: folder.clone(), sandbox, open: open.clone() };
        std::thread::spawn(move || sweep(&folder, &open));
        archives
    }

    pub fn of(&self, workspace: &str) -> Arc<Archive> {
        let git_dir = self.git_dir(workspace);
        let mut open = lock(&self.open);
        open.get(&git_dir).and_then(Weak::upgrade).unwrap_or_else(|| {
            let checkpoints = Checkpoints::new(&git_dir, Path::new(workspace), Limits::default());
            let archive = Arc::new(Archive { checkpoints, sandbox: self.sandbox.clone(), cache: Cache::default() });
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
    pub async fn do_chore(self: Arc<Self>, chore: Chore, watch: Watch) -> Input {
        match chore {
            Chore::Restore(sequence, restore) => Input::Restored(self.restore(sequence, restore).await),
            Chore::Checkpoint(sequence, asked) => {
                let is_for_report = asked.cause() != CheckpointCause::Turn;
                let sighting = self.with(move |archive| {
                    let mut sighting = archive.look(None, &watch)?;
                    if let Some(baseline) = watch.baseline.filter(|_| is_for_report) {
                        let span = Span::new(&baseline, &sighting.span.after);
                        let changes = archive.checkpoints.changes(&span.before, &span.after, Some(&baseline))?;
                        sighting.since_approval = Some(archive.describe(span, &changes));
                    }
                    Ok(sighting)
                });
                Input::Checkpointed { sequence, sighting: sighting.await.unwrap_or_else(blind) }
            }
        }
    }

    /// Takes a checkpoint before `work` and one after it. It is done whether or not they can be taken.
    pub async fn around<T>(self: Arc<Self>, watch: Watch, work: impl Future<Output = T>) -> (T, Sighting) {
        let own = watch.clone();
        let before = self.with(move |archive| archive.take(rules(&own)).or_else(|error| own.since.ok_or(error))).await;
        let result = work.await;
        (result, self.with(move |archive| archive.look(Some(before?), &watch)).await.unwrap_or_else(blind))
    }

    /// What has changed since `Watch::since`.
    pub async fn look_since(self: &Arc<Self>, watch: Watch) -> Sighting {
        self.with(move |archive| archive.look(watch.since.clone(), &watch)).await.unwrap_or_else(blind)
    }

    /// Runs blocking work on it.
    async fn with<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let archive = self.clone();
        tokio::task::spawn_blocking(move || work(&archive)).await?
    }

    fn take(&self, rules: Rules<'_>) -> io::Result<String> {
        Ok(self.checkpoints.take(rules, &self.sandbox.hidden())?.id)
    }

    fn look(&self, before: Option<String>, watch: &Watch) -> io::Result<Sighting> {
        let taken = self.checkpoints.take(rules(watch), &self.sandbox.hidden())?;
        let span = Span::new(before.unwrap_or(taken.id.clone()), taken.id);
        let watched = Span::new(watch.since.as_ref().unwrap_or(&span.before), &span.after);
        let changes = match watch.baseline.as_deref().filter(|_| !watched.is_empty()) {
            Some(baseline) => self.checkpoints.changes(&watched.before, &watched.after, Some(baseline))?,
            None => Vec::new(),
        };
        let files = changes.iter().filter(|change| change.is_of_file());
        let named = taken.uncovered.iter().take(UNCOVERED_NAMED).map(|path| text(path)).collect();
        let uncovered = Uncovered { files: named, count: taken.uncovered.len() as u32, error: String::new() };
        Ok(Sighting {
            span,
            watched,
            changed: files.map(|change| text(&change.path)).collect(),
            uncovered,
            since_approval: None,
        })
    }
}

/// Deletes the checkpoints that have outlived [`LIFE`]. Sessions start meanwhile, and must neither wait for that nor
/// see half a git directory, so each is first moved out of their way.
fn sweep(folder: &Path, open: &Open) {
    let git_dirs = || fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    for git_dir in git_dirs() {
        let open = lock(open);
        if !open.contains_key(&git_dir) && is_older(&git_dir.join("refs/checkpoints"), LIFE) {
            let _ = fs::rename(&git_dir, git_dir.with_extension(DOOMED));
        }
    }
    for git_dir in git_dirs().filter(|git_dir| git_dir.extension().is_some_and(|extension| extension == DOOMED)) {
        let _ = fs::remove_dir_all(git_dir);
    }
}

fn rules(watch: &Watch) -> Rules<'_> {
    watch.baseline.as_deref().map_or(Rules::Current, Rules::Loosest)
}

fn blind(error: io::Error) -> Sighting {
    Sighting { uncovered: Uncovered { error: error.to_string(), ..Uncovered::default() }, ..Sighting::default() }
}

fn refusal(error: io::Error) -> Refusal {
    let reason = if error.kind() == io::ErrorKind::NotFound { Reason::NotFound } else { Reason::Invalid };
    Refusal::new(reason, say!("The checkpoints cannot be used for that: {error}."))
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
        for (name, age) in names.into_iter().zip([LIFE * 2, Duration::ZERO, LIFE * 2, LIFE / 2]) {
            let refs = folder.path().join(name).join("refs/checkpoints");
            fs::create_dir_all(&refs).unwrap();
            fs::File::open(refs).unwrap().set_modified(SystemTime::now() - age).unwrap();
        }

        sweep(folder.path(), &Mutex::new(HashMap::from([(folder.path().join("in-use"), Weak::new())])));

        assert_eq!(names.map(|name| folder.path().join(name).exists()), [false, false, true, true]);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
