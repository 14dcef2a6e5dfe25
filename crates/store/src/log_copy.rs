//! Copying the start of a session's log for a fork.

use protocol::Event;
use rusqlite::Connection;

use crate::{StoreError, events, search};

/// The start of a fork's log.
pub struct LogCopy {
    pub source_id: String,
    /// The event that takes the place of the source's first.
    pub first_event: Event,
    /// The last event that is copied.
    pub last_sequence: u64,
    pub attachment_ids: Vec<String>,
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
