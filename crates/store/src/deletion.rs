//! Deleting a session so that no byte of it is left, in steps that keep no other session waiting.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use protocol::SessionId;
use rusqlite::{Connection, OpenFlags, OptionalExtension};

use crate::leftovers::PageFile;
use crate::{Store, StoreError, StoredReceipt, backup, messages, receipts};

/// The tables whose rows go with their session, besides those of the search, and how many rows of
/// each one step deletes. The events are first, so that no fork can copy what is left.
const SESSION_TABLES: [(&str, usize); 6] = [
    ("events", 500),
    ("details", 100),
    ("attachments", 2),
    ("states", 2),
    ("known_domains", 500),
    ("sessions", 2),
];
const MESSAGES_PER_STEP: usize = 20;

/// How often, and how many times, to look whether a backup has finished reading the database.
const READER_PAUSE: Duration = Duration::from_millis(100);
const READER_TRIES: u32 = 600;
/// How long a connection otherwise waits for another process. This is rusqlite's default.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

impl Store {
    /// Deletes a session. Call [`Self::scrub`] afterwards, which finishes that for a long one, and
    /// leaves no trace of it.
    ///
    /// Its receipts stay, so that a command that is sent again cannot bring it back. They hold none
    /// of its text.
    pub async fn delete_session(
        &self,
        session_id: SessionId,
        receipt: StoredReceipt,
    ) -> Result<(), StoreError> {
        self.with_connection(move |connection| {
            let transaction = connection.transaction()?;
            delete_some_rows(&transaction, session_id.as_str())?;
            receipts::insert(&transaction, &receipt)?;
            transaction.commit()?;
            Ok(())
        })
        .await
    }

    /// Removes the traces of deleted sessions, if there are any. If a crash or a full disk comes
    /// between, the next start does it.
    pub async fn scrub(&self) -> Result<(), StoreError> {
        let _turn = self.shared.scrubbing.lock().await;
        while self.with_connection(continue_deleting).await? {}

        let Some(mark) = self.with_connection(newest_mark).await? else {
            return Ok(());
        };
        let mut tries = 1;
        while !self.wipe_leftovers().await? {
            if tries == READER_TRIES {
                return Err(io::Error::from(io::ErrorKind::ResourceBusy).into());
            }
            tries += 1;
            tokio::time::sleep(READER_PAUSE).await;
        }

        // A session that was deleted meanwhile has a newer mark, and a scrub of its own.
        self.with_connection(move |connection| {
            let unmark = "DELETE FROM settings WHERE name = 'unscrubbed' AND value = ?";
            connection.execute(unmark, [mark])?;
            Ok(())
        })
        .await
    }

    /// Returns `false` if another process is reading the database, and so is in the way.
    async fn wipe_leftovers(&self) -> Result<bool, StoreError> {
        let Some(hold) = self.with_connection(Hold::take).await? else {
            return Ok(false);
        };
        let shared = self.shared.clone();
        let wiping = tokio::task::spawn_blocking(move || {
            backup::delete_migration_copy(&hold.path)?;
            hold.pages(&shared.file).wipe_all()?;
            Ok::<_, io::Error>(hold)
        });
        let hold = wiping.await.map_err(io::Error::from)??;

        // Meanwhile, commits may have copied leftovers to the log and to the connection's cache.
        let shared = self.shared.clone();
        self.with_connection(move |connection| {
            let copied = hold.pages(&shared.file).pages_in_log(&hold.log_path())?;
            drop(hold);
            let Some(hold) = Hold::take(connection)? else {
                return Ok(false);
            };
            hold.pages(&shared.file).wipe(copied)?;
            connection.execute_batch("PRAGMA shrink_memory")?;
            Ok(true)
        })
        .await
    }
}

/// Takes one more step for a session that is being deleted. Returns `false` if none is.
fn continue_deleting(connection: &mut Connection) -> Result<bool, StoreError> {
    let query = "SELECT name FROM settings WHERE name GLOB 'deleting/*'";
    let mark: Option<String> = connection
        .query_row(query, [], |row| row.get(0))
        .optional()?;
    let Some((_, session_id)) = mark.as_ref().and_then(|mark| mark.split_once('/')) else {
        return Ok(false);
    };
    let transaction = connection.transaction()?;
    delete_some_rows(&transaction, session_id)?;
    transaction.commit()?;
    Ok(true)
}

/// Deletes one step's worth of a session's rows, and marks what is left to do.
fn delete_some_rows(connection: &Connection, session_id: &str) -> Result<(), StoreError> {
    let forgotten = messages::forget_some(connection, session_id, MESSAGES_PER_STEP)?;
    let mut may_have_more = forgotten == MESSAGES_PER_STEP;
    for (table, limit) in SESSION_TABLES {
        let query = format!(
            "DELETE FROM {table}
             WHERE rowid IN (SELECT rowid FROM {table} WHERE session_id = ? LIMIT {limit})"
        );
        may_have_more |= connection.execute(&query, [session_id])? == limit;
    }

    let mark = if may_have_more {
        "REPLACE INTO settings VALUES ('deleting/' || ?, x'')"
    } else {
        "DELETE FROM settings WHERE name = 'deleting/' || ?"
    };
    connection.execute(mark, [session_id])?;
    let renew = "REPLACE INTO settings VALUES ('unscrubbed', randomblob(16))";
    connection.execute(renew, [])?;
    Ok(())
}

/// Returns the value that the last step of deleting left, until its traces have been removed.
fn newest_mark(connection: &mut Connection) -> Result<Option<Vec<u8>>, StoreError> {
    let query = "SELECT value FROM settings WHERE name = 'unscrubbed'";
    let mark = connection.query_row(query, [], |row| row.get(0));
    Ok(mark.optional()?)
}

/// Keeps SQLite from writing to the database's own file. Commits go on, into the write-ahead log.
///
/// It is a reader that began while the log was empty, and SQLite moves nothing out of the log for as
/// long as there is one.
struct Hold {
    _reader: Connection,
    path: PathBuf,
    page_bytes: u32,
}

impl Hold {
    /// Empties the log, and holds the file. Returns `None` if another process is reading it.
    fn take(connection: &mut Connection) -> Result<Option<Self>, StoreError> {
        let empty_log = "PRAGMA wal_checkpoint(TRUNCATE)";
        // Every session would wait for as long as this does.
        connection.busy_timeout(Duration::ZERO)?;
        let is_busy = connection.query_row(empty_log, [], |row| row.get::<_, bool>(0));
        connection.busy_timeout(BUSY_TIMEOUT)?;
        if is_busy? {
            return Ok(None);
        }

        let path = PathBuf::from(connection.path().unwrap_or_default());
        let reader = Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        reader.execute_batch("BEGIN")?;
        reader.prepare("SELECT 1 FROM settings")?.exists([])?;
        Ok(Some(Self {
            page_bytes: reader.pragma_query_value(None, "page_size", |row| row.get(0))?,
            _reader: reader,
            path,
        }))
    }

    fn pages<'a>(&'a self, file: &'a File) -> PageFile<'a> {
        PageFile {
            file,
            page_bytes: self.page_bytes.into(),
        }
    }

    fn log_path(&self) -> PathBuf {
        let mut path = self.path.clone().into_os_string();
        path.push("-wal");
        path.into()
    }
}
