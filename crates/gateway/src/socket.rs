//! What the WebSockets of browsers and hosts have in common: letting one in, and reading and writing its frames.

use std::net::IpAddr;
use std::time::Duration;

use axum::extract::WebSocketUpgrade;
use axum::extract::ws::{Message, WebSocket};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use futures::stream::{SplitSink, SplitStream};
use futures::{SinkExt, StreamExt};
use protocol::limits::FRAME_BYTES;
use protocol::{Hello, Reason, Refusal, VERSION};
use tokio::time::timeout;
use wording::{phrase, say};

use crate::gate::Seat;
use crate::listen::Peer;
use crate::relay::Relay;

/// For each frame of an opening.
pub(crate) const OPENING_TIMEOUT: Duration = Duration::from_secs(10);
/// A peer that takes no frame for this long is dropped.
pub(crate) const SEND_TIMEOUT: Duration = Duration::from_secs(60);
/// A frame that is a little too large is read, so that its sender is sure to hear why it was refused.
const READ_BYTES: usize = 2 * FRAME_BYTES;
/// WebSocket pings in a row. A proxy sends a few.
const CONTROL_MESSAGES: usize = 500;
const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct Reader(SplitStream<WebSocket>);
pub(crate) struct Writer(SplitSink<WebSocket, Message>);

/// What a socket is for.
pub(crate) trait Conversation: Send + 'static {
    /// An empty refusal is an ordinary end.
    fn hold(
        self,
        relay: &Relay,
        reader: &mut Reader,
        writer: &mut Writer,
    ) -> impl Future<Output = Refusal> + Send;
    fn last_frame(refusal: Refusal) -> impl prost::Message;
}

impl Relay {
    pub(crate) fn seat(&self, request: &Parts) -> Result<Seat, Box<Response>> {
        let peer = request.extensions.get::<Peer>().map(|peer| peer.0);
        // A proxy puts the address that it saw last.
        let forwarded = || -> Option<IpAddr> {
            request
                .headers
                .get_all("x-forwarded-for")
                .iter()
                .next_back()?
                .to_str()
                .ok()?
                .rsplit(',')
                .next()?
                .trim()
                .parse()
                .ok()
        };
        let seat = self
            .0
            .sockets
            .enter(peer.filter(|peer| !self.is_proxy(*peer)).or_else(forwarded));
        seat.map_err(|refusal| Box::new(self.turn_away(StatusCode::TOO_MANY_REQUESTS, refusal)))
    }

    pub(crate) fn turn_away(&self, status: StatusCode, refusal: Refusal) -> Response {
        self.0.metrics.refused(refusal.reason());
        (status, refusal.message).into_response()
    }

    pub(crate) fn converse<C: Conversation>(
        self,
        upgrade: WebSocketUpgrade,
        seat: Seat,
        conversation: C,
    ) -> Response {
        let upgrade = upgrade
            .max_message_size(READ_BYTES)
            .max_frame_size(READ_BYTES)
            .read_buffer_size(4096);
        // Each ping is answered into this buffer, whether or not its sender reads.
        let upgrade = upgrade
            .write_buffer_size(0)
            .max_write_buffer_size(READ_BYTES);
        upgrade.on_upgrade(async move |socket| {
            let ((sink, stream), mut is_stopping) =
                (socket.split(), self.0.is_stopping.subscribe());
            let (mut reader, mut writer) = (Reader(stream), Writer(sink));
            let ending = tokio::select! {
                ending = conversation.hold(&self, &mut reader, &mut writer) => ending,
                _ = is_stopping.wait_for(|is_stopping| *is_stopping) => Refusal::default(),
            };
            let close = async {
                if ending != Refusal::default() {
                    self.0.metrics.refused(ending.reason());
                    let _ = writer.send(C::last_frame(ending)).await;
                }
                let _ = writer.0.close().await;
                // Closing a socket that has unread data resets it, and the peer could lose the last frame.
                while let Some(Ok(_)) = reader.0.next().await {}
            };
            let _ = timeout(CLOSE_TIMEOUT, close).await;
            drop((seat, is_stopping));
        })
    }
}

impl Reader {
    pub async fn receive<T: prost::Message + Default>(
        &mut self,
        patience: Duration,
    ) -> Result<T, Refusal> {
        let silent = |_| {
            Refusal::new(
                Reason::Invalid,
                say!("Nothing came for {} seconds.", patience.as_secs()),
            )
        };
        timeout(patience, self.next()).await.map_err(silent)?
    }

    async fn next<T: prost::Message + Default>(&mut self) -> Result<T, Refusal> {
        use tokio_tungstenite::tungstenite::Error;
        let too_large = || malformed(&say!("it is over the limit of {FRAME_BYTES} bytes"));
        for _ in 0..CONTROL_MESSAGES {
            return match self
                .0
                .next()
                .await
                .map(|message| message.map_err(axum::Error::into_inner))
            {
                Some(Ok(Message::Binary(bytes))) if bytes.len() > FRAME_BYTES => Err(too_large()),
                Some(Ok(Message::Binary(bytes))) => {
                    T::decode(bytes).map_err(|_| malformed(phrase!("it cannot be decoded")))
                }
                Some(Ok(Message::Text(_))) => Err(malformed("it is text, not binary")),
                Some(Ok(Message::Ping(_) | Message::Pong(_))) => continue,
                Some(Err(error)) if matches!(error.downcast_ref(), Some(Error::Capacity(_))) => {
                    Err(too_large())
                }
                Some(Ok(Message::Close(_)) | Err(_)) | None => Err(Refusal::default()),
            };
        }
        Err(malformed("too many pings came before it"))
    }
}

impl Writer {
    pub async fn send(&mut self, frame: impl prost::Message) -> Result<(), Refusal> {
        let sent = timeout(
            SEND_TIMEOUT,
            self.0.send(Message::Binary(frame.encode_to_vec().into())),
        )
        .await;
        sent.ok().and_then(Result::ok).ok_or_else(Refusal::default)
    }
}

pub(crate) fn malformed(cause: &str) -> Refusal {
    Refusal::new(Reason::Invalid, say!("A frame was refused: {cause}."))
}

/// `peer` is "app" or "host".
pub(crate) fn check_version(hello: &Hello, peer: &str) -> Result<(), Refusal> {
    let older = if hello.version < VERSION {
        peer
    } else {
        "server"
    };
    let message = say!(
        "The {peer} speaks protocol {} and this server {VERSION}. Update the {older}.",
        hello.version
    );
    if hello.version == VERSION {
        Ok(())
    } else {
        Err(Refusal::new(Reason::Version, message))
    }
}
