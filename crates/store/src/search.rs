//! Keeps the index of [`messages`] in line with the logs, in the logs' own transactions.

use protocol::{Event, Hit, standing_events};
use rusqlite::Connection;

use crate::{Store, StoreError, decode, messages};

impl Store {
    /// Finds the newest messages, of any session, in which each word of `query` starts a word.
    pub async fn search(&self, query: String) -> Result<Vec<Hit>, StoreError> {
        self.with_connection(move |connection| {
            // A long session leaves the list before all of its messages have left the index.
            let mut listed = connection.prepare("SELECT 1 FROM sessions WHERE session_id = ?")?;
            let mut hits = Vec::new();
            for hit in messages::search(connection, &query)? {
                if listed.exists([&hit.session_id])? {
                    hits.push(hit);
                }
            }
            Ok(hits)
        })
        .await
    }
}

/// Indexes events that have just been stored. After a rewind, the whole session is indexed again.
pub(crate) fn index_new_events(
    connection: &Connection,
    session_id: &str,
    events: &[Event],
) -> Result<(), StoreError> {
    if events.iter().any(|event| event.rewinds_to().is_some()) {
        return index_session(connection, session_id);
    }
    for event in events {
        messages::add(connection, session_id, event)?;
    }
    Ok(())
}

/// Indexes a session afresh. A damaged event is passed over, so that it harms only its own session.
pub(crate) fn index_session(connection: &Connection, session_id: &str) -> Result<(), StoreError> {
    messages::forget(connection, session_id)?;

    let log: Vec<Event> = connection
        .prepare("SELECT body FROM events WHERE session_id = ? ORDER BY sequence")?
        .query_and_then([session_id], |row| decode(row, 0))?
        .flatten()
        .collect();
    for event in standing_events(&log) {
        messages::add(connection, session_id, event)?;
    }
    Ok(())
}

/// Indexes every session, oldest first, for the migration that adds the index.
pub(crate) fn index_all_sessions(connection: &Connection) -> Result<(), StoreError> {
    let session_ids: Vec<String> = connection
        .prepare("SELECT session_id FROM sessions ORDER BY changed_at")?
        .query_map([], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    for session_id in &session_ids {
        index_session(connection, session_id)?;
    }
    Ok(())
}
