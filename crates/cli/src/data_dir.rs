//! The data directory: who holds it, and how to reach that host.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use directories::ProjectDirs;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(60);
/// More than a start writes.
const ROOM_BYTES: usize = 512 << 10;

pub struct DataDir(pub PathBuf);

/// The contents of `host.json`.
#[derive(Deserialize, Serialize)]
pub struct Address {
    pub url: String,
    pub token: String,
}

/// The host was reached, and said no.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refused(String);

impl DataDir {
    pub fn new(chosen: Option<PathBuf>) -> Result<Self> {
        let usual = || {
            ProjectDirs::from("", "", "countersign").map(|folders| folders.data_dir().to_owned())
        };
        chosen
            .or_else(usual)
            .map(Self)
            .context("There is no home folder. Name a folder with --data-dir.")
    }

    /// `None` if a host holds the directory. The lock ends with the process, however that ends.
    pub fn lock(&self) -> Result<Option<File>> {
        let file = self.lock_file()?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(host::unwritable(&self.0, error)),
        }
    }

    pub fn wait_for_lock(&self) -> Result<File> {
        let file = self.lock_file()?;
        file.lock()
            .map(|()| file)
            .map_err(|error| host::unwritable(&self.0, error))
    }

    fn lock_file(&self) -> Result<File> {
        let made = DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.0);
        made.and_then(|()| File::create(self.0.join("host.lock")))
            .map_err(|error| host::unwritable(&self.0, error))
    }

    /// On a full disk the sandbox's own check would fail, and the host would start without it.
    pub fn check_room(&self) -> Result<()> {
        let write = || {
            tempfile::tempfile_in(&self.0).and_then(|mut file| file.write_all(&vec![0; ROOM_BYTES]))
        };
        let written = write().or_else(|error| match error.kind() {
            // A command may have filled its temporary folder just as the last host was killed.
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                sandbox::empty_folder(&self.0.join("tmp"));
                write()
            }
            _ => Err(error),
        });
        written.map_err(|error| host::unwritable(&self.0, error))
    }

    pub fn publish(&self, address: &Address) -> Result<()> {
        self.write_secret("host.json", &serde_json::to_vec(address)?)
    }

    /// Only the user can read it.
    pub fn write_secret(&self, name: &str, contents: &[u8]) -> Result<()> {
        let path = self.0.join(name);
        let open = |()| {
            OpenOptions::new()
                .create(true)
                .write(true)
                .truncate(true)
                .mode(0o600)
                .open(&path)
        };
        let file = DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.0)
            .and_then(open);
        file.and_then(|mut file| file.write_all(contents))
            .with_context(|| format!("{} cannot be written", path.display()))
    }

    /// A sign-in link from the running host, which also opens `workspace`.
    pub async fn ask_for_link(&self, workspace: Option<&Path>) -> Result<String> {
        let (url, answer) = self
            .call("device.pair", json!({"workspace": workspace}))
            .await?;
        Ok(format!(
            "{url}/{}",
            answer["fragment"].as_str().unwrap_or_default()
        ))
    }

    /// Calls the running host's JSON API. Gives its URL too.
    pub async fn call(&self, name: &str, body: Value) -> Result<(String, Value)> {
        // With no host, the port may be anyone's by now, and must not be sent the token.
        let is_held =
            File::open(self.0.join("host.lock")).is_ok_and(|file| file.try_lock_shared().is_err());
        ensure!(
            is_held,
            "No host is running on {}. Start one with `countersign`.",
            self.0.display()
        );
        let starting = || {
            format!(
                "The host on {} does not answer. If it is starting, try again",
                self.0.display()
            )
        };
        let Address { url, token } =
            serde_json::from_slice(&fs::read(self.0.join("host.json")).with_context(starting)?)
                .with_context(starting)?;
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .timeout(PATIENCE)
            .build()?;
        let response = client
            .post(format!("{url}/api/{name}"))
            .bearer_auth(token)
            .json(&body)
            .send()
            .await
            .with_context(starting)?;
        let (status, answer) = (
            response.status(),
            response.json::<Value>().await.with_context(starting)?,
        );
        ensure!(
            status.is_success(),
            Refused(
                answer["message"]
                    .as_str()
                    .unwrap_or("The host refused.")
                    .to_owned()
            )
        );
        Ok((url, answer))
    }
}
