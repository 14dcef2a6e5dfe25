//! Passes connections on to a port of the host's own loopback.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use tokio::net::TcpStream;

use crate::accept::{Room, accept_all};
use crate::connect::{connect, splice};

/// Passes each connection on to this port of the host's loopback (127.0.0.1, else ::1), until the
/// future is dropped, which closes them all. `reached` is awaited after connecting and before any
/// byte is passed on.
pub async fn forward<F: Future<Output = ()> + Send>(
    listener: std::net::TcpListener,
    port: u16,
    reached: impl Fn() -> F + Send + Sync,
) {
    let handle = |client, room| pass_on(client, room, port, &reached);
    if let Err(error) = accept_all(listener, handle).await {
        tracing::warn!(%error, port, "a port cannot be forwarded");
    }
}

async fn pass_on<F: Future<Output = ()>>(
    client: TcpStream,
    room: Room,
    port: u16,
    reached: &impl Fn() -> F,
) {
    if room == Room::Full {
        return;
    }
    let addresses = [
        SocketAddr::from((Ipv4Addr::LOCALHOST, port)),
        SocketAddr::from((Ipv6Addr::LOCALHOST, port)),
    ];
    if let Ok(server) = connect(&addresses).await {
        reached().await;
        splice(client, server).await;
    }
}
