//! Whole copies of the database: on request, and before a migration.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use super::{Store, StoreError};

/// Where the database is kept as it was before its last migration.
pub(super) fn before_migration(database: &Path) -> PathBuf {
    database.with_added_extension("before-upgrade")
}

/// One consistent state, readable only by the user. It gets its name once it is whole and on disk.
pub(super) fn write(connection: &Connection, target: &Path, may_replace: bool) -> Result<(), StoreError> {
    let target = std::path::absolute(target)?;
    let file = tempfile::NamedTempFile::new_in(target.parent().ok_or(io::Error::from(ErrorKind::IsADirectory))?)?;
    connection.execute("VACUUM INTO ?", [file.path().to_str().ok_or(io::Error::from(ErrorKind::InvalidFilename))?])?;
    file.as_file().sync_all()?;
    let named = if may_replace { file.persist(target) } else { file.persist_noclobber(target) };
    Ok(named.map(drop).map_err(io::Error::from)?)
}

/// That copy may hold a session that has since been deleted.
pub(super) fn discard_old(connection: &Connection) -> io::Result<()> {
    match fs::remove_file(before_migration(Path::new(connection.path().unwrap_or_default()))) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

impl Store {
    pub async fn back_up(&self, target: PathBuf) -> Result<(), StoreError> {
        self.with(move |connection| write(connection, &target, false)).await
    }
}
