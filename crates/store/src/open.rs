//! Opening the database: checking it, and migrating it to the current format.

use std::fs::{File, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use rusqlite_migration::{HookError, M, Migrations};

use crate::{Store, StoreError, backup, domains, grants, messages, search};

/// SQLite keeps this much of the database in memory.
const CACHE_KILOBYTES: i32 = 512;

/// Lists the migrations. Released ones never change: add a numbered file, and test it on a
/// database that the last release wrote.
fn migrations() -> Vec<M<'static>> {
    vec![
        M::up(include_str!("../migrations/001_first.sql")),
        M::up(include_str!("../migrations/002_grants.sql")),
        M::up(include_str!("../migrations/003_devices.sql")),
        M::up(include_str!("../migrations/004_attachments.sql")),
        M::up_with_hook(messages::TABLES, |transaction| {
            search::index_all_sessions(transaction)
                .map_err(|error| HookError::Hook(error.to_string()))
        }),
        M::up(include_str!("../migrations/006_states.sql")),
        M::up_with_hook(
            include_str!("../migrations/007_domains.sql"),
            |transaction| {
                grants::replace_network_grants(transaction)
                    .and_then(|()| domains::seed_from_grants(transaction))
                    .map_err(|error| HookError::Hook(error.to_string()))
            },
        ),
    ]
}

/// Returns the format that this version writes.
pub fn database_format() -> usize {
    migrations().len()
}

impl Store {
    /// Opens or creates the database. One of an older format is copied first, and then migrated.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        // The database holds keys. SQLite gives its other files the same mode.
        let file = OpenOptions::new()
            .create(true)
            .truncate(false)
            .read(true)
            .write(true)
            .mode(0o600)
            .open(path)?;
        let mut connection = Connection::open(path)?;

        // A database that is refused stays as it is, down to its bytes.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let format = checked_format(&connection)?;
        read_start_of_each_table(&connection)?;

        // A receipt promises that the command survives a power cut, so commits wait for the disk.
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;",
        )?;
        // Deleting a session counts on every row that ever went having been zeroed.
        connection.pragma_update(None, "secure_delete", true)?;
        // The system caches the file too, so a larger cache would mostly hold second copies.
        connection.pragma_update(None, "cache_size", -CACHE_KILOBYTES)?;

        if (1..database_format()).contains(&format) {
            backup::copy_before_migration(&connection, path)
                .map_err(|error| StoreError::NoBackup(error.into()))?;
            // Earlier releases did not zero what they deleted.
            connection.execute_batch("VACUUM")?;
        }
        Migrations::new(migrations()).to_latest(&mut connection)?;

        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        Ok(Self::new(connection, file))
    }

    /// Opens the database and changes nothing, which is safe beside a running host of any version.
    pub fn open_read_only(path: &Path) -> Result<Self, StoreError> {
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        checked_format(&connection)?;
        Ok(Self::new(connection, File::open(path)?))
    }

    /// Reads every page, and fails at the first that is damaged.
    pub async fn verify(&self) -> Result<(), StoreError> {
        self.with_connection(|connection| {
            let finding: String =
                connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
            if finding != "ok" {
                return Err(StoreError::Corrupt(finding.replace('\n', " ")));
            }
            Ok(())
        })
        .await
    }
}

/// Finds the damage that would fail every session. Reading everything would make the start grow
/// with the history.
fn read_start_of_each_table(connection: &Connection) -> Result<(), StoreError> {
    let mut tables = connection
        .prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0")?;
    for name in tables.query_map([], |row| row.get::<_, String>(0))? {
        let escaped = name?.replace('"', "\"\"");
        let query = format!("SELECT * FROM \"{escaped}\" LIMIT 1");
        connection.prepare(&query)?.exists([])?;
    }
    Ok(())
}

/// Returns how many migrations the database has had, unless that is more than this version knows.
fn checked_format(connection: &Connection) -> Result<usize, StoreError> {
    let format: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let format = format as usize;
    if format > database_format() {
        return Err(StoreError::TooNew);
    }
    Ok(format)
}
