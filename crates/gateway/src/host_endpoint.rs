//! Runs the host's end of a tunnel, whether its gateway is remote or in the same process.
//! Each stream in the tunnel becomes a [`Connection`] for the host to serve.

use channel::PublicKey;
use protocol::TunnelFrame;
use protocol::tunnel_frame::Frame;
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::queue::{Queue, QueueReceiver};
use crate::relay::{Relay, STREAMS_PER_HOST, TUNNEL_QUEUE_BYTES, host_away};
use crate::socket::SEND_TIMEOUT;
use crate::stream::{Stream, Streams};

/// One browser's sealed frames, as its host sees them. Dropping it closes the browser's socket.
pub struct Connection {
    pub incoming: mpsc::Receiver<Vec<u8>>,
    pub outgoing: mpsc::Sender<Vec<u8>>,
}

impl Relay {
    /// Hands each browser's connection to `accept`, for a host in this process.
    ///
    /// The host is attached at once, before the future is first polled. The future never ends.
    pub fn serve_host<F: Fn(Connection)>(
        &self,
        key: PublicKey,
        accept: F,
    ) -> impl Future<Output = ()> + use<F> {
        let (registration, mut to_host) = self.attach(key);
        let (endpoint, mut from_host) = HostEndpoint::new();

        async move {
            loop {
                tokio::select! {
                    Some(frame) = to_host.next() => endpoint.receive(frame, &accept),
                    Some(frame) = from_host.next() => registration.send_to_browser(frame),
                }
            }
        }
    }
}

/// Turns a tunnel's frames into connections. Dropping it ends them all.
pub(crate) struct HostEndpoint {
    streams: Streams,
    to_gateway: Queue<TunnelFrame>,
}

impl HostEndpoint {
    /// Makes an endpoint. Also returns the frames to send to the gateway.
    pub fn new() -> (Self, QueueReceiver<TunnelFrame>) {
        let (to_gateway, frames) = Queue::new(TUNNEL_QUEUE_BYTES);
        let streams = Streams::default();
        (
            Self {
                streams,
                to_gateway,
            },
            frames,
        )
    }

    /// Takes a frame from the gateway. If it opens a stream, `accept` gets the new connection.
    pub fn receive(&self, frame: TunnelFrame, accept: &impl Fn(Connection)) {
        match frame.frame {
            Some(Frame::Open(_)) => self.open_connection(frame.lane, accept),
            _ => self.streams.deliver(frame),
        }
    }

    fn open_connection(&self, stream_id: u64, accept: &impl Fn(Connection)) {
        let to_gateway = self.to_gateway.clone();
        let stream = self
            .streams
            .open(stream_id, move |frame| to_gateway.push(frame));
        // The gateway has the same limit, but is not trusted. Dropping the stream closes it.
        if self.streams.count() > STREAMS_PER_HOST {
            return;
        }

        let (to_host, incoming) = mpsc::channel(1);
        let (outgoing, from_host) = mpsc::channel(1);
        tokio::spawn(pass_frames(stream, to_host, from_host));
        accept(Connection { incoming, outgoing });
    }
}

impl Drop for HostEndpoint {
    fn drop(&mut self) {
        self.streams.close_all(&host_away());
    }
}

/// Passes frames both ways between a stream and its connection, until either ends.
async fn pass_frames(
    stream: Stream,
    to_host: mpsc::Sender<Vec<u8>>,
    mut from_host: mpsc::Receiver<Vec<u8>>,
) {
    tokio::select! {
        () = pass_to_host(&stream, &to_host) => {}
        () = pass_to_browser(&mut from_host, &stream) => {}
    }
}

async fn pass_to_host(stream: &Stream, to_host: &mpsc::Sender<Vec<u8>>) {
    while let Ok(sealed) = stream.receive().await {
        // If the host has hung up, its last frames are still on their way to the browser.
        let _ = to_host.send(sealed).await;
    }
}

async fn pass_to_browser(from_host: &mut mpsc::Receiver<Vec<u8>>, stream: &Stream) {
    while let Some(sealed) = from_host.recv().await {
        // A gateway that is killed closes none of its streams, so the wait has a limit.
        let Ok(Ok(())) = timeout(SEND_TIMEOUT, stream.send(sealed)).await else {
            return;
        };
    }
}
