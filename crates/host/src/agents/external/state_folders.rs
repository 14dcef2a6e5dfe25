//! The folders in which outside agents keep their conversations and the copies of their logins.
//!
//! A session's folder lasts until the session is deleted. Only one process uses it at a time.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use tokio::sync::OwnedMutexGuard;

use crate::util::lock;

/// Hands out the folders under one root.
pub(super) struct StateFolders {
    root: PathBuf,
    /// The lock of each folder that is held or waited for, by the folder's name.
    locks: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
}

/// One folder, which need not exist yet. Nobody else gets it until this is dropped.
pub(super) struct StateFolder {
    path: PathBuf,
    _held: OwnedMutexGuard<()>,
}

impl StateFolders {
    pub fn new(root: PathBuf) -> Self {
        Self {
            root,
            locks: Mutex::default(),
        }
    }

    /// Returns a folder once the last process that used it has gone.
    pub async fn take(&self, name: &str) -> StateFolder {
        StateFolder {
            path: self.root.join(name),
            _held: self.lock_of(name).lock_owned().await,
        }
    }

    fn lock_of(&self, name: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut locks = lock(&self.locks);
        locks.retain(|_, lock| lock.strong_count() > 0);
        let found = locks.get(name).and_then(Weak::upgrade).unwrap_or_default();
        locks.insert(name.to_owned(), Arc::downgrade(&found));
        found
    }
}

impl StateFolder {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Deletes the folder. It blocks.
    pub fn delete(self) {
        sandbox::empty_folder(&self.path);
        let _ = fs::remove_dir(&self.path);
    }
}
