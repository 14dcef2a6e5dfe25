//! Reading events, never more at once than memory can spare.

use std::ops::Range;

use prost::Message;
use protocol::limits::PAGE_EVENTS;
use protocol::{Event, SessionId};

use super::{Store, StoreError, decode};

const PAGE_BYTES: usize = 2 << 20;
/// Other sessions get their turn between two batches.
const BATCH_BYTES: usize = 1 << 20;
/// Of what must be in memory whole.
const WHOLE_BYTES: usize = 256 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Details {
    With,
    Without,
}

impl Store {
    pub async fn events(
        &self,
        id: &SessionId,
        mut range: Range<u64>,
        details: Details,
    ) -> Result<Vec<Event>, StoreError> {
        let (mut events, mut size) = (Vec::new(), 0);
        while let Some(batch) = self.next_batch(id, &mut range, details).await? {
            size += batch.iter().map(Message::encoded_len).sum::<usize>();
            if size > WHOLE_BYTES {
                return Err(StoreError::TooLong);
            }
            events.extend(batch);
        }
        Ok(events)
    }

    /// Takes the oldest events off `range`.
    pub async fn next_batch(
        &self,
        id: &SessionId,
        range: &mut Range<u64>,
        details: Details,
    ) -> Result<Option<Vec<Event>>, StoreError> {
        if range.is_empty() {
            return Ok(None);
        }
        let batch = self
            .read(id, range.clone(), details, "ASC", BATCH_BYTES)
            .await?;
        range.start = batch.last().map_or(range.end, |event| event.sequence + 1);
        Ok(Some(batch).filter(|batch| !batch.is_empty()))
    }

    /// The page that ends just before `before`.
    pub async fn page(&self, id: &SessionId, before: u64) -> Result<Vec<Event>, StoreError> {
        self.end_of_page(id, before, PAGE_BYTES).await
    }

    pub async fn end_of_page(
        &self,
        id: &SessionId,
        before: u64,
        bytes: usize,
    ) -> Result<Vec<Event>, StoreError> {
        let mut events = self
            .read(
                id,
                before.saturating_sub(PAGE_EVENTS)..before,
                Details::Without,
                "DESC",
                bytes,
            )
            .await?;
        events.reverse();
        Ok(events)
    }

    /// It stops with the event that reaches `bytes`.
    async fn read(
        &self,
        id: &SessionId,
        range: Range<u64>,
        details: Details,
        order: &'static str,
        bytes: usize,
    ) -> Result<Vec<Event>, StoreError> {
        let (id, [start, end]) = (
            id.to_string(),
            [range.start, range.end].map(|bound| i64::try_from(bound).unwrap_or(i64::MAX)),
        );
        self.with(move |connection| {
            let mut statement = connection.prepare_cached(&format!(
                "SELECT body, CASE WHEN ?4 THEN (SELECT body FROM details WHERE session_id = ?1 AND sequence = events.sequence) END
                 FROM events WHERE session_id = ?1 AND sequence >= ?2 AND sequence < ?3 ORDER BY sequence {order}",
            ))?;
            let (mut rows, mut events, mut size) = (statement.query((id, start, end, details == Details::With))?, Vec::new(), 0);
            while size < bytes && let Some(row) = rows.next()? {
                let detail = row.get::<_, Option<Vec<u8>>>(1)?.map(|bytes| Message::decode(&bytes[..])).transpose()?;
                let event = Event { detail, ..decode(row, 0)? };
                size += event.encoded_len();
                events.push(event);
            }
            Ok(events)
        })
        .await
    }
}
