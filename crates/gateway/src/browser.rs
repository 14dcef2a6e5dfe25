//! Serves a browser's WebSocket: opens a stream to the host that its hello names, and passes
//! sealed frames both ways.

use std::convert::Infallible;
use std::time::Duration;

use axum::extract::{State, WebSocketUpgrade};
use axum::http::request::Parts;
use axum::response::Response;
use i18n::message;
use protocol::relay_frame::Frame;
use protocol::{Reason, Refusal, RelayFrame};

use crate::limiter::TokenBucket;
use crate::metrics::Metrics;
use crate::relay::{Relay, host_away};
use crate::socket::{OPENING_TIMEOUT, Reader, SocketHandler, Writer, check_version, malformed};
use crate::stream::Stream;

const FRAMES_PER_SECOND: u32 = 500;
const FRAMES_AT_ONCE: u32 = 4000;
/// A browser that sends nothing for this long is dropped. Even a hidden tab pings once a minute.
const IDLE_TIMEOUT: Duration = Duration::from_secs(300);

pub(crate) async fn upgrade(
    State(relay): State<Relay>,
    upgrade: WebSocketUpgrade,
    request: Parts,
) -> Response {
    match relay.admit(&request) {
        Ok(permit) => relay.upgrade(upgrade, permit, BrowserHandler),
        Err(refusal) => relay.too_many_requests(refusal),
    }
}

struct BrowserHandler;

impl SocketHandler for BrowserHandler {
    async fn run(
        self,
        relay: &Relay,
        reader: &mut Reader,
        writer: &mut Writer,
    ) -> Result<Infallible, Refusal> {
        let first: RelayFrame = reader.receive(OPENING_TIMEOUT).await?;
        let Some(Frame::Hello(hello)) = first.frame else {
            return Err(malformed("a connection must open with a hello"));
        };
        check_version(&hello, "app")?;

        let host = hello.host_id.parse().map_err(|_| host_away())?;
        let stream = relay.open_stream(host)?;
        let metrics = &relay.state.metrics;
        let _counted = metrics.count_browser();

        tokio::select! {
            ending = pass_to_host(reader, &stream, metrics) => ending,
            ending = pass_to_browser(&stream, writer, metrics) => ending,
        }
    }

    fn last_frame(refusal: Refusal) -> impl prost::Message {
        RelayFrame {
            frame: Some(Frame::Refusal(refusal)),
        }
    }
}

async fn pass_to_host(
    reader: &mut Reader,
    stream: &Stream,
    metrics: &Metrics,
) -> Result<Infallible, Refusal> {
    let mut rate_limit = TokenBucket::new(FRAMES_PER_SECOND, FRAMES_AT_ONCE);
    loop {
        let next: RelayFrame = reader.receive(IDLE_TIMEOUT).await?;
        let Some(Frame::Sealed(sealed)) = next.frame else {
            return Err(malformed("only sealed frames may follow the hello"));
        };
        if !rate_limit.try_take() {
            let message = message!("connection-frame-rate", frames = FRAMES_PER_SECOND);
            return Err(Refusal::new(Reason::Overloaded, message));
        }

        metrics.count_frame(&sealed);
        stream.send(sealed).await?;
    }
}

async fn pass_to_browser(
    stream: &Stream,
    writer: &mut Writer,
    metrics: &Metrics,
) -> Result<Infallible, Refusal> {
    loop {
        let sealed = stream.receive().await?;
        metrics.count_frame(&sealed);

        let frame = RelayFrame {
            frame: Some(Frame::Sealed(sealed)),
        };
        writer.send(frame).await?;
    }
}
