//! Reading the part of a log that an agent is to be given.

use std::ops::Range;

use protocol::{Event, SessionId, standing_events};
use wording::say;

use crate::host::Host;
use crate::store::{Details, StoreError};

impl Host {
    /// Applies the events that still stand, and moves the start of `events` past each batch. In batches, since a
    /// compaction lets go of most of a long log. What a rewind took back must be known first.
    pub(crate) async fn read_history(
        &self,
        id: &SessionId,
        events: &mut Range<u64>,
        with_attachments: bool,
        mut apply: impl FnMut(&Event),
    ) -> Result<(), String> {
        let unreadable = |error: StoreError| say!("The session's history cannot be read: {error}.");
        let (mut rest, mut rewinds) = (events.clone(), Vec::new());
        while let Some(batch) = self
            .store
            .next_batch(id, &mut rest, Details::Without)
            .await
            .map_err(unreadable)?
        {
            rewinds.extend(
                batch
                    .into_iter()
                    .filter(|event| event.rewinds_to().is_some()),
            );
        }
        rest = events.clone();
        while let Some(mut batch) = self
            .store
            .next_batch(id, &mut rest, Details::With)
            .await
            .map_err(unreadable)?
        {
            for event in batch.iter_mut().filter(|_| with_attachments) {
                self.store
                    .load_attachments(id, event)
                    .await
                    .map_err(unreadable)?;
            }
            batch.extend(
                rewinds
                    .iter()
                    .filter(|rewind| rewind.sequence >= rest.start)
                    .cloned(),
            );
            standing_events(&batch)
                .into_iter()
                .filter(|event| event.sequence < rest.start)
                .for_each(&mut apply);
            events.start = rest.start;
        }
        Ok(())
    }
}
