//! An HTTP server for a port that strangers can reach: it limits connections, and waits for none for long.

use std::net::IpAddr;
use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ServerConfig, crypto};
use tower::ServiceExt;

use crate::gate::Gate;
use crate::relay::Relay;
use crate::socket::OPENING_TIMEOUT;

/// Those that are not WebSockets, or not yet.
const HTTP_CONNECTIONS: usize = 4096;
const HEADER_BYTES: usize = 16 << 10;
/// After this, the request in hand gets as long again.
const HTTP_LIFE: Duration = Duration::from_secs(120);

/// The address at the other end of a request's connection.
#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

pub fn tls_from_files(certificate: &Path, key: &Path) -> Result<TlsAcceptor> {
    let chain =
        CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let chain = chain.with_context(|| {
        format!(
            "{} is not a readable PEM certificate",
            certificate.display()
        )
    })?;
    let private = PrivateKeyDer::from_pem_file(key)
        .with_context(|| format!("{} is not a readable PEM key", key.display()))?;
    let config =
        ServerConfig::builder_with_provider(Arc::new(crypto::aws_lc_rs::default_provider()));
    let config = config
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, private);
    let mismatch = || {
        format!(
            "{} does not go with {}",
            certificate.display(),
            key.display()
        )
    };
    Ok(Arc::new(config.with_context(mismatch)?).into())
}

/// Never returns.
pub async fn listen(listener: TcpListener, tls: Option<TlsAcceptor>, relay: Relay, router: Router) {
    let gate = Gate::new(HTTP_CONNECTIONS);
    loop {
        let Ok((socket, address)) = listener.accept().await else {
            // Most likely there is no file descriptor to spare.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let peer = address.ip().to_canonical();
        let Ok(seat) = gate.enter(Some(peer).filter(|peer| !relay.is_proxy(*peer))) else {
            relay.0.metrics.refused(protocol::Reason::Overloaded);
            continue;
        };
        let _ = socket.set_nodelay(true);
        let (tls, relay, router) = (tls.clone(), relay.clone(), router.clone());
        tokio::spawn(async move {
            match tls {
                None => serve(socket, Peer(peer), &relay, router).await,
                Some(tls) => {
                    if let Ok(Ok(socket)) = timeout(OPENING_TIMEOUT, tls.accept(socket)).await {
                        serve(socket, Peer(peer), &relay, router).await;
                    }
                }
            }
            drop(seat);
        });
    }
}

async fn serve(
    socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    peer: Peer,
    relay: &Relay,
    router: Router,
) {
    let service = router.map_request(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(peer);
        request
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(OPENING_TIMEOUT)
        .max_buf_size(HEADER_BYTES);
    let mut connection = pin!(
        http.serve_connection(TokioIo::new(socket), TowerToHyperService::new(service))
            .with_upgrades()
    );
    let mut is_stopping = relay.0.is_stopping.subscribe();
    tokio::select! {
        _ = &mut connection => return,
        _ = timeout(HTTP_LIFE, is_stopping.wait_for(|is_stopping| *is_stopping)) => {}
    }
    connection.as_mut().graceful_shutdown();
    let _ = timeout(HTTP_LIFE, connection).await;
}
