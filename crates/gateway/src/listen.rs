//! Runs an HTTP server on a port that strangers can reach. It limits connections, and waits for
//! none of them for long.

use std::net::IpAddr;
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use protocol::Reason;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tower::ServiceExt;

use crate::limiter::{ConnectionLimiter, Permit};
use crate::relay::Relay;
use crate::socket::OPENING_TIMEOUT;

/// The most connections that are not WebSockets, or not yet.
const HTTP_CONNECTIONS: usize = 4096;
const HEADER_BYTES: usize = 16 << 10;
/// A connection takes new requests for this long. The request in hand then gets as long again.
const HTTP_LIFETIME: Duration = Duration::from_secs(120);
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// The address at the other end of a request's connection. Every request has it as an extension.
#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

/// Serves `router` on `listener`, through TLS if there is an acceptor. It never returns.
pub async fn listen(listener: TcpListener, tls: Option<TlsAcceptor>, relay: Relay, router: Router) {
    let limiter = ConnectionLimiter::new(HTTP_CONNECTIONS);
    let server = Server { tls, relay, router };

    loop {
        let Ok((socket, address)) = listener.accept().await else {
            // Most likely there is no file descriptor to spare.
            sleep(ACCEPT_RETRY).await;
            continue;
        };

        // A proxy speaks for many clients, so only the total limits it.
        let peer = address.ip().to_canonical();
        let limited_address = if server.relay.is_proxy(peer) {
            None
        } else {
            Some(peer)
        };
        let Ok(permit) = limiter.admit(limited_address) else {
            server.relay.state.metrics.count_refusal(Reason::Overloaded);
            continue;
        };

        let _ = socket.set_nodelay(true);
        tokio::spawn(server.clone().serve(socket, Peer(peer), permit));
    }
}

#[derive(Clone)]
struct Server {
    tls: Option<TlsAcceptor>,
    relay: Relay,
    router: Router,
}

impl Server {
    /// Serves one connection, and holds its permit until it ends or becomes a WebSocket.
    async fn serve(self, socket: TcpStream, peer: Peer, _permit: Permit) {
        let Some(tls) = &self.tls else {
            self.serve_http(socket, peer).await;
            return;
        };

        let handshake = timeout(OPENING_TIMEOUT, tls.accept(socket)).await;
        if let Ok(Ok(socket)) = handshake {
            self.serve_http(socket, peer).await;
        }
    }

    async fn serve_http(
        self,
        socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        peer: Peer,
    ) {
        let service = self
            .router
            .map_request(move |mut request: Request<Incoming>| {
                request.extensions_mut().insert(peer);
                request
            });

        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new())
            .header_read_timeout(OPENING_TIMEOUT)
            .max_buf_size(HEADER_BYTES);
        let connection = http
            .serve_connection(TokioIo::new(socket), TowerToHyperService::new(service))
            .with_upgrades();
        let mut connection = pin!(connection);

        let mut is_stopping = self.relay.state.is_stopping.subscribe();
        tokio::select! {
            _ = &mut connection => return,
            _ = timeout(HTTP_LIFETIME, is_stopping.wait_for(|is_stopping| *is_stopping)) => {}
        }

        connection.as_mut().graceful_shutdown();
        let _ = timeout(HTTP_LIFETIME, connection).await;
    }
}
