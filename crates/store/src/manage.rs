//! Whole sessions in the database: copying one for a fork, and deleting one.

use protocol::{Event, SessionId};
use rusqlite::Connection;

use crate::{Store, StoreError, StoredReceipt, backup, events, messages, receipts, search};

/// The tables whose rows go with their session, besides those of the search.
const SESSION_TABLES: [&str; 6] = [
    "events",
    "details",
    "attachments",
    "states",
    "known_domains",
    "sessions",
];

/// The start of a fork's log.
pub struct LogCopy {
    pub source_id: String,
    /// The event that takes the place of the source's first.
    pub first_event: Event,
    /// The last event that is copied.
    pub last_sequence: u64,
    pub attachment_ids: Vec<String>,
}

impl Store {
    /// Deletes a session. Call [`Self::scrub`] afterwards, to leave no trace of it.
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
            for table in SESSION_TABLES {
                let query = format!("DELETE FROM {table} WHERE session_id = ?");
                transaction.execute(&query, [session_id.as_str()])?;
            }
            messages::forget(&transaction, session_id.as_str())?;
            receipts::insert(&transaction, &receipt)?;
            transaction.execute("REPLACE INTO settings VALUES ('unscrubbed', x'')", [])?;
            transaction.commit()?;
            Ok(())
        })
        .await
    }

    /// Removes the traces of deleted sessions, if there are any.
    ///
    /// Deleted rows linger in free pages and in the write-ahead log, so both are written again. If
    /// a crash or a full disk comes between, the next start does it.
    pub async fn scrub(&self) -> Result<(), StoreError> {
        self.with_connection(|connection| {
            let has_traces = connection
                .prepare("SELECT 1 FROM settings WHERE name = 'unscrubbed'")?
                .exists([])?;
            if has_traces {
                backup::delete_migration_copy(connection)?;
                connection.execute_batch(
                    "VACUUM;
                     PRAGMA wal_checkpoint(TRUNCATE);
                     DELETE FROM settings WHERE name = 'unscrubbed'",
                )?;
            }
            Ok(())
        })
        .await
    }
}

/// Starts a fork's log. What the copied events once granted is not granted again.
pub(crate) fn copy_log(
    connection: &Connection,
    session_id: &str,
    mut copy: LogCopy,
) -> Result<(), StoreError> {
    events::insert(connection, session_id, &mut copy.first_event)?;

    let copied_events = copy_rows(connection, "events", session_id, &copy)?;
    // The source may have been deleted since it was read.
    if copied_events as u64 + 1 != copy.last_sequence {
        return Err(rusqlite::Error::QueryReturnedNoRows.into());
    }
    copy_rows(connection, "details", session_id, &copy)?;

    for attachment_id in &copy.attachment_ids {
        connection.execute(
            "INSERT OR IGNORE INTO attachments
             SELECT ?, id, body FROM attachments WHERE session_id = ? AND id = ?",
            (session_id, &copy.source_id, attachment_id),
        )?;
    }
    search::index_session(connection, session_id)
}

/// Copies the source's rows of one table, all but the first event's. Returns how many there were.
fn copy_rows(
    connection: &Connection,
    table: &str,
    session_id: &str,
    copy: &LogCopy,
) -> rusqlite::Result<usize> {
    let query = format!(
        "INSERT INTO {table}
         SELECT ?, sequence, body FROM {table} WHERE session_id = ? AND sequence BETWEEN 2 AND ?"
    );
    let last_sequence = copy.last_sequence as i64;
    connection.execute(&query, (session_id, &copy.source_id, last_sequence))
}
