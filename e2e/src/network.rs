//! A link to a server: a TCP proxy that records what passes, and that a test can break. Its address
//! outlives the server's restart.
//!
//! The faults that lose bytes touch only a browser's WebSocket, so that a page can still be
//! reloaded.

use std::io;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

/// What is wrong with a link.
#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    None,
    /// WebSockets are closed.
    Down,
    /// Nothing arrives over a WebSocket, and nobody is told.
    Silent,
    /// Requests arrive over a WebSocket, and their answers do not.
    AnswersLost,
    /// Answers other than a WebSocket's wait until the fault is over.
    Slow,
}

/// A proxy in front of a server. Its clones control the same proxy.
#[derive(Clone)]
pub struct Network {
    pub url: String,
    fault: Arc<watch::Sender<Fault>>,
    /// There is a recording for each direction of each connection.
    recordings: Arc<Mutex<Vec<Recording>>>,
}

type Recording = Arc<Mutex<Vec<u8>>>;

impl Network {
    /// Starts a proxy on loopback. Each new connection goes to what `server_url` holds then.
    pub async fn start(server_url: watch::Receiver<String>) -> Self {
        Self::start_on("127.0.0.1", server_url).await
    }

    /// Starts a proxy on another address of this machine.
    pub async fn start_on(address: &str, server_url: watch::Receiver<String>) -> Self {
        let listener = TcpListener::bind((address, 0)).await.unwrap();
        let network = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            fault: Arc::new(watch::Sender::new(Fault::None)),
            recordings: Arc::default(),
        };
        tokio::spawn(network.clone().accept_connections(listener, server_url));
        network
    }

    /// Returns the bytes so far of each direction of each connection.
    pub fn recordings(&self) -> Vec<Vec<u8>> {
        let recordings = self.recordings.lock().unwrap();
        recordings
            .iter()
            .map(|bytes| bytes.lock().unwrap().clone())
            .collect()
    }

    /// Returns the number of bytes so far, in both directions.
    pub fn bytes(&self) -> usize {
        let recordings = self.recordings.lock().unwrap();
        recordings
            .iter()
            .map(|bytes| bytes.lock().unwrap().len())
            .sum()
    }

    pub fn set(&self, fault: Fault) {
        self.fault.send_replace(fault);
    }

    async fn accept_connections(self, listener: TcpListener, server_url: watch::Receiver<String>) {
        while let Ok((client, _)) = listener.accept().await {
            let connection = Connection {
                fault: self.fault.subscribe(),
                upstream: self.new_recording(),
                downstream: self.new_recording(),
            };
            tokio::spawn(connection.carry(client, server_url.clone()));
        }
    }

    fn new_recording(&self) -> Recording {
        let recording = Recording::default();
        self.recordings.lock().unwrap().push(recording.clone());
        recording
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    /// From the client to the server.
    Upstream,
    Downstream,
}

/// One client's connection through the proxy.
struct Connection {
    fault: watch::Receiver<Fault>,
    upstream: Recording,
    downstream: Recording,
}

impl Connection {
    /// Carries bytes both ways, until either end closes or the link goes down.
    async fn carry(self, client: TcpStream, server_url: watch::Receiver<String>) -> io::Result<()> {
        let address = server_url.borrow().trim_start_matches("http://").to_owned();
        let server = TcpStream::connect(address).await?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;

        let (from_client, to_client) = client.into_split();
        let (from_server, to_server) = server.into_split();
        tokio::select! {
            biased;
            () = self.until_down() => Ok(()),
            result = self.copy(Direction::Upstream, from_client, to_server) => result,
            result = self.copy(Direction::Downstream, from_server, to_client) => result,
        }
    }

    async fn copy(
        &self,
        direction: Direction,
        mut from: OwnedReadHalf,
        mut to: OwnedWriteHalf,
    ) -> io::Result<()> {
        let recording = match direction {
            Direction::Upstream => &self.upstream,
            Direction::Downstream => &self.downstream,
        };
        let mut buffer = vec![0; 64 << 10];
        // A direction that has lost bytes never carries any again.
        let mut has_lost_bytes = false;

        loop {
            let length = from.read(&mut buffer).await?;
            if length == 0 {
                return Ok(());
            }
            let bytes = &buffer[..length];
            recording.lock().unwrap().extend(bytes);

            if !self.is_websocket() {
                if direction == Direction::Downstream {
                    self.until_not_slow().await;
                }
                to.write_all(bytes).await?;
                continue;
            }

            let fault = *self.fault.borrow();
            match (fault, direction) {
                (Fault::Down, _) => return Ok(()),
                (Fault::Silent, _) | (Fault::AnswersLost, Direction::Downstream) => {
                    has_lost_bytes = true
                }
                _ => {}
            }
            if !has_lost_bytes {
                to.write_all(bytes).await?;
            }
        }
    }

    fn is_websocket(&self) -> bool {
        self.upstream.lock().unwrap().starts_with(b"GET /ws ")
    }

    /// Closes a WebSocket that is idle too, which `copy` would not notice.
    async fn until_down(&self) {
        let mut fault = self.fault.clone();
        let _ = fault
            .wait_for(|fault| self.is_websocket() && *fault == Fault::Down)
            .await;
    }

    async fn until_not_slow(&self) {
        let mut fault = self.fault.clone();
        let _ = fault.wait_for(|fault| *fault != Fault::Slow).await;
    }
}
