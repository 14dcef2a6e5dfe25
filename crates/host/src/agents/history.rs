//! Reading the part of a log that an agent is to be given.

use std::ops::Range;

use i18n::{Message, message};
use protocol::{Event, SessionId, standing_events};
use store::{Details, Store, StoreError};

/// Whether the events are given with the data of their attachments.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Attachments {
    Load,
    Skip,
}

/// The log could not be read.
#[derive(Debug, thiserror::Error)]
#[error("{}", Message::from(self))]
pub(super) struct HistoryError(#[from] StoreError);

impl From<&HistoryError> for Message {
    fn from(error: &HistoryError) -> Self {
        message!("host-history-unreadable", cause = &error.0)
    }
}

/// Gives `apply` each event of `unread` that no rewind has taken back.
///
/// It reads in batches, since a compaction lets go of most of a long log. The start of `unread`
/// moves past each batch, so that a read which was cancelled can go on where it was.
pub(super) async fn read_history(
    store: &Store,
    id: &SessionId,
    unread: &mut Range<u64>,
    attachments: Attachments,
    mut apply: impl FnMut(&Event),
) -> Result<(), HistoryError> {
    // What a rewind took back must be known first.
    let rewinds = find_rewinds(store, id, unread.clone()).await?;

    let mut rest = unread.clone();
    while let Some(mut batch) = store.next_batch(id, &mut rest, Details::With).await? {
        if attachments == Attachments::Load {
            for event in &mut batch {
                store.load_attachments(id, event).await?;
            }
        }

        let batch_end = rest.start;
        let later_rewinds = rewinds.iter().filter(|rewind| rewind.sequence >= batch_end);
        batch.extend(later_rewinds.cloned());
        for event in standing_events(&batch) {
            if event.sequence < batch_end {
                apply(event);
            }
        }
        unread.start = batch_end;
    }
    Ok(())
}

async fn find_rewinds(
    store: &Store,
    id: &SessionId,
    mut range: Range<u64>,
) -> Result<Vec<Event>, StoreError> {
    let mut rewinds = Vec::new();
    while let Some(mut batch) = store.next_batch(id, &mut range, Details::Without).await? {
        batch.retain(|event| event.rewinds_to().is_some());
        rewinds.extend(batch);
    }
    Ok(rewinds)
}
