//! Sessions' states: saved now and then, so that loading one replays only the end of its log.

use protocol::SessionId;
use rusqlite::{Connection, OptionalExtension};
use session::State;

use super::{Details, Store, StoreError};

pub(super) fn save(connection: &Connection, id: &str, saved: &[u8]) -> Result<(), StoreError> {
    Ok(connection
        .prepare_cached("REPLACE INTO states VALUES (?, ?)")?
        .execute((id, saved))
        .map(drop)?)
}

impl Store {
    /// What the whole log comes to. Only the session's actor may call this.
    pub async fn state(&self, id: &SessionId) -> Result<State, StoreError> {
        let (query, key) = (
            "SELECT body FROM states WHERE session_id = ?",
            id.to_string(),
        );
        let saved: Option<Vec<u8>> = self
            .with(move |connection| {
                Ok(connection
                    .query_row(query, [key], |row| row.get(0))
                    .optional()?)
            })
            .await?;
        let mut state = saved
            .and_then(|saved| State::from_saved(&saved))
            .unwrap_or_default();
        let start = state.shared.sequence;
        let mut rest = start + 1..u64::MAX;
        while let Some(events) = self.next_batch(id, &mut rest, Details::Without).await? {
            events.iter().for_each(|event| state.apply(event));
        }
        for sequence in state.details_needed() {
            self.events(id, sequence..sequence + 1, Details::With)
                .await?
                .iter()
                .for_each(|event| state.restore(event));
        }
        if let Some(saved) = state.saved_since(start) {
            let id = id.to_string();
            // On a full disk the session must still open.
            let _ = self
                .with(move |connection| save(connection, &id, &saved))
                .await;
        }
        Ok(state)
    }
}
