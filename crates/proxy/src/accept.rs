//! Accepts connections, within the limits of the listener and of the process.

use std::io;
use std::sync::LazyLock;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{sleep, timeout};

use crate::limits::{QUEUE_TIMEOUT, QUEUED_CONNECTIONS, listener_connections, process_connections};

const ACCEPT_RETRY: Duration = Duration::from_millis(100);

static PROCESS_SLOTS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(process_connections()));

/// Says whether the limits have room for a connection.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Room {
    Enough,
    /// The connection is only to be turned away.
    Full,
}

/// Runs `handle` for each connection, all within this future. It returns only if the listener is
/// unusable.
pub(crate) async fn accept_all<F: Future<Output = ()>>(
    listener: std::net::TcpListener,
    handle: impl Fn(TcpStream, Room) -> F,
) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;
    let queue = Semaphore::new(QUEUED_CONNECTIONS);
    let slots = Semaphore::new(listener_connections());

    let mut connections = FuturesUnordered::new();
    loop {
        tokio::select! {
            Some((socket, place)) = accept(&listener, &queue) => {
                connections.push(run(socket, place, &slots, &handle));
            }
            Some(()) = connections.next() => {}
        }
    }
}

/// Takes a place in the queue first, so that a flood stays in the kernel and costs no descriptors.
async fn accept<'a>(
    listener: &TcpListener,
    queue: &'a Semaphore,
) -> Option<(TcpStream, SemaphorePermit<'a>)> {
    let place = queue.acquire().await.ok()?;
    loop {
        match listener.accept().await {
            Ok((socket, _)) => return Some((socket, place)),
            // Most likely there is no descriptor to spare.
            Err(_) => sleep(ACCEPT_RETRY).await,
        }
    }
}

async fn run<F: Future<Output = ()>>(
    socket: TcpStream,
    place: SemaphorePermit<'_>,
    slots: &Semaphore,
    handle: &impl Fn(TcpStream, Room) -> F,
) {
    let _ = socket.set_nodelay(true);
    let both_slots = async { (slots.acquire().await, PROCESS_SLOTS.acquire().await) };
    match timeout(QUEUE_TIMEOUT, both_slots).await {
        Ok(_slots) => {
            drop(place);
            handle(socket, Room::Enough).await;
        }
        Err(_) => handle(socket, Room::Full).await,
    }
}
