//! Attachments' bytes, which are kept apart from the events that name them.

use prost::Message;
use protocol::event::Kind;
use protocol::{Attachment, Event, SessionId};
use rusqlite::Connection;

use super::{Store, StoreError, decode};

pub(super) fn insert(
    connection: &Connection,
    session_id: &str,
    attachment: &Attachment,
) -> Result<(), StoreError> {
    let values = (session_id, &attachment.id, attachment.encode_to_vec());
    Ok(connection
        .prepare_cached("INSERT INTO attachments VALUES (?, ?, ?)")?
        .execute(values)
        .map(drop)?)
}

impl Store {
    pub async fn attachment(
        &self,
        session_id: &SessionId,
        id: &str,
    ) -> Result<Option<Attachment>, StoreError> {
        let key = (session_id.to_string(), id.to_owned());
        self.with(move |connection| {
            let mut statement = connection
                .prepare_cached("SELECT body FROM attachments WHERE session_id = ? AND id = ?")?;
            statement
                .query_and_then(key, |row| decode(row, 0))?
                .next()
                .transpose()
        })
        .await
    }

    /// Fills in the data of what the model is given by this event.
    pub async fn load_attachments(
        &self,
        session_id: &SessionId,
        event: &mut Event,
    ) -> Result<(), StoreError> {
        let Some(Kind::ItemClaimed(item)) = &mut event.kind else {
            return Ok(());
        };
        for attachment in &mut item.attachments {
            attachment.data = self
                .attachment(session_id, &attachment.id)
                .await?
                .unwrap_or_default()
                .data;
        }
        Ok(())
    }
}
