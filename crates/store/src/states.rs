//! Sessions' states, which are saved now and then so that loading one replays only the end of its
//! log. To the store a state is only bytes. They start with a tag of the rules that wrote them,
//! which their reader checks.

use protocol::SessionId;
use rusqlite::{Connection, OptionalExtension};

use crate::{Store, StoreError};

impl Store {
    /// Returns the state that was last saved for a session, if any was.
    pub async fn saved_state(&self, session_id: &SessionId) -> Result<Option<Vec<u8>>, StoreError> {
        let session_id = session_id.to_string();
        self.with_connection(move |connection| {
            let query = "SELECT body FROM states WHERE session_id = ?";
            let saved = connection.query_row(query, [session_id], |row| row.get(0));
            Ok(saved.optional()?)
        })
        .await
    }

    /// Saves a state outside a commit. Only the session's actor may call this.
    pub async fn save_state(
        &self,
        session_id: &SessionId,
        state: Vec<u8>,
    ) -> Result<(), StoreError> {
        let session_id = session_id.to_string();
        self.with_connection(move |connection| save(connection, &session_id, &state))
            .await
    }
}

pub(crate) fn save(
    connection: &Connection,
    session_id: &str,
    state: &[u8],
) -> Result<(), StoreError> {
    connection
        .prepare_cached("REPLACE INTO states VALUES (?, ?)")?
        .execute((session_id, state))?;
    Ok(())
}
