//! Serves the gateway's end of a host's tunnel: checks the token, has the host prove its key, and
//! then carries its streams.

use std::convert::Infallible;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{State, WebSocketUpgrade};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::Response;
use channel::PublicKey;
use channel::join::Challenge;
use i18n::message;
use protocol::tunnel_frame::Frame;
use protocol::{Reason, Refusal, TunnelFrame};
use subtle::ConstantTimeEq;

use crate::queue::QueueReceiver;
use crate::relay::{AttachedHost, HostRegistration, Relay};
use crate::socket::{OPENING_TIMEOUT, Reader, SocketHandler, Writer, check_version, malformed};
use crate::stream::control_frame;

/// Either end gives a tunnel up after this long with no frame.
pub(crate) const TUNNEL_IDLE_TIMEOUT: Duration = Duration::from_secs(25);

#[derive(Clone)]
pub(crate) struct JoinState {
    pub relay: Relay,
    pub token: Arc<str>,
}

pub(crate) async fn upgrade(
    State(JoinState { relay, token }): State<JoinState>,
    upgrade: WebSocketUpgrade,
    request: Parts,
) -> Response {
    // The limits come first, so that they also slow down whoever guesses at the token.
    let permit = match relay.admit(&request) {
        Ok(permit) => permit,
        Err(refusal) => return relay.too_many_requests(refusal),
    };
    if !has_token(&request, &token) {
        let refusal = Refusal::new(
            Reason::Unauthorized,
            message!("connection-wrong-join-token"),
        );
        return relay.refuse_request(StatusCode::UNAUTHORIZED, refusal);
    }

    relay.upgrade(upgrade, permit, TunnelHandler { token })
}

fn has_token(request: &Parts, token: &str) -> bool {
    let offered = request
        .headers
        .get(header::AUTHORIZATION)
        .and_then(|value| value.as_bytes().strip_prefix(b"Bearer "))
        .unwrap_or_default();
    offered.ct_eq(token.as_bytes()).into()
}

struct TunnelHandler {
    token: Arc<str>,
}

impl SocketHandler for TunnelHandler {
    async fn run(
        self,
        relay: &Relay,
        reader: &mut Reader,
        writer: &mut Writer,
    ) -> Result<Infallible, Refusal> {
        let key = identify_host(&self.token, reader, writer).await?;
        let (registration, mut to_host) = relay.attach(key);
        let host = &registration.host;
        // This ping tells the host that it has joined.
        host.ping()?;

        tokio::select! {
            // The other gateways must be able to reach the host by the time that it hears of that.
            biased;
            () = serve_other_gateways(relay, key, host) => Err(host_replaced()),
            () = host.replaced.notified() => Err(host_replaced()),
            ending = write_to_host(&mut to_host, writer) => ending,
            ending = read_from_host(reader, &registration) => ending,
        }
    }

    fn last_frame(refusal: Refusal) -> impl prost::Message {
        control_frame(Frame::Closed(refusal))
    }
}

/// Returns the host's key, once the host has proved that it holds that key.
async fn identify_host(
    token: &str,
    reader: &mut Reader,
    writer: &mut Writer,
) -> Result<PublicKey, Refusal> {
    let first: TunnelFrame = reader.receive(OPENING_TIMEOUT).await?;
    let Some(Frame::Join(hello)) = first.frame else {
        return Err(malformed("a tunnel must open with a join"));
    };
    check_version(&hello, "host")?;

    let key = hello.host_id.parse()?;
    let (challenge, message) = Challenge::new(key, token)?;
    writer
        .send(control_frame(Frame::Challenge(message)))
        .await?;

    let answer: TunnelFrame = reader.receive(OPENING_TIMEOUT).await?;
    let Some(Frame::Proof(proof)) = answer.frame else {
        return Err(malformed("a proof must follow the challenge"));
    };
    challenge.check(&proof)?;
    Ok(key)
}

/// Passes other gateways' frames to the host. Returns when the host has joined one of them.
async fn serve_other_gateways(relay: &Relay, key: PublicKey, host: &AttachedHost) {
    match &relay.state.cluster {
        Some(cluster) => cluster.receive_for(key, host).await,
        None => pending().await,
    }
}

async fn write_to_host(
    to_host: &mut QueueReceiver<TunnelFrame>,
    writer: &mut Writer,
) -> Result<Infallible, Refusal> {
    while let Some(frame) = to_host.next().await {
        writer.send(frame).await?;
    }
    Err(Refusal::default())
}

async fn read_from_host(
    reader: &mut Reader,
    registration: &HostRegistration,
) -> Result<Infallible, Refusal> {
    loop {
        let frame: TunnelFrame = reader.receive(TUNNEL_IDLE_TIMEOUT).await?;
        if let Some(Frame::Ping(_)) = frame.frame {
            // If the queue is full, the frames in it are sign enough that the gateway is alive.
            let _ = registration.host.ping();
        } else {
            registration.send_to_browser(frame);
        }
    }
}

fn host_replaced() -> Refusal {
    Refusal::new(Reason::Busy, message!("connection-host-replaced"))
}
