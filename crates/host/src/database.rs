//! What the binary does with the database while no host is open, or beside one that is.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use protocol::ModelSettings;
use store::{Store, StoreError};

/// Returns where the database of a data directory is.
pub(crate) fn database_path(data_dir: &Path) -> PathBuf {
    data_dir.join("countersign.db")
}

/// Returns the error for a data directory that takes no writes.
pub fn unwritable(data_dir: &Path, error: io::Error) -> anyhow::Error {
    StoreError::Io(error).at(data_dir).into()
}

/// Copies the database to a new file. It does not hold up a host that is running.
pub async fn back_up(data_dir: &Path, target: &Path) -> Result<()> {
    let path = database_path(data_dir);
    let store = Store::open_read_only(&path)
        .with_context(|| format!("{} cannot be read", path.display()))?;
    store
        .back_up(target.to_owned())
        .await
        .map_err(|error| anyhow!("{} cannot be written: {error}", target.display()))
}

/// Reads the whole database, if there is one, and fails if it is damaged.
pub async fn verify_database(data_dir: &Path) -> Result<()> {
    let path = database_path(data_dir);
    if !path.exists() {
        return Ok(());
    }
    let store = Store::open_read_only(&path).map_err(|error| error.at(&path))?;
    store.verify().await.map_err(|error| error.at(&path))?;
    Ok(())
}

/// Returns the model that was last connected in the app, if any was.
pub async fn stored_model(data_dir: &Path) -> Result<Option<ModelSettings>> {
    let path = database_path(data_dir);
    if !path.exists() {
        return Ok(None);
    }
    let store = Store::open_read_only(&path).map_err(|error| error.at(&path))?;
    let newest = store.models().await?.into_iter().next();
    Ok(newest.map(|model| model.settings))
}
