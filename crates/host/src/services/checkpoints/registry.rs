//! Where each workspace's checkpoints are kept, and when they are deleted.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use sandbox::Sandbox;

use super::WorkspaceCheckpoints;
use crate::util::{is_older_than, lock, short_hash};

/// The checkpoints of a workspace that has not changed for this long are deleted.
const LIFETIME: Duration = Duration::from_secs(90 * 24 * 3600);
/// The extension of a git directory that is being deleted.
const DOOMED: &str = "doomed";

/// The workspaces in use, by git directory. One stays in memory for as long as any of its sessions.
type InUse = Mutex<HashMap<PathBuf, Weak<WorkspaceCheckpoints>>>;

/// Hands out the checkpoints of each workspace, so that its sessions all get the same.
pub(crate) struct CheckpointRegistry {
    /// The folder that holds a git directory for each workspace.
    folder: PathBuf,
    sandbox: Arc<Sandbox>,
    in_use: Arc<InUse>,
}

impl CheckpointRegistry {
    /// Starts to delete the checkpoints that are too old, in the background.
    pub fn new(folder: PathBuf, sandbox: Arc<Sandbox>) -> Self {
        let in_use = Arc::<InUse>::default();
        let registry = Self {
            folder: folder.clone(),
            sandbox,
            in_use: in_use.clone(),
        };
        std::thread::spawn(move || sweep(&folder, &in_use));
        registry
    }

    /// Returns a workspace's checkpoints.
    pub fn of(&self, workspace: &str) -> Arc<WorkspaceCheckpoints> {
        let git_dir = self.git_dir(workspace);
        let mut in_use = lock(&self.in_use);
        if let Some(shared) = in_use.get(&git_dir).and_then(Weak::upgrade) {
            return shared;
        }

        let opened =
            WorkspaceCheckpoints::new(&git_dir, Path::new(workspace), self.sandbox.clone());
        let opened = Arc::new(opened);
        in_use.retain(|_, known| known.strong_count() > 0);
        in_use.insert(git_dir, Arc::downgrade(&opened));
        opened
    }

    /// Deletes a workspace's checkpoints. It blocks.
    pub fn delete(&self, workspace: &str) {
        let git_dir = self.git_dir(workspace);
        let doomed = git_dir.with_extension(DOOMED);
        let _ = fs::remove_dir_all(&doomed);

        // It is moved first, so that no session waits for the deleting or opens half of it.
        let mut in_use = lock(&self.in_use);
        in_use.remove(&git_dir);
        let _ = fs::rename(git_dir, &doomed);
        drop(in_use);
        let _ = fs::remove_dir_all(doomed);
    }

    fn git_dir(&self, workspace: &str) -> PathBuf {
        self.folder.join(short_hash(workspace, 12))
    }
}

/// Deletes the checkpoints that have outlived [`LIFETIME`]. Sessions start meanwhile, and must
/// neither wait for that nor see half a git directory, so each is first moved out of their way.
fn sweep(folder: &Path, in_use: &InUse) {
    for git_dir in paths_in(folder) {
        let in_use = lock(in_use);
        let refs = git_dir.join("refs/checkpoints");
        if !in_use.contains_key(&git_dir) && is_older_than(&refs, LIFETIME) {
            let _ = fs::rename(&git_dir, git_dir.with_extension(DOOMED));
        }
    }

    for git_dir in paths_in(folder) {
        if git_dir.extension().is_some_and(|found| found == DOOMED) {
            let _ = fs::remove_dir_all(git_dir);
        }
    }
}

fn paths_in(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder) else {
        return Vec::new();
    };
    entries.flatten().map(|entry| entry.path()).collect()
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    fn make_git_dir(folder: &Path, name: &str, age: Duration) -> PathBuf {
        let git_dir = folder.join(name);
        let refs = git_dir.join("refs/checkpoints");
        fs::create_dir_all(&refs).unwrap();
        let changed_at = SystemTime::now() - age;
        fs::File::open(refs)
            .unwrap()
            .set_modified(changed_at)
            .unwrap();
        git_dir
    }

    #[test]
    fn a_sweep_deletes_old_and_half_deleted_checkpoints_but_none_in_use() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let old = make_git_dir(folder, "old", LIFETIME * 2);
        let half_deleted = make_git_dir(folder, "half.doomed", Duration::ZERO);
        let old_but_in_use = make_git_dir(folder, "in-use", LIFETIME * 2);
        let recent = make_git_dir(folder, "recent", LIFETIME / 2);

        let in_use = HashMap::from([(old_but_in_use.clone(), Weak::new())]);
        sweep(folder, &Mutex::new(in_use));

        assert!(!old.exists());
        assert!(!half_deleted.exists());
        assert!(old_but_in_use.exists());
        assert!(recent.exists());
        assert_eq!(fs::read_dir(folder).unwrap().count(), 2);
    }
}
