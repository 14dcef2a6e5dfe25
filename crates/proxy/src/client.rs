//! Watches a client's socket beside hyper, which overlooks a hang-up while it holds unread bytes.

use std::io;
use std::os::fd::AsFd;
use std::time::Duration;

use tokio::io::{AsyncWriteExt, Interest, copy, sink};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

/// The longest that a client may go on sending after its last response.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

/// A duplicate of a client's socket. The socket stays open while this lives.
pub(crate) struct ClientWatch(TcpStream);

impl ClientWatch {
    pub(crate) fn new(socket: &TcpStream) -> io::Result<Self> {
        duplicate(socket).map(Self)
    }

    /// Returns once the client's sending side has been closed for `grace`. TCP does not tell a
    /// client that has gone from one that has only finished sending.
    pub(crate) async fn closed_for(&self, grace: Duration) {
        while let Ok(ready) = self.0.ready(Interest::READABLE).await
            && !ready.is_read_closed()
        {
            // The bytes are hyper's to read. This makes tokio wait for the socket's next event.
            let would_block = || io::Result::<()>::Err(io::ErrorKind::WouldBlock.into());
            let _ = self.0.try_io(Interest::READABLE, would_block);
        }
        sleep(grace).await;
    }

    /// Ends our side, and discards what the client still sends. Closing a socket with unread bytes
    /// resets it, and the client of a refused upload would then never see why.
    pub(crate) async fn drain(&self) {
        // tokio has been told that the watched socket has nothing to read.
        if let Ok(mut socket) = duplicate(&self.0) {
            let _ = socket.shutdown().await;
            let _ = timeout(DRAIN_TIMEOUT, copy(&mut socket, &mut sink())).await;
        }
    }
}

fn duplicate(socket: &TcpStream) -> io::Result<TcpStream> {
    TcpStream::from_std(socket.as_fd().try_clone_to_owned()?.into())
}
