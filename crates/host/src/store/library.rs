//! Whole sessions in the database: copying one for a fork, and deleting one.

use protocol::event::Kind;
use protocol::{Event, Receipt, SessionId, SessionSummary};
use rusqlite::Connection;

use super::log::{insert_event, insert_receipt};
use super::{Store, StoreError, backup, decode, search};

/// The start of a fork's log.
pub(crate) struct Copy {
    pub source_id: String,
    pub first: Event,
    /// The last event that is copied.
    pub through: u64,
    pub attachments: Vec<String>,
}

/// What its events once granted is not granted again.
pub(super) fn copy(connection: &Connection, id: &str, copy: Copy) -> Result<(), StoreError> {
    let Copy {
        source_id,
        mut first,
        through,
        attachments,
    } = copy;
    insert_event(connection, id, &mut first)?;
    let rows_of = |table: &str| {
        let query = format!(
            "INSERT INTO {table} SELECT ?, sequence, body FROM {table} WHERE session_id = ? AND sequence BETWEEN 2 AND ?"
        );
        connection.execute(&query, (id, &source_id, through as i64))
    };
    // The source may have been deleted since it was read.
    if rows_of("events")? as u64 + 1 != through {
        return Err(rusqlite::Error::QueryReturnedNoRows.into());
    }
    rows_of("details")?;
    for attachment in attachments {
        let query = "INSERT OR IGNORE INTO attachments SELECT ?, id, body FROM attachments WHERE session_id = ? AND id = ?";
        connection.execute(query, (id, &source_id, attachment))?;
    }
    search::index(connection, id)
}

impl Store {
    /// Its receipts stay, so that a command that is sent again cannot bring it back. They hold none of its text.
    pub async fn delete(
        &self,
        id: SessionId,
        receipt: (Vec<u8>, Receipt),
    ) -> Result<(), StoreError> {
        self.with(move |connection| {
            let transaction = connection.transaction()?;
            for table in ["events", "details", "attachments", "states", "sessions"] {
                transaction.execute(
                    &format!("DELETE FROM {table} WHERE session_id = ?"),
                    [id.as_str()],
                )?;
            }
            finder::messages::forget(&transaction, id.as_str())?;
            insert_receipt(&transaction, receipt)?;
            transaction.execute("REPLACE INTO settings VALUES ('unscrubbed', x'')", [])?;
            Ok(transaction.commit()?)
        })
        .await
    }

    /// Deleted rows linger in free pages and in the write-ahead log, so both are written again. If
    /// a crash or a full disk comes between, the next start does it.
    pub async fn scrub(&self) -> Result<(), StoreError> {
        self.with(|connection| {
            if connection.prepare("SELECT 1 FROM settings WHERE name = 'unscrubbed'")?.exists([])? {
                backup::discard_old(connection)?;
                connection.execute_batch(
                    "VACUUM; PRAGMA wal_checkpoint(TRUNCATE); DELETE FROM settings WHERE name = 'unscrubbed'",
                )?;
            }
            Ok(())
        })
        .await
    }

    /// Each other session that works in this folder.
    pub async fn neighbours(
        &self,
        id: &SessionId,
        workspace: &str,
    ) -> Result<Vec<SessionSummary>, StoreError> {
        let (id, workspace) = (id.to_string(), workspace.to_owned());
        self.with(move |connection| {
            let mut statement = connection
                .prepare("SELECT body, summary FROM sessions CROSS JOIN events USING (session_id) WHERE sequence = 1 AND session_id != ?")?;
            let all = statement.query_and_then([id], |row| Ok::<(Event, SessionSummary), StoreError>((decode(row, 0)?, decode(row, 1)?)))?;
            let is_here = |first: &Event| matches!(&first.kind, Some(Kind::Created(created)) if created.workspace == workspace);
            Ok(all.flatten().filter(|(first, _)| is_here(first)).map(|(_, summary)| summary).collect())
        })
        .await
    }
}
