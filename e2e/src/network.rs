//! The link between one browser and the host: a loopback proxy that can fail. Its address outlives a host's restart.
//! Faults touch only the WebSocket, so that a page can still be reloaded.

use std::sync::Arc;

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
}

#[derive(Clone)]
pub struct Network {
    pub url: String,
    fault: Arc<watch::Sender<Fault>>,
}

impl Network {
    pub(crate) async fn start(host_url: watch::Receiver<String>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (url, (fault, faults)) =
            (format!("http://{}", listener.local_addr().unwrap()), watch::channel(Fault::None));
        tokio::spawn(async move {
            while let Ok((browser, _)) = listener.accept().await {
                tokio::spawn(carry(browser, host_url.clone(), faults.clone()));
            }
        });
        Self { url, fault: Arc::new(fault) }
    }

    pub fn set(&self, fault: Fault) {
        self.fault.send_replace(fault);
    }
}

async fn carry(
    browser: TcpStream,
    host_url: watch::Receiver<String>,
    faults: watch::Receiver<Fault>,
) -> std::io::Result<()> {
    let mut start = [0; 8];
    browser.peek(&mut start).await?;
    let address = host_url.borrow().trim_start_matches("http://").to_owned();
    let host = TcpStream::connect(address).await?;
    [&browser, &host].into_iter().try_for_each(|socket| socket.set_nodelay(true))?;
    let ((from_browser, to_browser), (from_host, to_host)) = (browser.into_split(), host.into_split());
    let (is_socket, mut changes) = (&start == b"GET /ws ", faults.clone());
    let is_one_of = |lossy: &[Fault]| is_socket && lossy.contains(&faults.borrow());
    tokio::select! {
        biased;
        _ = changes.wait_for(|fault| is_socket && *fault == Fault::Down) => Ok(()),
        result = copy(from_browser, to_host, || is_one_of(&[Fault::Silent])) => result,
        result = copy(from_host, to_browser, || is_one_of(&[Fault::Silent, Fault::Deaf])) => result,
    }
}

/// A connection that has lost bytes never carries any again.
async fn copy(mut from: OwnedReadHalf, mut to: OwnedWriteHalf, is_lossy: impl Fn() -> bool) -> std::io::Result<()> {
    let (mut buffer, mut has_lost) = (vec![0; 64 << 10], false);
    while let length @ 1.. = from.read(&mut buffer).await? {
        has_lost |= is_lossy();
        if !has_lost {
            to.write_all(&buffer[..length]).await?;
        }
    }
    Ok(())
}
