//! Frames that wait for a shared link. Adding one never waits, so that no peer can hold up another.

use std::sync::Arc;

use prost::Message;
use protocol::{Reason, Refusal, TunnelFrame};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use wording::phrase;

/// What a frame takes in memory besides its bytes.
const OVERHEAD: usize = 128;

/// `T` says where a frame goes.
pub(crate) struct Queue<T = ()> {
    sender: mpsc::UnboundedSender<(T, TunnelFrame, OwnedSemaphorePermit)>,
    room: Arc<Semaphore>,
}

pub(crate) struct Drain<T = ()>(mpsc::UnboundedReceiver<(T, TunnelFrame, OwnedSemaphorePermit)>);

impl<T> Queue<T> {
    pub fn new(bytes: usize) -> (Arc<Self>, Drain<T>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (
            Arc::new(Self {
                sender,
                room: Arc::new(Semaphore::new(bytes)),
            }),
            Drain(receiver),
        )
    }

    /// A frame that does not fit is dropped. Its lane is then dead, which the sealed channel notices.
    pub fn push(&self, to: T, frame: TunnelFrame) -> Result<(), Refusal> {
        let full = || {
            Refusal::new(
                Reason::Overloaded,
                phrase!("The link to the host is congested."),
            )
        };
        let room = self
            .room
            .clone()
            .try_acquire_many_owned((frame.encoded_len() + OVERHEAD) as u32);
        self.sender
            .send((to, frame, room.map_err(|_| full())?))
            .map_err(|_| crate::relay::host_away())
    }
}

impl<T> Drain<T> {
    pub async fn next(&mut self) -> Option<(T, TunnelFrame)> {
        self.0.recv().await.map(|(to, frame, _)| (to, frame))
    }
}
