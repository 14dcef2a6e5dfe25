//! Connects to one of a server's addresses, and joins two streams.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, copy_bidirectional_with_sizes};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::limits::{ADDRESS_TIMEOUT, CONNECT_TIMEOUT};

/// The first address's family is tried alone for this long, as RFC 8305 suggests.
const HEAD_START: Duration = Duration::from_millis(250);
const BUFFER_BYTES: usize = 32 << 10;

/// A connection, which may lead through the user's proxy.
pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// Connects to one of these addresses. IPv4 and IPv6 are tried side by side, since a network may
/// drop all packets of one without a word.
pub(crate) async fn connect(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let starts_with_ipv6 = addresses.first().is_some_and(SocketAddr::is_ipv6);
    let (preferred, others): (Vec<_>, Vec<_>) = addresses
        .iter()
        .partition(|address| address.is_ipv6() == starts_with_ipv6);

    let mut first = pin!(connect_in_turn(&preferred));
    if others.is_empty() {
        return first.await;
    }

    let mut second = pin!(connect_in_turn(&others));
    if let Ok(result) = timeout(HEAD_START, &mut first).await {
        return or_else(result, second).await;
    }
    tokio::select! {
        result = &mut first => or_else(result, second).await,
        result = &mut second => or_else(result, first).await,
    }
}

async fn or_else(
    result: io::Result<TcpStream>,
    other: impl Future<Output = io::Result<TcpStream>>,
) -> io::Result<TcpStream> {
    match result {
        Ok(stream) => Ok(stream),
        Err(error) => other.await.or(Err(error)),
    }
}

async fn connect_in_turn(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let Some((last, earlier)) = addresses.split_last() else {
        return Err(io::ErrorKind::AddrNotAvailable.into());
    };
    for address in earlier {
        if let Ok(stream) = connect_within(ADDRESS_TIMEOUT, *address).await {
            return Ok(stream);
        }
    }
    connect_within(CONNECT_TIMEOUT, *last).await
}

async fn connect_within(limit: Duration, address: SocketAddr) -> io::Result<TcpStream> {
    let stream = timeout(limit, TcpStream::connect(address)).await??;
    let _ = stream.set_nodelay(true);
    Ok(stream)
}

/// Copies both ways until both sides have ended, or one fails. Each side learns of the other's end.
pub(crate) async fn splice(mut client: impl Stream, mut server: impl Stream) {
    let _ =
        copy_bidirectional_with_sizes(&mut client, &mut server, BUFFER_BYTES, BUFFER_BYTES).await;
}
