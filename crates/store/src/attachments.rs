//! Attachments' bytes, which are kept apart from the events that name them.

use prost::Message;
use protocol::event::Kind;
use protocol::{Attachment, Event, SessionId};
use rusqlite::Connection;

use crate::{Store, StoreError, decode};

impl Store {
    /// Returns one of a session's attachments, with its data.
    pub async fn attachment(
        &self,
        session_id: &SessionId,
        attachment_id: &str,
    ) -> Result<Option<Attachment>, StoreError> {
        let session_id = session_id.to_string();
        let attachment_id = attachment_id.to_owned();
        self.with_connection(move |connection| {
            connection
                .prepare_cached("SELECT body FROM attachments WHERE session_id = ? AND id = ?")?
                .query_and_then((session_id, attachment_id), |row| decode(row, 0))?
                .next()
                .transpose()
        })
        .await
    }

    /// Fills in the data of the attachments that this event gives to the model.
    pub async fn load_attachments(
        &self,
        session_id: &SessionId,
        event: &mut Event,
    ) -> Result<(), StoreError> {
        let Some(Kind::ItemClaimed(item)) = &mut event.kind else {
            return Ok(());
        };
        for attachment in &mut item.attachments {
            let stored = self.attachment(session_id, &attachment.id).await?;
            attachment.data = stored.unwrap_or_default().data;
        }
        Ok(())
    }
}

pub(crate) fn insert(
    connection: &Connection,
    session_id: &str,
    attachment: &Attachment,
) -> Result<(), StoreError> {
    connection
        .prepare_cached("INSERT INTO attachments VALUES (?, ?, ?)")?
        .execute((session_id, &attachment.id, attachment.encode_to_vec()))?;
    Ok(())
}
