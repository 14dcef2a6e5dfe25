//! Carries one browser's connection inside a tunnel, with flow control.
//!
//! Both ends use this code. Each sends only as far as the other has made room, so a slow browser
//! holds up no other. On the wire, a stream's id is `TunnelFrame::lane`.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use i18n::message;
use protocol::tunnel_frame::Frame;
use protocol::{Reason, Refusal, TunnelFrame};
use tokio::sync::Notify;

use crate::lock;

/// The id that stands for the tunnel itself. No browser's stream has it.
pub(crate) const CONTROL_STREAM: u64 = 0;

/// A sender waits while it is this many bytes ahead of what the receiver has consumed.
const WINDOW: u64 = 256 << 10;
/// A frame counts as its length plus this, so that empty frames fill the window too.
const FRAME_OVERHEAD: u64 = 64;

pub(crate) fn stream_frame(stream_id: u64, frame: Frame) -> TunnelFrame {
    TunnelFrame {
        lane: stream_id,
        frame: Some(frame),
    }
}

/// Makes a frame that is about the tunnel itself.
pub(crate) fn control_frame(frame: Frame) -> TunnelFrame {
    stream_frame(CONTROL_STREAM, frame)
}

/// The open streams at one end, by their ids.
#[derive(Clone, Default)]
pub(crate) struct Streams(Arc<Mutex<HashMap<u64, Arc<Shared>>>>);

/// What a [`Stream`] shares with the table that delivers its frames.
#[derive(Default)]
struct Shared {
    flow: Mutex<Flow>,
    readable: Notify,
    writable: Notify,
}

impl Streams {
    /// Opens one end of a stream. `transmit` sends a frame to the other end, and must not wait.
    pub fn open(
        &self,
        id: u64,
        transmit: impl Fn(TunnelFrame) -> Result<(), Refusal> + Send + Sync + 'static,
    ) -> Stream {
        let shared = Arc::new(Shared::default());
        lock(&self.0).insert(id, shared.clone());
        Stream {
            id,
            shared,
            streams: self.clone(),
            transmit: Box::new(transmit),
        }
    }

    pub fn count(&self) -> usize {
        lock(&self.0).len()
    }

    /// Hands a frame from the other end to its stream, without ever waiting.
    /// A frame for a stream that has gone is dropped.
    pub fn deliver(&self, incoming: TunnelFrame) {
        let Some(shared) = lock(&self.0).get(&incoming.lane).cloned() else {
            return;
        };

        if let Some(frame) = incoming.frame {
            lock(&shared.flow).accept(frame);
        }
        shared.readable.notify_one();
        shared.writable.notify_one();
    }

    /// Ends every stream, as if the other end had closed each.
    pub fn close_all(&self, ending: &Refusal) {
        let ids: Vec<u64> = lock(&self.0).keys().copied().collect();
        for id in ids {
            self.deliver(stream_frame(id, Frame::Closed(ending.clone())));
        }
    }
}

/// One end of a stream. Dropping it closes the stream at both ends.
pub(crate) struct Stream {
    id: u64,
    shared: Arc<Shared>,
    streams: Streams,
    transmit: Box<dyn Fn(TunnelFrame) -> Result<(), Refusal> + Send + Sync>,
}

impl Stream {
    /// Tells the host that this stream has been opened.
    pub fn announce(&self) -> Result<(), Refusal> {
        self.transmit(Frame::Open(true))
    }

    /// Sends a frame, once the other end has room for it.
    ///
    /// What is sent on a closed stream is dropped. It is [`Self::receive`] that tells of the
    /// ending, after the last frames.
    pub async fn send(&self, sealed: Vec<u8>) -> Result<(), Refusal> {
        loop {
            let room = lock(&self.shared.flow).reserve(&sealed);
            match room {
                Room::Reserved => return self.transmit(Frame::Sealed(sealed)),
                Room::Full => self.shared.writable.notified().await,
                Room::Closed => return Ok(()),
            }
        }
    }

    /// Waits for the next frame. After the last one, it returns why the stream ended.
    pub async fn receive(&self) -> Result<Vec<u8>, Refusal> {
        loop {
            let next = lock(&self.shared.flow).take()?;
            let Some(taken) = next else {
                self.shared.readable.notified().await;
                continue;
            };

            if let Some(total) = taken.total_to_report {
                let _ = self.transmit(Frame::Consumed(total));
            }
            return Ok(taken.sealed);
        }
    }

    fn transmit(&self, frame: Frame) -> Result<(), Refusal> {
        (self.transmit)(stream_frame(self.id, frame))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        lock(&self.streams.0).remove(&self.id);
        let _ = self.transmit(Frame::Closed(Refusal::default()));
    }
}

/// The flow control of one end. The counts are bytes, in all since the stream opened.
#[derive(Default)]
struct Flow {
    /// The frames that have been received and not consumed.
    inbox: VecDeque<Vec<u8>>,
    received: u64,
    consumed: u64,
    /// How much of `consumed` the other end has been told of.
    reported: u64,
    sent: u64,
    /// How much of `sent` the other end has consumed.
    credited: u64,
    /// Why the stream has ended. An empty refusal is an ordinary end.
    ending: Option<Refusal>,
}

/// Whether a frame may be sent now.
enum Room {
    Reserved,
    Full,
    Closed,
}

/// A frame that has been taken from the inbox.
struct Taken {
    sealed: Vec<u8>,
    /// How much has been consumed in all, if it is time to tell the other end.
    total_to_report: Option<u64>,
}

impl Flow {
    /// Takes in a frame from the other end.
    fn accept(&mut self, frame: Frame) {
        if self.ending.is_some() {
            return;
        }

        match frame {
            Frame::Sealed(_) if self.received - self.reported >= WINDOW => {
                let message = message!("connection-window-exceeded");
                self.ending = Some(Refusal::new(Reason::Overloaded, message));
            }
            Frame::Sealed(sealed) => {
                self.received += cost(&sealed);
                self.inbox.push_back(sealed);
            }
            Frame::Consumed(total) => self.credited = total.clamp(self.credited, self.sent),
            Frame::Closed(ending) => self.ending = Some(ending),
            _ => {}
        }
    }

    /// Counts a frame as sent, if there is room for it.
    fn reserve(&mut self, sealed: &[u8]) -> Room {
        if self.ending.is_some() {
            return Room::Closed;
        }
        if self.sent - self.credited >= WINDOW {
            return Room::Full;
        }

        self.sent += cost(sealed);
        Room::Reserved
    }

    /// Takes the oldest frame. The ending is returned only once the inbox is empty.
    fn take(&mut self) -> Result<Option<Taken>, Refusal> {
        let Some(sealed) = self.inbox.pop_front() else {
            return match &self.ending {
                Some(ending) => Err(ending.clone()),
                None => Ok(None),
            };
        };

        self.consumed += cost(&sealed);
        let mut total_to_report = None;
        if self.consumed - self.reported >= WINDOW / 4 {
            self.reported = self.consumed;
            total_to_report = Some(self.consumed);
        }
        Ok(Some(Taken {
            sealed,
            total_to_report,
        }))
    }
}

fn cost(sealed: &[u8]) -> u64 {
    sealed.len() as u64 + FRAME_OVERHEAD
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    /// Opens the end of a stream in `own` whose frames go to `other`.
    fn open(id: u64, own: &Streams, other: &Streams) -> Stream {
        let other = other.clone();
        own.open(id, move |frame| {
            other.deliver(frame);
            Ok(())
        })
    }

    /// Sends frames of 16 KB until the stream would wait, and counts them.
    fn fill(stream: &Stream) -> usize {
        let mut count = 0;
        while stream.send(vec![0; 16 << 10]).now_or_never().is_some() {
            count += 1;
        }
        count
    }

    fn receive_now(stream: &Stream) -> Result<Vec<u8>, Refusal> {
        stream.receive().now_or_never().unwrap()
    }

    #[test]
    fn a_stream_that_is_not_read_fills_its_window_and_holds_up_no_other() {
        let near = Streams::default();
        let far = Streams::default();
        let slow = open(1, &near, &far);
        let slow_reader = open(1, &far, &near);
        let quick = open(2, &near, &far);
        let quick_reader = open(2, &far, &near);
        assert_eq!(fill(&slow), 16);

        for number in 0..=255 {
            quick
                .send(vec![number; 60_000])
                .now_or_never()
                .unwrap()
                .unwrap();
            assert_eq!(receive_now(&quick_reader).unwrap()[0], number);
        }

        for _ in 0..8 {
            receive_now(&slow_reader).unwrap();
        }
        assert_eq!(fill(&slow), 8);

        // The frames that were sent before the end still arrive.
        drop(slow);
        for _ in 0..16 {
            receive_now(&slow_reader).unwrap();
        }
        assert!(receive_now(&slow_reader).is_err());
    }

    #[test]
    fn a_peer_that_ignores_the_window_loses_its_stream() {
        let streams = Streams::default();
        let stream = streams.open(1, |_| Ok(()));
        for _ in 0..100_000 {
            streams.deliver(stream_frame(1, Frame::Sealed(Vec::new())));
        }

        for _ in 0..4096 {
            receive_now(&stream).unwrap();
        }
        assert_eq!(
            receive_now(&stream).unwrap_err().reason(),
            Reason::Overloaded
        );
    }
}
