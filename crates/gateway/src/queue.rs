//! Holds the frames that wait for a shared link, up to a number of bytes.
//! Adding a frame never waits, so that no peer can hold up another.

use std::sync::Arc;

use i18n::message;
use prost::Message as _;
use protocol::{Reason, Refusal, TunnelFrame};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use crate::relay::host_away;

/// A frame takes this much memory besides its bytes.
const OVERHEAD_BYTES: usize = 128;

/// A frame, with whatever else is needed to send it.
pub(crate) trait QueueItem {
    fn frame(&self) -> &TunnelFrame;
}

impl QueueItem for TunnelFrame {
    fn frame(&self) -> &TunnelFrame {
        self
    }
}

struct Entry<T> {
    item: T,
    /// Dropping this gives the item's bytes back to the queue.
    _room: OwnedSemaphorePermit,
}

/// The end of a queue that adds frames. Its clones add to the same queue.
pub(crate) struct Queue<T> {
    sender: mpsc::UnboundedSender<Entry<T>>,
    /// This has one permit for each byte that is free.
    room: Arc<Semaphore>,
}

pub(crate) struct QueueReceiver<T>(mpsc::UnboundedReceiver<Entry<T>>);

impl<T: QueueItem> Queue<T> {
    pub fn new(bytes: usize) -> (Self, QueueReceiver<T>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        let room = Arc::new(Semaphore::new(bytes));
        (Self { sender, room }, QueueReceiver(receiver))
    }

    /// Adds a frame, or drops it if it does not fit. Its stream is then dead, which the sealed
    /// channel notices.
    pub fn push(&self, item: T) -> Result<(), Refusal> {
        let bytes = item.frame().encoded_len() + OVERHEAD_BYTES;
        let Ok(room) = self.room.clone().try_acquire_many_owned(bytes as u32) else {
            return Err(Refusal::new(
                Reason::Overloaded,
                message!("connection-congested"),
            ));
        };

        let entry = Entry { item, _room: room };
        self.sender.send(entry).map_err(|_| host_away())
    }
}

// A derived `Clone` would need the items to be `Clone` too.
impl<T> Clone for Queue<T> {
    fn clone(&self) -> Self {
        Self {
            sender: self.sender.clone(),
            room: self.room.clone(),
        }
    }
}

impl<T> QueueReceiver<T> {
    /// Waits for the next frame. Returns `None` once nobody can add any more.
    pub async fn next(&mut self) -> Option<T> {
        let entry = self.0.recv().await?;
        Some(entry.item)
    }
}
