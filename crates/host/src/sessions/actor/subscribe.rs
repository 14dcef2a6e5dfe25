//! Subscribing to a session: the first message, after which the subscriber hears everything.

use protocol::host_message::Body;
use protocol::limits::SNAPSHOT_EVENT_BYTES;
use protocol::{Cursor, Event, Refusal, SessionState, Snapshot, Update};
use session::State;
use store::StoreError;
use tokio::sync::broadcast;

use super::Actor;

/// A client that has missed more than this starts afresh, or a plan would wait behind all that led
/// to it.
const CATCH_UP_BYTES: usize = 64 << 10;

/// A session as it is now, and all that follows.
pub(crate) struct Subscription {
    /// A snapshot, or an update with what the cursor lacks.
    pub first: Body,
    pub rest: broadcast::Receiver<Box<Body>>,
}

impl Actor {
    /// Adds a subscriber. This runs inside the actor, so that nothing can happen between the first
    /// message and the rest.
    pub(super) async fn subscribe(
        &mut self,
        cursor: Option<Cursor>,
    ) -> Result<Subscription, Refusal> {
        if !self.state.exists() {
            return Err(State::missing(self.id.as_str()));
        }

        let missed = match cursor {
            Some(cursor) => self.events_after(&cursor).await?,
            None => None,
        };
        let first = match missed {
            Some(events) => Body::Update(Update {
                session_id: self.id.to_string(),
                events,
                partial: self.live.partial_reply(),
            }),
            None => Body::Snapshot(Snapshot {
                events: self.newest_events(SNAPSHOT_EVENT_BYTES).await?,
                epoch: self.sessions.epoch.clone(),
                state: Some(self.state_to_show()),
                partial: self.live.partial_reply(),
            }),
        };

        Ok(Subscription {
            first,
            rest: self.live.subscribe(),
        })
    }

    /// Returns what a cursor lacks, or `None` if that is too much or the cursor is not of this log.
    async fn events_after(&mut self, cursor: &Cursor) -> Result<Option<Vec<Event>>, StoreError> {
        let head = self.state.shared().sequence;
        if cursor.epoch != self.sessions.epoch || cursor.sequence > head {
            return Ok(None);
        }
        if cursor.sequence == head {
            return Ok(Some(Vec::new()));
        }

        let mut events = self.newest_events(CATCH_UP_BYTES).await?;
        events.retain(|event| event.sequence > cursor.sequence);
        if events.len() as u64 != head - cursor.sequence {
            return Ok(None);
        }
        Ok(Some(events))
    }

    async fn newest_events(&mut self, bytes: usize) -> Result<Vec<Event>, StoreError> {
        let end = self.state.shared().sequence + 1;
        self.services.store.end_of_page(&self.id, end, bytes).await
    }

    /// Loading a session stores nothing, so one from before sessions kept their models is shown
    /// with the model that its next turn will make its own.
    fn state_to_show(&self) -> SessionState {
        let mut shown = self.state.shared().clone();
        if let Some(author) = &self.last_author {
            let choice = shown.models.get_or_insert_default();
            if choice.model.is_empty() {
                choice.model = self.services.models.id_of_author(author);
            }
        }
        shown
    }
}
