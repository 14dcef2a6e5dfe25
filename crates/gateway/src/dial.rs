//! A host's WebSocket to a gateway far away: dialling, joining, and keeping it alive.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use channel::PrivateKey;
use channel::join::prove;
use futures::{SinkExt, Stream, StreamExt};
use prost::Message as _;
use protocol::limits::FRAME_BYTES;
use protocol::tunnel_frame::Frame;
use protocol::{Hello, TunnelFrame, VERSION, shorten};
use reqwest::redirect::Policy;
use reqwest::{StatusCode, Upgraded, header};
use tokio::time::{interval, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};
use wording::{phrase, say};

use crate::join::SILENCE;
use crate::lane::frame;
use crate::terminal::{Connection, Terminal};

const PING_INTERVAL: Duration = Duration::from_secs(10);
const JOIN_TIMEOUT: Duration = Duration::from_secs(10);

/// A tunnel that a gateway has accepted.
pub struct Uplink(WebSocketStream<Upgraded>);

impl Uplink {
    /// `url` is the gateway's origin. The usual proxy variables are honoured.
    pub async fn dial(url: &str, token: &str, key: &PrivateKey) -> Result<Self> {
        let join = async {
            let mut socket = open(url, token).await?;
            socket
                .send(binary(frame(
                    0,
                    Frame::Join(Hello {
                        version: VERSION,
                        host_id: key.public().to_string(),
                    }),
                )))
                .await?;
            let Some(Frame::Challenge(challenge)) = receive(&mut socket).await?.frame else {
                bail!(phrase!("It sent no challenge."))
            };
            socket
                .send(binary(frame(
                    0,
                    Frame::Proof(prove(key, token, &challenge)?),
                )))
                .await?;
            receive(&mut socket).await.map(|_| Self(socket))
        };
        timeout(JOIN_TIMEOUT, join)
            .await
            .ok()
            .context(phrase!("It does not answer."))?
    }

    /// Hands each browser to `accept`, until the tunnel fails.
    pub async fn serve(self, accept: impl Fn(Connection)) -> Result<Infallible> {
        let ((mut sink, mut stream), (terminal, mut drain)) = (self.0.split(), Terminal::new());
        let from_gateway = async {
            loop {
                terminal.take(
                    timeout(SILENCE, receive(&mut stream))
                        .await
                        .ok()
                        .context(phrase!("It went silent."))??,
                    &accept,
                );
            }
        };
        let to_gateway = async {
            let mut pings = interval(PING_INTERVAL);
            loop {
                let next = tokio::select! {
                    Some(((), next)) = drain.next() => next,
                    _ = pings.tick() => frame(0, Frame::Ping(true)),
                };
                sink.send(binary(next)).await?;
            }
        };
        tokio::select! {
            ending = from_gateway => ending,
            ending = to_gateway => ending,
        }
    }
}

async fn open(url: &str, token: &str) -> Result<WebSocketStream<Upgraded>> {
    let client = reqwest::Client::builder()
        .http1_only()
        .redirect(Policy::none());
    let client = if url.starts_with("http:") {
        client.tls_certs_only([])
    } else {
        client
    };
    let request = client
        .build()?
        .get(format!("{url}/host"))
        .bearer_auth(token);
    let request = request
        .header(header::CONNECTION, "upgrade")
        .header(header::UPGRADE, "websocket");
    let request = request
        .header(header::SEC_WEBSOCKET_VERSION, "13")
        .header(header::SEC_WEBSOCKET_KEY, generate_key());
    let mut response = request.send().await?;
    let status = response.status();
    if status != StatusCode::SWITCHING_PROTOCOLS {
        let text =
            String::from_utf8_lossy(&response.chunk().await?.unwrap_or_default()).into_owned();
        bail!(say!("It answered {status}. {}", plain(&text)));
    }
    let config = WebSocketConfig::default()
        .max_message_size(Some(2 * FRAME_BYTES))
        .max_frame_size(Some(2 * FRAME_BYTES));
    Ok(WebSocketStream::from_raw_socket(
        response.upgrade().await?,
        Role::Client,
        Some(
            config
                .read_buffer_size(4096)
                .write_buffer_size(0)
                .max_write_buffer_size(4 * FRAME_BYTES),
        ),
    )
    .await)
}

async fn receive(
    socket: &mut (impl Stream<Item = Result<Message, Error>> + Unpin),
) -> Result<TunnelFrame> {
    loop {
        match socket.next().await.transpose()? {
            Some(Message::Binary(bytes)) => match TunnelFrame::decode(bytes)? {
                TunnelFrame {
                    lane: 0,
                    frame: Some(Frame::Closed(refusal)),
                } => bail!(plain(&refusal.message)),
                frame => return Ok(frame),
            },
            Some(Message::Close(_)) | None => bail!(phrase!("It closed the connection.")),
            Some(_) => {}
        }
    }
}

fn binary(frame: TunnelFrame) -> Message {
    Message::binary(frame.encode_to_vec())
}

/// A gateway's words go to the user's terminal.
fn plain(text: &str) -> String {
    shorten(&text.replace(char::is_control, " "), 300)
}
