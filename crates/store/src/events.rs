//! The events of a log. Reading never takes more at once than memory can spare.

use std::ops::Range;

use prost::Message;
use protocol::limits::PAGE_EVENTS;
use protocol::{Event, SessionId};
use rusqlite::Connection;

use crate::{Store, StoreError, decode, decode_optional};

const PAGE_BYTES: usize = 2 << 20;
/// Other sessions get their turn between two batches of this size.
const BATCH_BYTES: usize = 1 << 20;
/// The limit on events that must all be in memory at once.
const WHOLE_BYTES: usize = 256 << 20;

/// Whether events are read with their details, such as tool output and diffs.
#[derive(Clone, Copy, PartialEq)]
pub enum Details {
    With,
    Without,
}

#[derive(Clone, Copy)]
enum Order {
    OldestFirst,
    NewestFirst,
}

impl Store {
    /// Returns all the events in `range`, unless they are too many to hold in memory.
    pub async fn events(
        &self,
        session_id: &SessionId,
        mut range: Range<u64>,
        details: Details,
    ) -> Result<Vec<Event>, StoreError> {
        let mut events = Vec::new();
        let mut size = 0;
        while let Some(batch) = self.next_batch(session_id, &mut range, details).await? {
            size += batch.iter().map(Message::encoded_len).sum::<usize>();
            if size > WHOLE_BYTES {
                return Err(StoreError::LogTooLong);
            }
            events.extend(batch);
        }
        Ok(events)
    }

    /// Returns one event with its detail, if the log has it.
    pub async fn event(
        &self,
        session_id: &SessionId,
        sequence: u64,
    ) -> Result<Option<Event>, StoreError> {
        let range = sequence..sequence.saturating_add(1);
        let mut events = self.events(session_id, range, Details::With).await?;
        Ok(events.pop())
    }

    /// Returns the oldest events of `range` and takes them off it, or `None` once there are none.
    pub async fn next_batch(
        &self,
        session_id: &SessionId,
        range: &mut Range<u64>,
        details: Details,
    ) -> Result<Option<Vec<Event>>, StoreError> {
        if range.is_empty() {
            return Ok(None);
        }
        let batch = self
            .read_events(
                session_id,
                range.clone(),
                details,
                Order::OldestFirst,
                BATCH_BYTES,
            )
            .await?;

        let Some(last) = batch.last() else {
            range.start = range.end;
            return Ok(None);
        };
        range.start = last.sequence + 1;
        Ok(Some(batch))
    }

    /// Returns the page of events that ends just before `before`.
    pub async fn page(
        &self,
        session_id: &SessionId,
        before: u64,
    ) -> Result<Vec<Event>, StoreError> {
        self.end_of_page(session_id, before, PAGE_BYTES).await
    }

    /// Returns about `bytes` of the newest events of the page that ends just before `before`.
    pub async fn end_of_page(
        &self,
        session_id: &SessionId,
        before: u64,
        bytes: usize,
    ) -> Result<Vec<Event>, StoreError> {
        let range = before.saturating_sub(PAGE_EVENTS)..before;
        let mut events = self
            .read_events(
                session_id,
                range,
                Details::Without,
                Order::NewestFirst,
                bytes,
            )
            .await?;
        events.reverse();
        Ok(events)
    }

    /// Reads events in order, and stops with the one that reaches `bytes`.
    async fn read_events(
        &self,
        session_id: &SessionId,
        range: Range<u64>,
        details: Details,
        order: Order,
        bytes: usize,
    ) -> Result<Vec<Event>, StoreError> {
        let session_id = session_id.to_string();
        let start = i64::try_from(range.start).unwrap_or(i64::MAX);
        let end = i64::try_from(range.end).unwrap_or(i64::MAX);
        let direction = match order {
            Order::OldestFirst => "ASC",
            Order::NewestFirst => "DESC",
        };
        let query = format!(
            "SELECT body, CASE WHEN ?4 THEN
                 (SELECT body FROM details WHERE session_id = ?1 AND sequence = events.sequence)
             END
             FROM events WHERE session_id = ?1 AND sequence >= ?2 AND sequence < ?3
             ORDER BY sequence {direction}"
        );

        self.with_connection(move |connection| {
            let mut statement = connection.prepare_cached(&query)?;
            let mut rows = statement.query((session_id, start, end, details == Details::With))?;

            let mut events = Vec::new();
            let mut size = 0;
            while size < bytes
                && let Some(row) = rows.next()?
            {
                let event = Event {
                    detail: decode_optional(row, 1)?,
                    ..decode(row, 0)?
                };
                size += event.encoded_len();
                events.push(event);
            }
            Ok(events)
        })
        .await
    }
}

/// Appends an event to a log. Its detail is taken out of it, and stored apart.
pub(crate) fn insert(
    connection: &Connection,
    session_id: &str,
    event: &mut Event,
) -> Result<(), StoreError> {
    let sequence = event.sequence as i64;
    if let Some(detail) = event.detail.take() {
        connection
            .prepare_cached("INSERT INTO details VALUES (?, ?, ?)")?
            .execute((session_id, sequence, detail.encode_to_vec()))?;
    }
    connection
        .prepare_cached("INSERT INTO events VALUES (?, ?, ?)")?
        .execute((session_id, sequence, event.encode_to_vec()))?;
    Ok(())
}
