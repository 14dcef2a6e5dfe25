//! Whole copies of the database: on request, and before a migration.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use tempfile::NamedTempFile;

use crate::{Store, StoreError};

impl Store {
    /// Copies the database to `target`, which must not exist.
    pub async fn back_up(&self, target: PathBuf) -> Result<(), StoreError> {
        self.with_connection(move |connection| {
            let copy = copy_beside(connection, &target)?;
            copy.persist_noclobber(target).map_err(io::Error::from)?;
            Ok(())
        })
        .await
    }
}

/// Keeps the database as it is before a migration, in place of any earlier such copy.
pub(crate) fn copy_before_migration(
    connection: &Connection,
    database: &Path,
) -> Result<(), StoreError> {
    let copy = copy_beside(connection, database)?;
    copy.persist(migration_copy_path(database))
        .map_err(io::Error::from)?;
    Ok(())
}

/// Deletes the copy from before the last migration, which may hold a session that has been deleted.
pub(crate) fn delete_migration_copy(database: &Path) -> io::Result<()> {
    match fs::remove_file(migration_copy_path(database)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

fn migration_copy_path(database: &Path) -> PathBuf {
    database.with_added_extension("before-upgrade")
}

/// Writes one consistent state to a temporary file in the folder of `target`. The copy is on disk,
/// and readable only by the user, before the caller gives it its name.
fn copy_beside(connection: &Connection, target: &Path) -> Result<NamedTempFile, StoreError> {
    let target = std::path::absolute(target)?;
    let folder = target
        .parent()
        .ok_or(io::Error::from(ErrorKind::IsADirectory))?;
    let file = NamedTempFile::new_in(folder)?;
    let path = file
        .path()
        .to_str()
        .ok_or(io::Error::from(ErrorKind::InvalidFilename))?;

    connection.execute("VACUUM INTO ?", [path])?;
    file.as_file().sync_all()?;
    Ok(file)
}
