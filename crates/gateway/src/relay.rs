//! Joins a browser's WebSocket to the host that its hello names, and passes sealed frames both ways.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::extract::ws::{Message, WebSocket};
use axum::extract::{State, WebSocketUpgrade};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures::stream::{SplitSink, SplitStream};
use futures::{SinkExt, StreamExt};
use prost::Message as _;
use protocol::limits::FRAME_BYTES;
use protocol::relay_frame::Frame;
use protocol::{Reason, Refusal, RelayFrame, VERSION};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::timeout;

const CONNECTIONS: usize = 512;
/// Frames that wait in each direction. Past this, the sender waits.
const QUEUED_FRAMES: usize = 16;
const HELLO_TIMEOUT: Duration = Duration::from_secs(10);
/// A browser that takes no frame for this long is dropped.
const SEND_TIMEOUT: Duration = Duration::from_secs(60);

/// One browser's sealed frames, as its host sees them. Dropping it closes the socket.
pub struct Connection {
    pub incoming: mpsc::Receiver<Vec<u8>>,
    pub outgoing: mpsc::Sender<Vec<u8>>,
}

#[derive(Clone)]
pub struct Relay {
    hosts: Arc<Mutex<HashMap<String, mpsc::Sender<Connection>>>>,
    seats: Arc<Semaphore>,
}

impl Default for Relay {
    fn default() -> Self {
        Self { hosts: Arc::default(), seats: Arc::new(Semaphore::new(CONNECTIONS)) }
    }
}

impl Relay {
    /// The connections of the browsers that ask for `host_id`.
    pub fn attach(&self, host_id: String) -> mpsc::Receiver<Connection> {
        let (sender, receiver) = mpsc::channel(CONNECTIONS);
        self.hosts.lock().unwrap_or_else(PoisonError::into_inner).insert(host_id, sender);
        receiver
    }

    async fn serve(&self, socket: WebSocket) {
        let (mut sink, mut stream) = socket.split();
        if let Err(refusal) = self.route(&mut sink, &mut stream).await {
            send(&mut sink, Frame::Refusal(refusal)).await;
        }
        let _ = timeout(SEND_TIMEOUT, sink.close()).await;
    }

    async fn route(&self, sink: &mut Sink, stream: &mut SplitStream<WebSocket>) -> Result<(), Refusal> {
        let Some(Frame::Hello(hello)) = timeout(HELLO_TIMEOUT, receive(stream)).await.unwrap_or(Ok(None))? else {
            return Err(Refusal::new(Reason::Invalid, "A connection must open with a hello."));
        };
        if hello.version != VERSION {
            let older = if hello.version < VERSION { "Reload the app" } else { "Update Countersign" };
            let message = format!("The app speaks protocol {} and this server {VERSION}. {older}.", hello.version);
            return Err(Refusal::new(Reason::Version, message));
        }
        let ((to_host, incoming), (outgoing, mut from_host)) =
            (mpsc::channel(QUEUED_FRAMES), mpsc::channel(QUEUED_FRAMES));
        let host = self.hosts.lock().unwrap_or_else(PoisonError::into_inner).get(&hello.host_id).cloned();
        if host.is_none_or(|host| host.try_send(Connection { incoming, outgoing }).is_err()) {
            return Err(Refusal::new(Reason::HostAway, "That host is not connected to this server."));
        }

        let upstream = async {
            while let Some(frame) = receive(stream).await? {
                let Frame::Sealed(sealed) = frame else {
                    return Err(Refusal::new(Reason::Invalid, "Only sealed frames may follow the hello."));
                };
                // If the host has hung up, its last frames are still on their way down.
                let _ = to_host.send(sealed).await;
            }
            Ok(())
        };
        let downstream = async {
            while let Some(sealed) = from_host.recv().await
                && send(sink, Frame::Sealed(sealed)).await
            {}
            Ok(())
        };
        tokio::select! {
            result = upstream => result,
            result = downstream => result,
        }
    }
}

type Sink = SplitSink<WebSocket, Message>;

pub(crate) async fn upgrade(State(relay): State<Relay>, request: WebSocketUpgrade) -> Response {
    let Ok(seat) = relay.seats.clone().try_acquire_owned() else {
        return (StatusCode::SERVICE_UNAVAILABLE, format!("{CONNECTIONS} browsers are connected.")).into_response();
    };
    request.max_message_size(FRAME_BYTES).max_frame_size(FRAME_BYTES).read_buffer_size(4096).on_upgrade(
        async move |socket| {
            relay.serve(socket).await;
            drop(seat);
        },
    )
}

/// `None` when the browser has closed the socket.
async fn receive(stream: &mut SplitStream<WebSocket>) -> Result<Option<Frame>, Refusal> {
    let malformed = |cause: String| Refusal::new(Reason::Invalid, format!("A frame was refused: {cause}."));
    loop {
        let bytes = match stream.next().await.transpose().map_err(|error| malformed(error.to_string()))? {
            Some(Message::Binary(bytes)) => bytes,
            Some(Message::Text(_)) => return Err(malformed("it is text, not binary".to_owned())),
            Some(Message::Ping(_) | Message::Pong(_)) => continue,
            Some(Message::Close(_)) | None => return Ok(None),
        };
        let frame = RelayFrame::decode(bytes).ok().and_then(|frame| frame.frame);
        return frame.map(Some).ok_or_else(|| malformed("it is not a RelayFrame".to_owned()));
    }
}

async fn send(sink: &mut Sink, frame: Frame) -> bool {
    let message = Message::Binary(RelayFrame { frame: Some(frame) }.encode_to_vec().into());
    matches!(timeout(SEND_TIMEOUT, sink.send(message)).await, Ok(Ok(())))
}
