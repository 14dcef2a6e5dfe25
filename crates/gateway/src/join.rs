//! The gateway's end of a host's tunnel: the token, the proof of its key, and then its lanes.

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
use protocol::tunnel_frame::Frame;
use protocol::{Reason, Refusal, TunnelFrame};
use subtle::ConstantTimeEq;
use wording::phrase;

use crate::lane::frame;
use crate::relay::Relay;
use crate::socket::{Conversation, OPENING_TIMEOUT, Reader, Writer, check_version, malformed};

/// After this long with no frame, either end gives a tunnel up.
pub(crate) const SILENCE: Duration = Duration::from_secs(25);

struct Joining {
    token: Arc<str>,
}

pub(crate) async fn upgrade(
    State((relay, token)): State<(Relay, Arc<str>)>,
    upgrade: WebSocketUpgrade,
    request: Parts,
) -> Response {
    let offered = request
        .headers
        .get(header::AUTHORIZATION)
        .and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
    match relay.seat(&request) {
        Err(refusal) => *refusal,
        Ok(seat) if offered.unwrap_or_default().ct_eq(token.as_bytes()).into() => {
            relay.converse(upgrade, seat, Joining { token })
        }
        Ok(_) => {
            let message =
                phrase!("The join token is wrong. Set COUNTERSIGN_GATEWAY_TOKEN to the gateway's.");
            relay.turn_away(
                StatusCode::UNAUTHORIZED,
                Refusal::new(Reason::Unauthorized, message),
            )
        }
    }
}

impl Conversation for Joining {
    async fn hold(self, relay: &Relay, reader: &mut Reader, writer: &mut Writer) -> Refusal {
        let Err(ending) =
            async { carry(relay, self.identify(reader, writer).await?, reader, writer).await }
                .await;
        ending
    }

    fn last_frame(refusal: Refusal) -> impl prost::Message {
        frame(0, Frame::Closed(refusal))
    }
}

impl Joining {
    async fn identify(
        &self,
        reader: &mut Reader,
        writer: &mut Writer,
    ) -> Result<PublicKey, Refusal> {
        let TunnelFrame {
            frame: Some(Frame::Join(hello)),
            ..
        } = reader.receive(OPENING_TIMEOUT).await?
        else {
            return Err(malformed("a tunnel must open with a join"));
        };
        check_version(&hello, "host")?;
        let host = hello.host_id.parse()?;
        let (challenge, message) = Challenge::new(host, &self.token)?;
        writer.send(frame(0, Frame::Challenge(message))).await?;
        match reader.receive::<TunnelFrame>(OPENING_TIMEOUT).await?.frame {
            Some(Frame::Proof(proof)) => challenge.check(&proof).map(|()| host),
            _ => Err(malformed("a proof must follow the challenge")),
        }
    }
}

async fn carry(
    relay: &Relay,
    host: PublicKey,
    reader: &mut Reader,
    writer: &mut Writer,
) -> Result<Infallible, Refusal> {
    let (attachment, mut drain) = relay.attach(host);
    let home = &attachment.home;
    let ping = || home.queue.push((), frame(0, Frame::Ping(true)));
    ping()?;
    let from_host = async {
        loop {
            match reader.receive(SILENCE).await? {
                TunnelFrame {
                    frame: Some(Frame::Ping(_)),
                    ..
                } => drop(ping()),
                frame => attachment.pass_down(frame),
            }
        }
    };
    let to_host = async {
        loop {
            writer
                .send(drain.next().await.ok_or_else(Refusal::default)?.1)
                .await?;
        }
    };
    let moved = async {
        match &relay.0.cluster {
            Some(cluster) => cluster.represent(host, home).await,
            None => pending().await,
        }
    };
    let replaced = Refusal::new(
        Reason::Busy,
        phrase!(
            "This host has connected again. If it did not, a copy of its data directory is in use."
        ),
    );
    tokio::select! {
        // The other gateways must be able to reach the host by the time it hears that it has joined.
        biased;
        () = moved => Err(replaced),
        () = home.replaced.notified() => Err(replaced),
        ending = to_host => ending,
        ending = from_host => ending,
    }
}
