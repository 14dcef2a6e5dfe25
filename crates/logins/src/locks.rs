//! The locks around a real login: the agents' own, and one that hosts share. None leaves a file.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};

use crate::{Login, LoginFormat};

/// How long a save waits for its locks. It then goes ahead, since a lost token is the worse risk.
const WRITE_WAIT: Duration = Duration::from_secs(2);
const RETRY_AFTER: Duration = Duration::from_millis(5);

/// Claude Code takes its locks over when they have been untouched for this long.
const CLAUDE_WRITE_STALE: Duration = Duration::from_secs(15);
const CLAUDE_REFRESH_STALE: Duration = Duration::from_secs(60);

/// Somebody else holds a lock.
pub(crate) struct Busy;

/// One holding of a lock that is a folder, which outlives a holder that is killed.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Holding {
    folder: PathBuf,
    touched_at: SystemTime,
}

impl Holding {
    fn of(folder: &Path) -> Option<Self> {
        Some(Self {
            folder: folder.to_owned(),
            touched_at: folder.metadata().ok()?.modified().ok()?,
        })
    }

    /// Gives up the lock of a holder that has died, unless somebody else has taken it since.
    pub fn give_up(&self) {
        if Self::of(&self.folder).as_ref() == Some(self) {
            let _ = fs::remove_dir(&self.folder);
        }
    }
}

/// The locks that are held. One that the file system does not offer is done without.
#[derive(Default)]
pub(crate) struct Locks {
    files: Vec<File>,
    /// Claude Code's locks are folders, which exist while they are held.
    folders: Vec<PathBuf>,
}

impl Locks {
    /// Takes the right to send the refresh token to the login server.
    ///
    /// Codex and opencode have no such lock, so for them this keeps out only other sessions.
    pub fn try_for_refresh(login: &Login) -> Result<Self, Busy> {
        let folder = folder_of(login);
        let mut locks = Self::default();
        locks.lock_file(folder)?;

        if login.format == LoginFormat::ClaudeCode {
            locks.make_folder(folder.join(".oauth_refresh.lock"), CLAUDE_REFRESH_STALE)?;
            // Its older versions know only this one.
            if let Ok(real) = folder.canonicalize() {
                let mut beside = OsString::from(real);
                beside.push(".lock");
                locks.make_folder(beside.into(), CLAUDE_REFRESH_STALE)?;
            }
        }
        Ok(locks)
    }

    /// Takes the right to change the file, if that can be had in time.
    pub fn for_writing(login: &Login) -> Self {
        let deadline = Instant::now() + WRITE_WAIT;
        while Instant::now() < deadline {
            if let Ok(locks) = Self::try_for_writing(login) {
                return locks;
            }
            thread::sleep(RETRY_AFTER);
        }
        Self::default()
    }

    /// Takes the lock under which hosts write their drafts of the file.
    pub fn try_for_drafts(login: &Login) -> Result<Self, Busy> {
        let mut locks = Self::default();
        locks.lock_file(&login.real)?;
        Ok(locks)
    }

    /// Shows Claude Code that the locks' holder is still at work.
    pub fn renew(&self) -> Vec<Holding> {
        for folder in &self.folders {
            let _ = File::open(folder).and_then(|it| it.set_modified(SystemTime::now()));
        }
        let folders = self.folders.iter();
        folders.filter_map(|folder| Holding::of(folder)).collect()
    }

    fn try_for_writing(login: &Login) -> Result<Self, Busy> {
        let folder = folder_of(login);
        let mut locks = Self::try_for_drafts(login)?;

        match login.format {
            LoginFormat::ClaudeCode => {
                locks.make_folder(folder.join(".storage-write.lock"), CLAUDE_WRITE_STALE)?;
            }
            // Codex takes `auth.json.lock` only while it has this one, and does not wait for it.
            LoginFormat::Codex => locks.lock_file(&folder.join("auth.lock"))?,
            LoginFormat::Opencode => {}
        }
        Ok(locks)
    }

    fn lock_file(&mut self, path: &Path) -> Result<(), Busy> {
        let Ok(file) = File::open(path) else {
            return Ok(());
        };
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Err(Busy),
            Err(TryLockError::Error(_)) => return Ok(()),
        }

        // The lock's last holder may have put another file in this one's place.
        let is_replaced = match (file.metadata(), path.metadata()) {
            (Ok(locked), Ok(current)) => locked.ino() != current.ino(),
            _ => false,
        };
        self.files.push(file);
        if is_replaced { Err(Busy) } else { Ok(()) }
    }

    fn make_folder(&mut self, path: PathBuf, stale_after: Duration) -> Result<(), Busy> {
        let touched = path.metadata().and_then(|found| found.modified());
        if touched.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > stale_after)) {
            let _ = fs::remove_dir(&path);
        }
        match fs::create_dir(&path) {
            Ok(()) => self.folders.push(path),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Err(Busy),
            Err(_) => {}
        }
        Ok(())
    }
}

impl Drop for Locks {
    fn drop(&mut self) {
        for folder in self.folders.iter().rev() {
            let _ = fs::remove_dir(folder);
        }
        // A child that is being started shares the descriptors, so closing them is not enough.
        for file in &self.files {
            let _ = file.unlock();
        }
    }
}

fn folder_of(login: &Login) -> &Path {
    login.real.parent().unwrap_or(Path::new("/"))
}
