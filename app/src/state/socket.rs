//! The WebSocket to the host or its gateway, and the frames that travel on it.

use std::future::poll_fn;
use std::sync::atomic::{AtomicBool, Ordering};

use futures::{SinkExt, StreamExt};
use gloo_net::websocket::futures::WebSocket;
use gloo_net::websocket::{Message, State};
use prost::Message as _;
use protocol::relay_frame::Frame;
use protocol::{Refusal, RelayFrame};
use wasm_bindgen::JsCast;

use crate::browser::js;

/// A connection has ended. The refusal says why, if the gateway or the host did.
pub(super) struct Disconnected(pub Option<Refusal>);

impl From<Refusal> for Disconnected {
    fn from(refusal: Refusal) -> Self {
        Self(Some(refusal))
    }
}

pub(super) struct Socket {
    stream: WebSocket,
    /// Frames are sent on this. `stream` would wrap each in a `Blob`, which a browser sends only
    /// after it has drawn the page and read the blob back.
    raw: web_sys::WebSocket,
}

impl Socket {
    /// Opens a socket.
    ///
    /// The first caller gets the one that `index.html` opened, if that has lasted. Any other gets a
    /// new one to the same address.
    pub fn open() -> Option<Self> {
        static IS_EARLY_SOCKET_TAKEN: AtomicBool = AtomicBool::new(false);

        let early: web_sys::WebSocket = js::global("earlySocket").dyn_into().ok()?;
        let is_taken = IS_EARLY_SOCKET_TAKEN.swap(true, Ordering::Relaxed);
        let has_closed = early.ready_state() > web_sys::WebSocket::OPEN;
        let raw = if is_taken || has_closed {
            web_sys::WebSocket::new(&early.url()).ok()?
        } else {
            early
        };
        let stream = raw.clone().try_into().ok()?;
        Some(Self { stream, raw })
    }

    /// Sends a frame. A socket that has closed takes nothing, and [`Self::receive`] then says why.
    pub async fn send(&mut self, frame: Frame) {
        let readiness = poll_fn(|context| self.stream.poll_ready_unpin(context)).await;
        if readiness.is_ok() && matches!(self.stream.state(), State::Open) {
            let bytes = RelayFrame { frame: Some(frame) }.encode_to_vec();
            let _ = self.raw.send_with_u8_array(&bytes);
        }
    }

    /// Waits for the next sealed frame. Anything else ends the connection.
    pub async fn receive(&mut self) -> Result<Vec<u8>, Disconnected> {
        let Some(Ok(Message::Bytes(bytes))) = self.stream.next().await else {
            return Err(Disconnected(None));
        };
        match RelayFrame::decode(&bytes[..]).unwrap_or_default().frame {
            Some(Frame::Sealed(sealed)) => Ok(sealed),
            Some(Frame::Refusal(refusal)) => Err(refusal.into()),
            _ => Err(Disconnected(None)),
        }
    }
}
