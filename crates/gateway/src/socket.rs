//! Does what the WebSockets of browsers and of hosts have in common: letting one in, reading and
//! writing its frames, and closing it.

use std::convert::Infallible;
use std::net::IpAddr;
use std::time::Duration;

use axum::extract::WebSocketUpgrade;
use axum::extract::ws::{Message as SocketMessage, WebSocket};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use bytes::Bytes;
use futures::stream::{SplitSink, SplitStream};
use futures::{SinkExt, StreamExt};
use i18n::{Message, message};
use protocol::limits::FRAME_BYTES;
use protocol::{Hello, Reason, Refusal, VERSION};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Error as SocketError;

use crate::http_refusal;
use crate::limiter::Permit;
use crate::listen::Peer;
use crate::relay::Relay;

/// A peer has this long for each step of opening a connection.
pub(crate) const OPENING_TIMEOUT: Duration = Duration::from_secs(10);
/// A peer that takes no frame for this long is dropped.
pub(crate) const SEND_TIMEOUT: Duration = Duration::from_secs(60);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);
/// A frame that is a little too large is still read, so that its sender is sure to hear why it
/// was refused.
const READ_BYTES: usize = 2 * FRAME_BYTES;
/// The most WebSocket pings and pongs in a row. A proxy sends a few.
const CONTROL_MESSAGES: usize = 500;

/// Speaks the protocol of one kind of WebSocket: a browser's, or a host's.
pub(crate) trait SocketHandler: Send + 'static {
    /// Serves the socket, and returns why it ends. An empty refusal is an ordinary end.
    fn run(
        self,
        relay: &Relay,
        reader: &mut Reader,
        writer: &mut Writer,
    ) -> impl Future<Output = Result<Infallible, Refusal>> + Send;

    /// Returns the frame that tells the peer of a refusal.
    fn last_frame(refusal: Refusal) -> impl prost::Message;
}

impl Relay {
    /// Counts a request for a WebSocket against the limits on connections.
    pub(crate) fn admit(&self, request: &Parts) -> Result<Permit, Refusal> {
        let address = match request.extensions.get::<Peer>() {
            Some(Peer(address)) if !self.is_proxy(*address) => Some(*address),
            _ => forwarded_address(&request.headers),
        };
        self.state.sockets.admit(address)
    }

    /// Answers a request that [`Self::admit`] has refused.
    pub(crate) fn too_many_requests(&self, refusal: Refusal) -> Response {
        self.refuse_request(StatusCode::TOO_MANY_REQUESTS, refusal)
    }

    pub(crate) fn refuse_request(&self, status: StatusCode, refusal: Refusal) -> Response {
        self.state.metrics.count_refusal(refusal.reason());
        http_refusal::response(status, refusal)
    }

    /// Agrees to a WebSocket, which `handler` then serves.
    pub(crate) fn upgrade(
        self,
        upgrade: WebSocketUpgrade,
        permit: Permit,
        handler: impl SocketHandler,
    ) -> Response {
        upgrade
            .max_message_size(READ_BYTES)
            .max_frame_size(READ_BYTES)
            .read_buffer_size(4096)
            .write_buffer_size(0)
            // Each ping is answered into this buffer, whether or not its sender reads.
            .max_write_buffer_size(READ_BYTES)
            .on_upgrade(move |socket| self.serve_socket(socket, permit, handler))
    }

    async fn serve_socket<H: SocketHandler>(self, socket: WebSocket, _permit: Permit, handler: H) {
        let (sink, source) = socket.split();
        let mut reader = Reader(source);
        let mut writer = Writer(sink);
        // `Relay::stop` waits until this receiver is dropped, so it must outlive the closing.
        let mut is_stopping = self.state.is_stopping.subscribe();

        let Err(ending) = tokio::select! {
            ending = handler.run(&self, &mut reader, &mut writer) => ending,
            _ = is_stopping.wait_for(|is_stopping| *is_stopping) => Err(Refusal::default()),
        };

        let mut last_frame = None;
        if ending != Refusal::default() {
            self.state.metrics.count_refusal(ending.reason());
            last_frame = Some(H::last_frame(ending));
        }
        let _ = timeout(CLOSE_TIMEOUT, close(&mut reader, &mut writer, last_frame)).await;
    }
}

/// Returns the client's address according to a proxy, which appends the address that it saw.
fn forwarded_address(headers: &HeaderMap) -> Option<IpAddr> {
    let last_header = headers.get_all("x-forwarded-for").iter().next_back()?;
    let last_address = last_header.to_str().ok()?.rsplit(',').next()?;
    last_address.trim().parse().ok()
}

async fn close(reader: &mut Reader, writer: &mut Writer, last_frame: Option<impl prost::Message>) {
    if let Some(frame) = last_frame {
        let _ = writer.send(frame).await;
    }
    let _ = writer.0.close().await;

    // Closing a socket that has unread data resets it, and the peer could lose the last frame.
    while let Some(Ok(_)) = reader.0.next().await {}
}

pub(crate) struct Reader(SplitStream<WebSocket>);

impl Reader {
    /// Reads and decodes the next frame. If the socket has closed, the refusal is empty.
    pub async fn receive<T: prost::Message + Default>(
        &mut self,
        time_limit: Duration,
    ) -> Result<T, Refusal> {
        let Ok(received) = timeout(time_limit, self.next_binary()).await else {
            let message = message!("connection-nothing-came", seconds = time_limit.as_secs());
            return Err(Refusal::new(Reason::Invalid, message));
        };

        let bytes = received?;
        if bytes.len() > FRAME_BYTES {
            return Err(too_large());
        }
        T::decode(bytes).map_err(|_| malformed(message!("connection-frame-undecodable")))
    }

    async fn next_binary(&mut self) -> Result<Bytes, Refusal> {
        for _ in 0..CONTROL_MESSAGES {
            match self.0.next().await {
                Some(Ok(SocketMessage::Binary(bytes))) => return Ok(bytes),
                Some(Ok(SocketMessage::Ping(_) | SocketMessage::Pong(_))) => {}
                Some(Ok(SocketMessage::Text(_))) => {
                    return Err(malformed("it is text, not binary"));
                }
                Some(Ok(SocketMessage::Close(_))) | None => return Err(Refusal::default()),
                Some(Err(error)) => return Err(refusal_for(error)),
            }
        }
        Err(malformed("too many pings came before it"))
    }
}

/// Returns how a failed read ends the socket. Only a peer whose frame was too large is told why.
fn refusal_for(error: axum::Error) -> Refusal {
    match error.into_inner().downcast_ref() {
        Some(SocketError::Capacity(_)) => too_large(),
        _ => Refusal::default(),
    }
}

pub(crate) struct Writer(SplitSink<WebSocket, SocketMessage>);

impl Writer {
    /// Sends a frame. If that fails, nobody is left to tell, so the refusal is empty.
    pub async fn send(&mut self, frame: impl prost::Message) -> Result<(), Refusal> {
        let message = SocketMessage::Binary(frame.encode_to_vec().into());
        match timeout(SEND_TIMEOUT, self.0.send(message)).await {
            Ok(Ok(())) => Ok(()),
            _ => Err(Refusal::default()),
        }
    }
}

pub(crate) fn malformed(cause: impl Into<Message>) -> Refusal {
    let message = message!("connection-frame-refused", cause = cause.into());
    Refusal::new(Reason::Invalid, message)
}

fn too_large() -> Refusal {
    malformed(message!("connection-frame-too-large", bytes = FRAME_BYTES))
}

/// Refuses a peer of another protocol version, and says which end to update.
/// `peer` is the word for it in that message: "app" or "host".
pub(crate) fn check_version(hello: &Hello, peer: &str) -> Result<(), Refusal> {
    if hello.version == VERSION {
        return Ok(());
    }

    let older = if hello.version < VERSION {
        peer
    } else {
        "server"
    };
    let message = message!(
        "connection-wrong-version",
        peer = peer,
        peer_version = hello.version,
        version = VERSION,
        older = older
    );
    Err(Refusal::new(Reason::Version, message))
}
