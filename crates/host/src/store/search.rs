//! Keeps the search index in line with the log, in the log's own transactions.

use protocol::{Event, Hit, standing_events};
use rusqlite::Connection;

use super::{Store, StoreError, decode};

/// Call it once the events are stored.
pub(super) fn project(
    connection: &Connection,
    session_id: &str,
    events: &[Event],
) -> Result<(), StoreError> {
    if events.iter().any(|event| event.rewinds_to().is_some()) {
        return index(connection, session_id);
    }
    Ok(events
        .iter()
        .try_for_each(|event| finder::messages::add(connection, session_id, event))?)
}

/// A damaged event is passed over, so that it harms only its own session.
pub(super) fn index(connection: &Connection, session_id: &str) -> Result<(), StoreError> {
    finder::messages::forget(connection, session_id)?;
    let mut statement =
        connection.prepare("SELECT body FROM events WHERE session_id = ? ORDER BY sequence")?;
    let log: Vec<Event> = statement
        .query_and_then([session_id], |row| decode(row, 0))?
        .flatten()
        .collect();
    Ok(standing_events(&log)
        .into_iter()
        .try_for_each(|event| finder::messages::add(connection, session_id, event))?)
}

pub(super) fn index_all(connection: &Connection) -> Result<(), StoreError> {
    let mut statement =
        connection.prepare("SELECT session_id FROM sessions ORDER BY changed_at")?;
    let ids: Vec<String> = statement
        .query_map([], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    ids.iter().try_for_each(|id| index(connection, id))
}

impl Store {
    pub async fn search(&self, query: String) -> Result<Vec<Hit>, StoreError> {
        self.with(move |connection| Ok(finder::messages::search(connection, &query)?))
            .await
    }
}
