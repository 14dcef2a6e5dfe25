//! A link to a server: a proxy that records and can fail. Its address outlives the server's restart.
//! Faults that lose bytes touch only a browser's WebSocket, so that a page can still be reloaded.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    None,
    /// Connections are closed.
    Down,
    /// Nothing arrives, and nobody is told.
    Silent,
    /// Requests arrive, and answers do not.
    Deaf,
    /// Answers other than the WebSocket's wait until the fault is over.
    Slow,
}

#[derive(Clone)]
pub struct Network {
    pub url: String,
    fault: Arc<watch::Sender<Fault>>,
    /// Each direction of each connection.
    recordings: Arc<Mutex<Vec<Recording>>>,
}

type Recording = Arc<Mutex<Vec<u8>>>;

impl Network {
    pub async fn start(server_url: watch::Receiver<String>) -> Self {
        Self::start_on("127.0.0.1", server_url).await
    }

    pub async fn start_on(address: &str, server_url: watch::Receiver<String>) -> Self {
        let listener = TcpListener::bind((address, 0)).await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let network = Self {
            url,
            fault: Arc::new(watch::Sender::new(Fault::None)),
            recordings: Arc::default(),
        };
        let Self {
            fault, recordings, ..
        } = network.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let pair: [Recording; 2] = Default::default();
                recordings.lock().unwrap().extend(pair.clone());
                tokio::spawn(carry(client, server_url.clone(), fault.subscribe(), pair));
            }
        });
        network
    }

    pub fn recordings(&self) -> Vec<Vec<u8>> {
        self.recordings
            .lock()
            .unwrap()
            .iter()
            .map(|bytes| bytes.lock().unwrap().clone())
            .collect()
    }

    /// So far, in both directions.
    pub fn bytes(&self) -> usize {
        self.recordings
            .lock()
            .unwrap()
            .iter()
            .map(|bytes| bytes.lock().unwrap().len())
            .sum()
    }

    pub fn set(&self, fault: Fault) {
        self.fault.send_replace(fault);
    }
}

async fn carry(
    client: TcpStream,
    server_url: watch::Receiver<String>,
    faults: watch::Receiver<Fault>,
    [upstream, downstream]: [Recording; 2],
) -> std::io::Result<()> {
    let address = server_url.borrow().trim_start_matches("http://").to_owned();
    let server = TcpStream::connect(address).await?;
    [&client, &server]
        .into_iter()
        .try_for_each(|socket| socket.set_nodelay(true))?;
    let ((from_client, to_client), (from_server, to_server)) =
        (client.into_split(), server.into_split());
    let is_one_of = |lossy: &[Fault], now: &Fault| {
        upstream.lock().unwrap().starts_with(b"GET /ws ") && lossy.contains(now)
    };
    let (mut changes, is_down) = (faults.clone(), || {
        is_one_of(&[Fault::Down], &faults.borrow())
    });
    let delay = || {
        let (is_socket, mut faults) = (
            upstream.lock().unwrap().starts_with(b"GET /ws "),
            faults.clone(),
        );
        async move {
            drop(
                faults
                    .wait_for(|fault| is_socket || *fault != Fault::Slow)
                    .await,
            )
        }
    };
    tokio::select! {
        biased;
        _ = changes.wait_for(|fault| is_one_of(&[Fault::Down], fault)) => Ok(()),
        result = copy(from_client, to_server, &upstream, || async {}, is_down, || is_one_of(&[Fault::Silent], &faults.borrow())) => result,
        result = copy(from_server, to_client, &downstream, delay, is_down, || is_one_of(&[Fault::Silent, Fault::Deaf], &faults.borrow())) => result,
    }
}

/// A connection that has lost bytes never carries any again.
async fn copy<Delay: Future<Output = ()>>(
    mut from: OwnedReadHalf,
    mut to: OwnedWriteHalf,
    recording: &Recording,
    delay: impl Fn() -> Delay,
    is_down: impl Fn() -> bool,
    is_lossy: impl Fn() -> bool,
) -> std::io::Result<()> {
    let (mut buffer, mut has_lost) = (vec![0; 64 << 10], false);
    while let length @ 1.. = from.read(&mut buffer).await? {
        recording.lock().unwrap().extend(&buffer[..length]);
        delay().await;
        has_lost |= is_lossy();
        if is_down() {
            break;
        } else if !has_lost {
            to.write_all(&buffer[..length]).await?;
        }
    }
    Ok(())
}
