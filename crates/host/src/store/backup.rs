//! Whole copies of the database: on request, and before a migration.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use tempfile::NamedTempFile;

use super::{Store, StoreError};

/// Where the database is kept as it was before its last migration.
fn before_migration(database: &Path) -> PathBuf {
    database.with_added_extension("before-upgrade")
}

/// One consistent state, on disk and readable only by the user. Only then should it get its name.
fn copy_beside(connection: &Connection, target: &Path) -> Result<NamedTempFile, StoreError> {
    let target = std::path::absolute(target)?;
    let file = NamedTempFile::new_in(
        target
            .parent()
            .ok_or(io::Error::from(ErrorKind::IsADirectory))?,
    )?;
    connection.execute(
        "VACUUM INTO ?",
        [file
            .path()
            .to_str()
            .ok_or(io::Error::from(ErrorKind::InvalidFilename))?],
    )?;
    file.as_file().sync_all()?;
    Ok(file)
}

pub(super) fn keep_old(connection: &Connection, database: &Path) -> Result<(), StoreError> {
    let named = copy_beside(connection, database)?.persist(before_migration(database));
    Ok(named.map(drop).map_err(io::Error::from)?)
}

/// That copy may hold a session that has since been deleted.
pub(super) fn discard_old(connection: &Connection) -> io::Result<()> {
    match fs::remove_file(before_migration(Path::new(
        connection.path().unwrap_or_default(),
    ))) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

impl Store {
    pub async fn back_up(&self, target: PathBuf) -> Result<(), StoreError> {
        self.with(move |connection| {
            let named = copy_beside(connection, &target)?.persist_noclobber(target);
            Ok(named.map(drop).map_err(io::Error::from)?)
        })
        .await
    }
}
