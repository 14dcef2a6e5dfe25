//! The host's end of a tunnel, near or far: each lane becomes a connection.

use std::sync::Arc;

use channel::PublicKey;
use protocol::TunnelFrame;
use protocol::tunnel_frame::Frame;
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::lane::{Lane, Lanes};
use crate::queue::{Drain, Queue};
use crate::relay::{LANES_PER_HOST, Relay, TUNNEL_QUEUE_BYTES, host_away};
use crate::socket::SEND_TIMEOUT;

/// One browser's sealed frames, as its host sees them. Dropping it closes the browser's socket.
pub struct Connection {
    pub incoming: mpsc::Receiver<Vec<u8>>,
    pub outgoing: mpsc::Sender<Vec<u8>>,
}

/// Turns a tunnel's frames into connections. Dropping it ends them.
pub(crate) struct Terminal {
    lanes: Lanes,
    queue: Arc<Queue>,
}

impl Relay {
    /// Hands each browser to `accept`, for a host in this process. It never returns. The host is attached before this is
    /// first polled.
    pub fn serve_host<F: Fn(Connection)>(
        &self,
        host: PublicKey,
        accept: F,
    ) -> impl Future<Output = ()> + use<F> {
        let ((attachment, mut upstream), (terminal, mut downstream)) =
            (self.attach(host), Terminal::new());
        async move {
            loop {
                tokio::select! {
                    Some(((), next)) = upstream.next() => terminal.take(next, &accept),
                    Some(((), next)) = downstream.next() => attachment.pass_down(next),
                }
            }
        }
    }
}

impl Terminal {
    pub fn new() -> (Self, Drain) {
        let (queue, drain) = Queue::new(TUNNEL_QUEUE_BYTES);
        (
            Self {
                lanes: Lanes::default(),
                queue,
            },
            drain,
        )
    }

    pub fn take(&self, incoming: TunnelFrame, accept: &impl Fn(Connection)) {
        let Some(Frame::Open(_)) = incoming.frame else {
            return self.lanes.deliver(incoming);
        };
        let queue = self.queue.clone();
        let lane = self
            .lanes
            .open(incoming.lane, move |frame| queue.push((), frame));
        // The gateway has the same limit, but is not trusted.
        if self.lanes.count() <= LANES_PER_HOST {
            let ((to_host, incoming), (outgoing, from_host)) = (mpsc::channel(1), mpsc::channel(1));
            tokio::spawn(pump(lane, to_host, from_host));
            accept(Connection { incoming, outgoing });
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.lanes.close_all(&host_away());
    }
}

async fn pump(lane: Lane, to_host: mpsc::Sender<Vec<u8>>, mut from_host: mpsc::Receiver<Vec<u8>>) {
    let upstream = async {
        while let Ok(sealed) = lane.receive().await {
            // If the host has hung up, its last frames are still on their way down.
            let _ = to_host.send(sealed).await;
        }
    };
    // A gateway that is killed closes none of its lanes.
    let downstream = async {
        while let Some(sealed) = from_host.recv().await
            && let Ok(Ok(())) = timeout(SEND_TIMEOUT, lane.send(sealed)).await
        {}
    };
    tokio::select! {
        () = upstream => {}
        () = downstream => {}
    }
}
