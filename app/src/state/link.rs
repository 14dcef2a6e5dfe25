//! The socket: hello, handshake, heartbeats, and trying again.

use std::convert::Infallible;
use std::future::poll_fn;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use channel::{Channel, Connecting, Link, PrivateKey, PublicKey};
use client::Client;
use client::liveness::{Due, Liveness, backoff};
use futures::channel::mpsc::{UnboundedReceiver, unbounded};
use futures::channel::oneshot;
use futures::{FutureExt, SinkExt, StreamExt, select_biased};
use gloo_events::EventListener;
use gloo_net::websocket::futures::WebSocket;
use gloo_net::websocket::{Message, State};
use gloo_timers::future::TimeoutFuture;
use js_sys::{Date, Math};
use leptos::prelude::*;
use prost::Message as _;
use protocol::client_message::Body;
use protocol::relay_frame::Frame;
use protocol::{
    ClientMessage, Heartbeat, Hello, HostMessage, Reason, Refusal, RelayFrame, VERSION,
};
use wasm_bindgen::JsCast;

use super::storage::Record;
use super::{App, set_if_changed};

const HANDSHAKE_MS: u32 = 10_000;

#[derive(Clone, PartialEq)]
pub enum Reach {
    /// A link has been opened, and it is not known yet whether it works.
    Pairing,
    Connecting,
    Online,
    /// With the cause, if the gateway or the host gave one.
    Unreachable(Option<Refusal>),
    SignedOut(Option<Refusal>),
}

pub(super) enum Order {
    Send(ClientMessage),
    /// Find out now whether the host is there.
    Wake,
}

pub(super) struct Identity {
    pub host: PublicKey,
    pub device: PrivateKey,
    pub link: Option<Link>,
    pub should_pair: bool,
}

/// Why a connection ended. `None` if nobody said.
type Ending = Option<Refusal>;

impl App {
    pub fn wake(self) {
        self.order(Order::Wake);
    }

    pub(super) fn order(self, order: Order) {
        if let Some(link) = &*self.link.read_value() {
            let _ = link.unbounded_send(order);
        }
    }

    pub(super) async fn stay_connected(self, mut identity: Identity) {
        let (sender, mut orders) = unbounded();
        self.link.set_value(Some(sender));
        let (window, document): (web_sys::EventTarget, web_sys::EventTarget) =
            (window().into(), document().into());
        for (target, event) in [
            (&window, "online"),
            (&window, "offline"),
            (&window, "pageshow"),
            (&document, "visibilitychange"),
            (&document, "resume"),
        ] {
            EventListener::new(target, event, move |_| self.wake()).forget();
        }
        let (mut failures, mut bad_link) = (0, None);
        loop {
            let Err(ending) = self.connect(&identity, &mut orders).await;
            self.update(Client::disconnected);
            // The outbox sends again whatever matters.
            while orders.try_recv().is_ok() {}
            failures += 1;
            if self.reach.get_untracked() == Reach::Online {
                (failures, identity.link, bad_link) = (0, None, None);
            }
            // A pairing may have worked though its answer was lost, so the stored key is always tried next.
            let was_pairing = std::mem::take(&mut identity.should_pair);
            match ending.as_ref().map(Refusal::reason) {
                Some(Reason::BadLink) if was_pairing => (identity.link, bad_link) = (None, ending),
                Some(Reason::UnknownDevice) if identity.link.is_some() => {
                    if self.drop_outbox() {
                        self.replace_key(&mut identity).await;
                    }
                    identity.should_pair = true;
                }
                Some(Reason::UnknownDevice) => {
                    self.drop_outbox();
                    return self.reach.set(Reach::SignedOut(bad_link.or(ending)));
                }
                reason => {
                    if reason == Some(Reason::Version) {
                        self.fleet.look_for_update();
                    }
                    set_if_changed(self.reach, Reach::Unreachable(ending));
                    select_biased! { _ = orders.next() => {}, () = after(backoff(failures, Math::random())) => {} }
                }
            }
        }
    }

    /// Another tab may still hold what was dropped, and pairing the old key would let that tab in again.
    async fn replace_key(self, identity: &mut Identity) {
        let key = PrivateKey::generate();
        let (done, is_saved) = oneshot::channel();
        self.write(vec![Record::DeviceKey(key.0)], move |is_saved| {
            done.send(is_saved).unwrap_or_default()
        });
        if is_saved.await == Ok(true) {
            identity.device = key;
        }
    }

    /// Before it pairs, a device with commands to send finds out whether the host still knows it.
    async fn approach(self, identity: &Identity) -> Result<(WebSocket, Channel), Ending> {
        let link = identity.link.as_ref().filter(|_| identity.should_pair);
        if link.is_some() && !self.client.read_value().unsent().is_empty() {
            let (mut socket, _) = self.open_channel(identity, None).await?;
            receive(&mut socket).await?;
            self.update(Client::disconnected);
        }
        self.open_channel(identity, link).await
    }

    async fn connect(
        self,
        identity: &Identity,
        orders: &mut UnboundedReceiver<Order>,
    ) -> Result<Infallible, Ending> {
        let (mut socket, mut channel) = select_biased! {
            opened = self.approach(identity).fuse() => opened?,
            () = after(HANDSHAKE_MS.into()) => return Err(None),
        };
        let (mut liveness, mut is_admitted) = (Liveness::new(Date::now()), false);
        loop {
            let wait = match liveness.due(Date::now()) {
                Due::Wait(wait) => wait,
                Due::Ping => 0.0,
                Due::GiveUp => return Err(None),
            };
            let order = select_biased! {
                frame = receive(&mut socket).fuse() => {
                    liveness.heard();
                    let Some(bytes) = channel.open(&frame?)? else { continue };
                    // Only a sealed message proves that the host has let this device in.
                    if !std::mem::replace(&mut is_admitted, true) {
                        self.admitted();
                    }
                    self.receive(HostMessage::decode(&bytes[..]).map_err(|_| None)?);
                    continue;
                }
                order = orders.next() => order.ok_or(None)?,
                () = after(wait) => if liveness.due(Date::now()) == Due::Ping { Order::Wake } else { continue },
            };
            let message = match order {
                Order::Send(message) => message,
                Order::Wake => {
                    liveness.pinged(Date::now());
                    let idle_ms = (!document().hidden())
                        .then(|| (Date::now() - self.fleet.touched_at.get_value()) as u32);
                    ClientMessage {
                        body: Some(Body::Ping(Heartbeat { idle_ms })),
                    }
                }
            };
            liveness.asked(Date::now());
            for frame in channel.seal(&message.encode_to_vec())? {
                send(&mut socket, Frame::Sealed(frame)).await;
            }
        }
    }

    fn admitted(self) {
        if self.is_shown() {
            self.write(vec![Record::Current], drop);
            self.fleet.look_for_update();
        }
        self.reach.set(Reach::Online);
        self.wake();
        self.update(Client::connected);
    }

    async fn open_channel(
        self,
        identity: &Identity,
        link: Option<&Link>,
    ) -> Result<(WebSocket, Channel), Ending> {
        let mut socket = open_socket().ok_or(None)?;
        let (connecting, first) = match link {
            Some(link) => Connecting::pair(&identity.device, link)?,
            None => {
                let greeting = self.client.write_value().greet().unwrap_or_default();
                Connecting::reconnect(&identity.device, identity.host, &greeting.encode_to_vec())?
            }
        };
        send(
            &mut socket,
            Frame::Hello(Hello {
                version: VERSION,
                host_id: identity.host.to_string(),
            }),
        )
        .await;
        send(&mut socket, Frame::Sealed(first)).await;
        let (channel, last) = connecting.finish(&receive(&mut socket).await?)?;
        if let Some(last) = last {
            send(&mut socket, Frame::Sealed(last)).await;
        }
        Ok((socket, channel))
    }
}

/// The first caller gets the one that `index.html` opened, if it has lasted. Any other gets a new one to the same address.
fn open_socket() -> Option<WebSocket> {
    static IS_TAKEN: AtomicBool = AtomicBool::new(false);
    let early: web_sys::WebSocket = crate::js::global("earlySocket").dyn_into().ok()?;
    match IS_TAKEN.swap(true, Relaxed) || early.ready_state() > web_sys::WebSocket::OPEN {
        true => WebSocket::open(&early.url()).ok(),
        false => early.try_into().ok(),
    }
}

/// A socket that has closed takes nothing. `receive` then says why it closed.
async fn send(socket: &mut WebSocket, frame: Frame) {
    if poll_fn(|context| socket.poll_ready_unpin(context))
        .await
        .is_ok()
        && matches!(socket.state(), State::Open)
    {
        let _ = socket
            .send(Message::Bytes(
                RelayFrame { frame: Some(frame) }.encode_to_vec(),
            ))
            .await;
    }
}

async fn receive(socket: &mut WebSocket) -> Result<Vec<u8>, Ending> {
    let Some(Ok(Message::Bytes(bytes))) = socket.next().await else {
        return Err(None);
    };
    match RelayFrame::decode(&bytes[..])
        .ok()
        .and_then(|frame| frame.frame)
    {
        Some(Frame::Sealed(sealed)) => Ok(sealed),
        Some(Frame::Refusal(refusal)) => Err(Some(refusal)),
        _ => Err(None),
    }
}

fn after(milliseconds: f64) -> futures::future::Fuse<TimeoutFuture> {
    TimeoutFuture::new(milliseconds.ceil() as u32).fuse()
}
