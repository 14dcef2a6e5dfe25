//! A browser's WebSocket: joined to the host that its hello names, with sealed frames passed both ways.

use std::convert::Infallible;
use std::time::Duration;

use axum::extract::{State, WebSocketUpgrade};
use axum::http::request::Parts;
use axum::response::Response;
use protocol::relay_frame::Frame;
use protocol::{Reason, Refusal, RelayFrame};
use wording::say;

use crate::gate::Allowance;
use crate::relay::{Relay, host_away};
use crate::socket::{Conversation, OPENING_TIMEOUT, Reader, Writer, check_version, malformed};

const FRAMES_PER_SECOND: f64 = 500.0;
const FRAMES_AT_ONCE: f64 = 4000.0;
/// Even a hidden tab pings once a minute.
const SILENCE: Duration = Duration::from_secs(300);

struct Browser;

pub(crate) async fn upgrade(
    State(relay): State<Relay>,
    upgrade: WebSocketUpgrade,
    request: Parts,
) -> Response {
    relay.seat(&request).map_or_else(
        |refusal| *refusal,
        |seat| relay.converse(upgrade, seat, Browser),
    )
}

impl Conversation for Browser {
    async fn hold(self, relay: &Relay, reader: &mut Reader, writer: &mut Writer) -> Refusal {
        let Err(ending) = route(relay, reader, writer).await;
        ending
    }

    fn last_frame(refusal: Refusal) -> impl prost::Message {
        RelayFrame {
            frame: Some(Frame::Refusal(refusal)),
        }
    }
}

async fn route(
    relay: &Relay,
    reader: &mut Reader,
    writer: &mut Writer,
) -> Result<Infallible, Refusal> {
    let RelayFrame {
        frame: Some(Frame::Hello(hello)),
    } = reader.receive(OPENING_TIMEOUT).await?
    else {
        return Err(malformed("a connection must open with a hello"));
    };
    check_version(&hello, "app")?;
    let lane = relay.open_lane(hello.host_id.parse().map_err(|_| host_away())?)?;
    let (metrics, mut allowance) = (
        &relay.0.metrics,
        Allowance::new(FRAMES_PER_SECOND, FRAMES_AT_ONCE),
    );
    let _counted = metrics.count_browser();
    let upstream = async {
        loop {
            let RelayFrame {
                frame: Some(Frame::Sealed(sealed)),
            } = reader.receive(SILENCE).await?
            else {
                return Err(malformed("only sealed frames may follow the hello"));
            };
            if !allowance.take() {
                return Err(Refusal::new(
                    Reason::Overloaded,
                    say!("A browser may send {FRAMES_PER_SECOND} frames a second."),
                ));
            }
            metrics.passed(&sealed);
            lane.send(sealed).await?;
        }
    };
    let downstream = async {
        loop {
            let sealed = lane.receive().await?;
            metrics.passed(&sealed);
            writer
                .send(RelayFrame {
                    frame: Some(Frame::Sealed(sealed)),
                })
                .await?;
        }
    };
    tokio::select! {
        ending = upstream => ending,
        ending = downstream => ending,
    }
}
