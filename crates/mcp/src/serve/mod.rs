//! Serves a fixed list of tools on the loopback, to a client that has the token.
//!
//! One port speaks both of MCP's transports. A client that lacks HTTP starts [`bridge_command`] as
//! its stdio server, which passes its lines on to that port. The first byte of a connection tells
//! the two apart.

mod handler;

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::header::AUTHORIZATION;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use rmcp::ServiceExt;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use subtle::ConstantTimeEq;
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use self::handler::Handler;
pub use self::handler::{ToolAnswer, Toolbox};

/// The bridge reads the token from this variable, since anybody can read a command line.
pub const TOKEN_VARIABLE: &str = "COUNTERSIGN_TOOLS_TOKEN";

const MAX_REQUEST_BYTES: usize = 2 << 20;

/// Further connections wait until one of these has closed.
const MAX_CONNECTIONS: usize = 64;

/// A connection is closed if it takes longer than this to start a request, or to give the token.
const GREETING_TIMEOUT: Duration = Duration::from_secs(30);

const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// The bridge's first line is this byte and the token. No request of HTTP starts with it.
const BRIDGE_MARK: u8 = b'@';

/// Returns the program and the arguments of a stdio server that stands for the one at `port`.
pub fn bridge_command(port: u16) -> Vec<String> {
    let mark = char::from(BRIDGE_MARK);
    let script = format!(
        "exec 3<>/dev/tcp/127.0.0.1/{port} || exit; echo \"{mark}${TOKEN_VARIABLE}\" >&3; \
         cat <&3 & cat >&3; kill $!"
    );
    ["/usr/bin/env", "bash", "-c", &script]
        .map(str::to_owned)
        .to_vec()
}

/// Serves the tools until the future is dropped, which closes every connection. It returns only if
/// the listener is unusable.
pub async fn serve(
    listener: std::net::TcpListener,
    token: String,
    toolbox: Arc<impl Toolbox>,
) -> io::Result<Infallible> {
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;

    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((stream, _)) => {
                    let handler = Handler(toolbox.clone());
                    connections.spawn(serve_connection(stream, token.clone(), handler));
                }
                // Most likely there is no descriptor to spare.
                Err(_) => sleep(ACCEPT_RETRY).await,
            },
            Some(_) = connections.join_next() => {}
        }
    }
}

async fn serve_connection(stream: TcpStream, token: String, handler: Handler<impl Toolbox>) {
    let _ = stream.set_nodelay(true);
    let mut first = [0];
    let Ok(Ok(1)) = timeout(GREETING_TIMEOUT, stream.peek(&mut first)).await else {
        return;
    };

    if first == [BRIDGE_MARK] {
        serve_bridge(stream, &token, handler).await;
    } else {
        serve_http(stream, &token, handler).await;
    }
}

async fn serve_bridge(mut stream: TcpStream, token: &str, handler: Handler<impl Toolbox>) {
    let expected = format!("{}{token}\n", char::from(BRIDGE_MARK));
    let mut given = vec![0; expected.len()];
    let greeting = timeout(GREETING_TIMEOUT, stream.read_exact(&mut given)).await;
    if !matches!(greeting, Ok(Ok(_))) || !is_same(&given, &expected) {
        return;
    }

    let (reader, writer) = stream.into_split();
    let transport =
        AsyncRwTransport::new_server(reader, writer).with_max_line_length(MAX_REQUEST_BYTES);
    if let Ok(running) = handler.serve(transport).await {
        let _ = running.waiting().await;
    }
}

async fn serve_http(stream: TcpStream, token: &str, handler: Handler<impl Toolbox>) {
    // With no sessions, a client cannot make the server remember anything.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_REQUEST_BYTES);
    let service = StreamableHttpService::new(
        move || Ok(handler.clone()),
        Arc::new(NeverSessionManager::default()),
        config,
    );

    let expected = format!("Bearer {token}");
    let answer = service_fn(|request: Request<Incoming>| {
        let given = request.headers().get(AUTHORIZATION);
        let has_token = given.is_some_and(|given| is_same(given.as_bytes(), &expected));
        let service = service.clone();
        async move {
            if has_token {
                return Ok::<_, Infallible>(service.handle(request).await);
            }
            let mut refusal = Response::default();
            *refusal.status_mut() = StatusCode::UNAUTHORIZED;
            Ok(refusal)
        }
    });

    let _ = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(GREETING_TIMEOUT)
        .serve_connection(TokioIo::new(stream), answer)
        .await;
}

/// Compares in constant time, so that no token can be guessed byte by byte.
fn is_same(given: &[u8], expected: &str) -> bool {
    given.ct_eq(expected.as_bytes()).into()
}
