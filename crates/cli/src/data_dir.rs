//! The data directory: which host holds it, and how to reach that host.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use directories::ProjectDirs;
use serde::{Deserialize, Serialize};

const LOCK_FILE: &str = "host.lock";
const ADDRESS_FILE: &str = "host.json";

/// The free space that a start needs. It is more than a start writes.
const NEEDED_BYTES: usize = 512 << 10;

/// The folder in which a host keeps its sessions and keys.
pub struct DataDir(PathBuf);

/// The contents of `host.json`.
#[derive(Deserialize, Serialize)]
pub struct Address {
    pub url: String,
    pub token: String,
}

impl DataDir {
    /// Takes the folder that `--data-dir` names, or else the user's default one.
    pub fn new(chosen: Option<PathBuf>) -> Result<Self> {
        if let Some(path) = chosen {
            return Ok(Self(path));
        }
        let folders = ProjectDirs::from("", "", "countersign")
            .context("There is no home folder. Name a folder with --data-dir.")?;
        Ok(Self(folders.data_dir().to_owned()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Takes the directory's lock, or returns `None` if a host holds it.
    ///
    /// The lock ends when the file is dropped, or with the process, however that ends.
    pub fn try_lock(&self) -> Result<Option<File>> {
        let file = self.create_lock_file()?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(self.unwritable(error)),
        }
    }

    /// Takes the directory's lock, as soon as the host that holds it ends.
    pub fn wait_for_lock(&self) -> Result<File> {
        let file = self.create_lock_file()?;
        file.lock().map_err(|error| self.unwritable(error))?;
        Ok(file)
    }

    /// Says whether a host holds the directory. It creates nothing.
    pub fn is_locked(&self) -> bool {
        File::open(self.0.join(LOCK_FILE)).is_ok_and(|file| file.try_lock_shared().is_err())
    }

    /// Fails if the disk is full. The sandbox's own check would fail there too, and the host would
    /// start without a sandbox.
    pub fn check_free_space(&self) -> Result<()> {
        let mut written = self.write_probe();
        if let Err(error) = &written
            && matches!(
                error.kind(),
                ErrorKind::StorageFull | ErrorKind::QuotaExceeded
            )
        {
            // A command may have filled its temporary folder just as the last host was killed.
            sandbox::empty_folder(&self.0.join("tmp"));
            written = self.write_probe();
        }
        written.map_err(|error| self.unwritable(error))
    }

    /// Writes `host.json`, from which scripts learn how to reach the host.
    pub fn publish_address(&self, address: &Address) -> Result<()> {
        self.write_secret(ADDRESS_FILE, &serde_json::to_vec(address)?)
    }

    /// Reads `host.json`. It may be that of a host that has ended.
    pub fn host_address(&self) -> io::Result<Address> {
        let json = fs::read(self.0.join(ADDRESS_FILE))?;
        Ok(serde_json::from_slice(&json)?)
    }

    /// Writes a file that only the user can read.
    pub fn write_secret(&self, name: &str, contents: &[u8]) -> Result<()> {
        let path = self.0.join(name);
        self.create()
            .and_then(|()| write_private(&path, contents))
            .with_context(|| format!("{} cannot be written", path.display()))
    }

    fn create(&self) -> io::Result<()> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.0)
    }

    fn create_lock_file(&self) -> Result<File> {
        self.create()
            .and_then(|()| File::create(self.0.join(LOCK_FILE)))
            .map_err(|error| self.unwritable(error))
    }

    fn write_probe(&self) -> io::Result<()> {
        let mut file = tempfile::tempfile_in(&self.0)?;
        file.write_all(&vec![0; NEEDED_BYTES])
    }

    fn unwritable(&self, error: io::Error) -> anyhow::Error {
        host::unwritable(&self.0, error)
    }
}

fn write_private(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut file = OpenOptions::new()
        .create(true)
        .write(true)
        .truncate(true)
        .mode(0o600)
        .open(path)?;
    file.write_all(contents)
}
