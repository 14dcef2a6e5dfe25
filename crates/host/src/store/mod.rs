//! The SQLite database. `migrations/` has its tables.

mod attachments;
mod backup;
mod devices;
mod error;
mod grants;
mod library;
mod log;
mod reading;
mod search;
mod settings;
mod states;

pub(crate) use devices::{DeviceChange, Paired};
pub(crate) use error::StoreError;
pub use error::unwritable;
pub(crate) use library::Copy;
pub(crate) use log::{Cause, Commit};
pub(crate) use reading::Details;

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use rusqlite_migration::{HookError, M, Migrations};

/// Released migrations never change. Add a numbered file, and test it on a database that the last release wrote.
fn migrations() -> Vec<M<'static>> {
    vec![
        M::up(include_str!("../../migrations/001_first.sql")),
        M::up(include_str!("../../migrations/002_grants.sql")),
        M::up(include_str!("../../migrations/003_devices.sql")),
        M::up(include_str!("../../migrations/004_attachments.sql")),
        M::up_with_hook(finder::TABLES, |transaction| {
            search::index_all(transaction).map_err(|error| HookError::Hook(error.to_string()))
        }),
        M::up(include_str!("../../migrations/006_states.sql")),
    ]
}

/// The format that this version writes.
pub fn database_format() -> usize {
    migrations().len()
}

#[derive(Clone)]
pub(crate) struct Store(Arc<Mutex<Connection>>);

impl Store {
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        // It holds keys. SQLite gives its other files the same mode.
        OpenOptions::new()
            .create(true)
            .append(true)
            .mode(0o600)
            .open(path)?;
        let mut connection = Connection::open(path)?;
        // A database that is refused stays as it is, down to its bytes.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let version = version(&connection)?;
        read_each_tables_start(&connection)?;
        // A receipt promises that the command survives a power cut, so every commit waits for the disk.
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;",
        )?;
        if (1..database_format()).contains(&version) {
            backup::keep_old(&connection, path)
                .map_err(|error| StoreError::NoBackup(error.into()))?;
        }
        Migrations::new(migrations()).to_latest(&mut connection)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        Ok(Self(Arc::new(Mutex::new(connection))))
    }

    /// Changes nothing, so it is safe beside a running host of any version.
    pub fn open_read_only(path: &Path) -> Result<Self, StoreError> {
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        version(&connection)?;
        Ok(Self(Arc::new(Mutex::new(connection))))
    }

    /// Reads every page.
    pub async fn verify(&self) -> Result<(), StoreError> {
        self.with(|connection| {
            match connection
                .query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))?
            {
                finding if finding == "ok" => Ok(()),
                finding => Err(StoreError::Unsound(finding.replace('\n', " "))),
            }
        })
        .await
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let connection = self.0.clone();
        let task = tokio::task::spawn_blocking(move || {
            work(&mut connection.lock().unwrap_or_else(PoisonError::into_inner))
        });
        task.await.map_err(std::io::Error::from)?
    }
}

/// Finds the damage that would fail every session. Reading all would make the start grow with the history.
fn read_each_tables_start(connection: &Connection) -> Result<(), StoreError> {
    let mut tables = connection
        .prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0")?;
    for name in tables.query_map([], |row| row.get::<_, String>(0))? {
        connection
            .prepare(&format!(
                "SELECT * FROM \"{}\" LIMIT 1",
                name?.replace('"', "\"\"")
            ))?
            .exists([])?;
    }
    Ok(())
}

/// How many migrations it has had.
fn version(connection: &Connection) -> Result<usize, StoreError> {
    let version =
        connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
    if version > database_format() {
        Err(StoreError::TooNew)
    } else {
        Ok(version)
    }
}

fn decode<T: prost::Message + Default>(
    row: &rusqlite::Row<'_>,
    column: usize,
) -> Result<T, StoreError> {
    Ok(T::decode(&row.get::<_, Vec<u8>>(column)?[..])?)
}
