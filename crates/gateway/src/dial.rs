//! Opens a host's WebSocket to a remote gateway, joins that gateway, and keeps the tunnel alive.

use std::convert::Infallible;
use std::error::Error;
use std::time::Duration;

use channel::PrivateKey;
use channel::join::prove;
use futures::{Sink, SinkExt, Stream, StreamExt};
use i18n::{Message, message};
use prost::Message as _;
use protocol::limits::FRAME_BYTES;
use protocol::translation_argument::Value;
use protocol::tunnel_frame::Frame;
use protocol::{Hello, Translation, TunnelFrame, VERSION, shorten};
use reqwest::redirect::Policy;
use reqwest::{Response, StatusCode, Upgraded, header};
use tokio::time::{interval, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error as SocketError, Message as SocketMessage};

use crate::host_endpoint::{Connection, HostEndpoint};
use crate::http_refusal;
use crate::join::TUNNEL_IDLE_TIMEOUT;
use crate::queue::QueueReceiver;
use crate::stream::{CONTROL_STREAM, control_frame};

const PING_INTERVAL: Duration = Duration::from_secs(10);
const JOIN_TIMEOUT: Duration = Duration::from_secs(10);
/// The most characters of a gateway's own words that are shown.
const EXPLANATION_CHARS: usize = 300;
/// The deepest that a gateway's message may nest its causes and still be translated.
const EXPLANATION_DEPTH: usize = 3;
/// A larger translation is dropped, since the host passes it on to every device.
const EXPLANATION_BYTES: usize = 2000;

/// Why a host is not connected to its gateway.
#[derive(Debug, thiserror::Error)]
#[error("{}", Message::from(self))]
pub enum TunnelError {
    /// Joining took too long.
    NoAnswer,
    /// The server did not agree to a WebSocket.
    Status {
        status: StatusCode,
        explanation: Message,
    },
    /// The gateway answered the host's first frame with something other than a challenge.
    NoChallenge,
    /// One end refused the other, for this reason.
    Refused(Message),
    /// Nothing came for too long.
    Silent,
    /// The gateway closed the WebSocket without giving a reason.
    Closed,
    /// The network failed, or a frame was damaged. This holds the innermost cause.
    Transport(String),
}

impl TunnelError {
    /// Keeps only the innermost cause, which is the one that says what went wrong.
    fn transport(error: impl Error) -> Self {
        let mut cause: &dyn Error = &error;
        while let Some(source) = cause.source() {
            cause = source;
        }
        Self::Transport(cause.to_string())
    }
}

impl From<&TunnelError> for Message {
    fn from(error: &TunnelError) -> Self {
        match error {
            TunnelError::NoAnswer => message!("connection-gateway-no-answer"),
            TunnelError::Status {
                status,
                explanation,
            } => message!(
                "connection-gateway-status",
                status = status.to_string(),
                explanation = explanation.clone()
            ),
            TunnelError::NoChallenge => message!("connection-gateway-no-challenge"),
            TunnelError::Refused(reason) => reason.clone(),
            TunnelError::Silent => message!("connection-gateway-silent"),
            TunnelError::Closed => message!("connection-gateway-closed"),
            TunnelError::Transport(cause) => cause.into(),
        }
    }
}

impl From<TunnelError> for Message {
    fn from(error: TunnelError) -> Self {
        Self::from(&error)
    }
}

/// A tunnel that a gateway has accepted.
pub struct Uplink(WebSocketStream<Upgraded>);

impl Uplink {
    /// Connects to the gateway whose origin is `url`, and proves that this host holds `key`.
    /// The usual proxy variables are honoured.
    pub async fn dial(url: &str, token: &str, key: &PrivateKey) -> Result<Self, TunnelError> {
        let outcome = timeout(JOIN_TIMEOUT, Self::join(url, token, key)).await;
        outcome.map_err(|_| TunnelError::NoAnswer)?
    }

    async fn join(url: &str, token: &str, key: &PrivateKey) -> Result<Self, TunnelError> {
        let mut socket = open_socket(url, token).await?;
        let hello = Hello {
            version: VERSION,
            host_id: key.public().to_string(),
        };
        send(&mut socket, control_frame(Frame::Join(hello))).await?;

        let Some(Frame::Challenge(challenge)) = receive(&mut socket).await?.frame else {
            return Err(TunnelError::NoChallenge);
        };
        let proof = prove(key, token, &challenge)
            .map_err(|refusal| TunnelError::Refused(refusal.to_message()))?;
        send(&mut socket, control_frame(Frame::Proof(proof))).await?;

        // The gateway accepts the host with a ping.
        receive(&mut socket).await?;
        Ok(Self(socket))
    }

    /// Hands each browser's connection to `accept`, until the tunnel fails.
    pub async fn serve(self, accept: impl Fn(Connection)) -> Result<Infallible, TunnelError> {
        let (mut sink, mut source) = self.0.split();
        let (endpoint, mut outgoing) = HostEndpoint::new();

        tokio::select! {
            ending = read_from_gateway(&mut source, &endpoint, &accept) => ending,
            ending = write_to_gateway(&mut outgoing, &mut sink) => ending,
        }
    }
}

async fn read_from_gateway(
    source: &mut (impl Stream<Item = Result<SocketMessage, SocketError>> + Unpin),
    endpoint: &HostEndpoint,
    accept: &impl Fn(Connection),
) -> Result<Infallible, TunnelError> {
    loop {
        let Ok(received) = timeout(TUNNEL_IDLE_TIMEOUT, receive(source)).await else {
            return Err(TunnelError::Silent);
        };
        endpoint.receive(received?, accept);
    }
}

async fn write_to_gateway(
    outgoing: &mut QueueReceiver<TunnelFrame>,
    sink: &mut (impl Sink<SocketMessage, Error = SocketError> + Unpin),
) -> Result<Infallible, TunnelError> {
    let mut pings = interval(PING_INTERVAL);
    loop {
        let frame = tokio::select! {
            Some(frame) = outgoing.next() => frame,
            _ = pings.tick() => control_frame(Frame::Ping(true)),
        };
        send(sink, frame).await?;
    }
}

async fn open_socket(url: &str, token: &str) -> Result<WebSocketStream<Upgraded>, TunnelError> {
    let mut response = request_upgrade(url, token)
        .await
        .map_err(TunnelError::transport)?;

    let status = response.status();
    if status != StatusCode::SWITCHING_PROTOCOLS {
        let body = response
            .chunk()
            .await
            .map_err(TunnelError::transport)?
            .unwrap_or_default();
        let translation = http_refusal::translation_in(response.headers());
        let explanation = read_explanation(&String::from_utf8_lossy(&body), translation.as_ref());
        return Err(TunnelError::Status {
            status,
            explanation,
        });
    }

    let config = WebSocketConfig::default()
        .max_message_size(Some(2 * FRAME_BYTES))
        .max_frame_size(Some(2 * FRAME_BYTES))
        .read_buffer_size(4096)
        .write_buffer_size(0)
        .max_write_buffer_size(4 * FRAME_BYTES);
    let connection = response.upgrade().await.map_err(TunnelError::transport)?;
    Ok(WebSocketStream::from_raw_socket(connection, Role::Client, Some(config)).await)
}

async fn request_upgrade(url: &str, token: &str) -> reqwest::Result<Response> {
    let mut client = reqwest::Client::builder()
        .http1_only()
        .redirect(Policy::none());
    // Plain HTTP needs no certificates, so the system's are not loaded.
    if url.starts_with("http:") {
        client = client.tls_certs_only([]);
    }

    client
        .build()?
        .get(format!("{url}/host"))
        .bearer_auth(token)
        .header(header::CONNECTION, "upgrade")
        .header(header::UPGRADE, "websocket")
        .header(header::SEC_WEBSOCKET_VERSION, "13")
        .header(header::SEC_WEBSOCKET_KEY, generate_key())
        .send()
        .await
}

async fn send(
    sink: &mut (impl Sink<SocketMessage, Error = SocketError> + Unpin),
    frame: TunnelFrame,
) -> Result<(), TunnelError> {
    let message = SocketMessage::binary(frame.encode_to_vec());
    sink.send(message).await.map_err(TunnelError::transport)
}

/// Returns the gateway's next frame. The frame that closes the tunnel is an error.
async fn receive(
    source: &mut (impl Stream<Item = Result<SocketMessage, SocketError>> + Unpin),
) -> Result<TunnelFrame, TunnelError> {
    let bytes = loop {
        match source.next().await {
            Some(Ok(SocketMessage::Binary(bytes))) => break bytes,
            Some(Ok(SocketMessage::Close(_))) | None => return Err(TunnelError::Closed),
            Some(Ok(_)) => {}
            Some(Err(error)) => return Err(TunnelError::transport(error)),
        }
    };

    let frame = TunnelFrame::decode(bytes).map_err(TunnelError::transport)?;
    if frame.lane == CONTROL_STREAM
        && let Some(Frame::Closed(refusal)) = &frame.frame
    {
        let reason = read_explanation(&refusal.message, refusal.message_translation.as_ref());
        return Err(TunnelError::Refused(reason));
    }
    Ok(frame)
}

/// Makes a gateway's words safe to print in the user's terminal, and to pass on to their devices.
///
/// A gateway is not trusted. Its translation is kept only if it says exactly what the cleaned
/// English says.
fn read_explanation(english: &str, translation: Option<&Translation>) -> Message {
    let english = clean(english);
    let translation = translation.filter(|translation| {
        prost::Message::encoded_len(*translation) <= EXPLANATION_BYTES
            && fits_depth(translation, EXPLANATION_DEPTH)
    });

    let message = Translation::to_message(&english, translation).map_text(&clean);
    if message.to_string() == english {
        message
    } else {
        Message::Text(english)
    }
}

fn clean(text: &str) -> String {
    shorten(&text.replace(char::is_control, " "), EXPLANATION_CHARS)
}

/// Says whether a translation nests at most `depth` deep. One that is much deeper could make the
/// host's own message too deep for a device to decode.
fn fits_depth(translation: &Translation, depth: usize) -> bool {
    if depth == 0 {
        return false;
    }
    translation
        .arguments
        .iter()
        .all(|argument| match &argument.value {
            Some(Value::Message(cause)) => fits_depth(cause, depth - 1),
            _ => true,
        })
}

#[cfg(test)]
mod tests {
    use i18n::Language;
    use tokio::net::TcpListener;

    use super::*;
    use crate::{Relay, Settings, listen, standalone_router};

    fn as_received(sent: &Message) -> Message {
        read_explanation(&sent.to_string(), Translation::of(sent).as_ref())
    }

    fn frame_refused(cause: Message) -> Message {
        message!("connection-frame-refused", cause = cause)
    }

    /// Starts a gateway whose join token is "right", and returns its URL.
    async fn start_gateway() -> String {
        let relay = Relay::new(Settings::default()).await.unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());

        let router = standalone_router(&relay, "right");
        tokio::spawn(listen(listener, None, relay, router));
        url
    }

    #[tokio::test]
    async fn a_wrong_token_is_explained_in_either_language() {
        let url = start_gateway().await;

        let error = Uplink::dial(&url, "wrong", &PrivateKey::generate())
            .await
            .err()
            .unwrap();

        assert_eq!(
            error.to_string(),
            "It answered 401 Unauthorized. The join token is wrong. Set COUNTERSIGN_GATEWAY_TOKEN to the gateway's."
        );
        assert_eq!(
            Message::from(error).translate(Language::Chinese),
            "它返回了 401 Unauthorized。加入令牌不正确。请把 COUNTERSIGN_GATEWAY_TOKEN 设为网关的令牌。"
        );
    }

    #[tokio::test]
    async fn a_host_that_joins_again_ends_its_first_tunnel_and_is_told_why() {
        let url = start_gateway().await;
        let key = PrivateKey::generate();
        let first = Uplink::dial(&url, "right", &key).await.unwrap();
        let _second = Uplink::dial(&url, "right", &key).await.unwrap();

        let Err(error) = first.serve(drop).await;

        assert_eq!(Message::from(error), message!("connection-host-replaced"));
    }

    #[test]
    fn a_gateways_translation_is_dropped_if_it_holds_what_the_english_must_not() {
        let ordinary = frame_refused(message!("connection-frame-undecodable"));
        assert_eq!(as_received(&ordinary), ordinary);

        let with_escape = frame_refused("\u{1b}[2J".into());
        assert_eq!(as_received(&with_escape), frame_refused(" [2J".into()));

        let long = frame_refused("x".repeat(1000).into());
        assert_eq!(as_received(&long), Message::Text(clean(&long.to_string())));

        let deep = frame_refused(frame_refused(ordinary));
        assert_eq!(as_received(&deep), Message::Text(deep.to_string()));
    }
}
