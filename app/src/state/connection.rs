//! The connection to a host: the handshake, pairing, heartbeats, and trying again.

use std::convert::Infallible;

use channel::{Channel, Connecting, Link, PrivateKey, PublicKey};
use client::Client;
use client::liveness::{Due, Liveness, backoff};
use futures::channel::mpsc::{UnboundedReceiver, unbounded};
use futures::channel::oneshot;
use futures::future::Fuse;
use futures::{FutureExt, StreamExt, select_biased};
use gloo_events::EventListener;
use gloo_timers::future::TimeoutFuture;
use js_sys::{Date, Math};
use leptos::prelude::*;
use prost::Message;
use protocol::client_message::Body;
use protocol::relay_frame::Frame;
use protocol::{ClientMessage, Heartbeat, Hello, HostMessage, LastKnown, Reason, Refusal, VERSION};

use super::socket::{Disconnected, Socket};
use super::storage::{Record, ask_to_persist};
use super::{App, pending_link, set_if_changed};

const HANDSHAKE_MS: f64 = 10_000.0;

#[derive(Clone, PartialEq)]
pub enum ConnectionStatus {
    /// A link has been opened, and it is not known yet whether it works.
    Pairing,
    /// A new host's link has not worked yet, and the app keeps trying. The refusal is the cause, if
    /// the gateway or the host gave one.
    PairingStalled(Option<Refusal>),
    Connecting,
    Online,
    /// The app keeps trying. The refusal is the cause, if the gateway or the host gave one.
    Unreachable(Option<Refusal>),
    /// The host does not know this device, and the app has stopped trying.
    SignedOut(Option<Refusal>),
}

/// What the rest of the app hands to the task that owns the socket.
pub(super) enum Outgoing {
    Message(ClientMessage),
    /// Find out now whether the host is there.
    Ping,
}

/// What this device needs to connect to one host.
pub(super) struct Identity {
    pub host: PublicKey,
    pub device: PrivateKey,
    /// The pairing link that was opened, until it has worked or been refused.
    pub link: Option<Link>,
    /// Whether the next attempt uses the link, in place of the stored key alone.
    pub should_pair: bool,
}

impl App {
    /// Pings the host, or tries to connect without waiting for the next attempt.
    pub fn check_connection(self) {
        self.send_to_socket(Outgoing::Ping);
    }

    pub(super) fn send_to_socket(self, outgoing: Outgoing) {
        if let Some(sender) = &*self.outgoing.read_value() {
            let _ = sender.unbounded_send(outgoing);
        }
    }

    /// Connects again and again. It returns only if the host has signed this device out.
    pub(super) async fn stay_connected(self, mut identity: Identity) {
        let (sender, mut outgoing) = unbounded();
        self.outgoing.set_value(Some(sender));
        self.check_connection_when_page_wakes();

        let mut failures = 0;
        let mut link_refusal = None;
        loop {
            let Err(Disconnected(refusal)) = self.connect(&identity, &mut outgoing).await;
            self.update_client(Client::disconnected);
            // What is queued is dropped. The outbox sends again whatever matters.
            while outgoing.try_recv().is_ok() {}

            failures += 1;
            if self.connection.get_untracked() == ConnectionStatus::Online {
                failures = 0;
                identity.link = None;
                link_refusal = None;
            }

            // A pairing may have worked though its answer was lost, so the stored key is tried
            // next.
            let was_pairing = std::mem::take(&mut identity.should_pair);
            match refusal.as_ref().map(Refusal::reason) {
                Some(Reason::BadLink) if was_pairing => {
                    identity.link = None;
                    link_refusal = refusal;
                    pending_link::discard(&self.id());
                    self.hosts
                        .has_refused_link
                        .set(untrack(|| self.was_paired()));
                }
                Some(Reason::UnknownDevice) if identity.link.is_some() => {
                    if self.drop_outbox() {
                        self.replace_device_key(&mut identity).await;
                    }
                    identity.should_pair = true;
                }
                Some(Reason::UnknownDevice) => {
                    self.drop_outbox();
                    self.set_last_known(LastKnown::default());
                    if self.is_shown() {
                        self.hosts.has_refused_link.set(false);
                    }
                    let cause = link_refusal.or(refusal);
                    self.connection.set(ConnectionStatus::SignedOut(cause));
                    return;
                }
                reason => {
                    if reason == Some(Reason::Version) {
                        self.hosts.look_for_update();
                    }
                    // The gateway has turned the link away, so the host has not seen it.
                    identity.should_pair = was_pairing && reason == Some(Reason::HostAway);

                    let status = if identity.link.is_some() && !untrack(|| self.was_paired()) {
                        ConnectionStatus::PairingStalled(refusal)
                    } else {
                        ConnectionStatus::Unreachable(refusal)
                    };
                    set_if_changed(self.connection, status);
                    select_biased! {
                        _ = outgoing.next() => {}
                        () = sleep(backoff(failures, Math::random())) => {}
                    }
                }
            }
        }
    }

    fn check_connection_when_page_wakes(self) {
        for event in ["online", "offline", "pageshow"] {
            EventListener::new(&window(), event, move |_| self.check_connection()).forget();
        }
        for event in ["visibilitychange", "resume"] {
            EventListener::new(&document(), event, move |_| self.check_connection()).forget();
        }
    }

    /// Gives this device a new key, if one can be stored.
    ///
    /// Another tab may still hold the commands that were dropped, and pairing the old key would let
    /// that tab in again.
    async fn replace_device_key(self, identity: &mut Identity) {
        let key = PrivateKey::generate();
        let (sender, is_saved) = oneshot::channel();
        self.store_then(vec![Record::DeviceKey(key.0)], move |is_saved| {
            let _ = sender.send(is_saved);
        });
        if is_saved.await == Ok(true) {
            identity.device = key;
        }
    }

    /// Runs one connection until it ends.
    async fn connect(
        self,
        identity: &Identity,
        outgoing: &mut UnboundedReceiver<Outgoing>,
    ) -> Result<Infallible, Disconnected> {
        let (mut socket, mut channel) = select_biased! {
            opened = self.open_channel(identity).fuse() => opened?,
            () = sleep(HANDSHAKE_MS) => return Err(Disconnected(None)),
        };

        let mut liveness = Liveness::new(Date::now());
        let mut is_admitted = false;
        loop {
            let wait = match liveness.due(Date::now()) {
                Due::Wait(wait) => wait,
                Due::Ping => 0.0,
                Due::GiveUp => return Err(Disconnected(None)),
            };

            let next = select_biased! {
                frame = socket.receive().fuse() => {
                    liveness.heard();
                    let Some(bytes) = channel.open(&frame?)? else {
                        continue;
                    };
                    // Only a sealed message proves that the host has let this device in.
                    if !is_admitted {
                        is_admitted = true;
                        self.go_online();
                    }
                    let message = HostMessage::decode(&bytes[..]).map_err(|_| Disconnected(None))?;
                    self.receive(message);
                    continue;
                }
                next = outgoing.next() => next.ok_or(Disconnected(None))?,
                () = sleep(wait) => {
                    if liveness.due(Date::now()) != Due::Ping {
                        continue;
                    }
                    Outgoing::Ping
                }
            };

            let message = match next {
                Outgoing::Message(message) => message,
                Outgoing::Ping => {
                    liveness.pinged(Date::now());
                    self.heartbeat()
                }
            };
            liveness.asked(Date::now());
            for frame in channel.seal(&message.encode_to_vec())? {
                socket.send(Frame::Sealed(frame)).await;
            }
        }
    }

    /// Makes a ping. While the page is visible, it says how long the user has been idle.
    fn heartbeat(self) -> ClientMessage {
        let idle_ms = if document().hidden() {
            None
        } else {
            Some((Date::now() - self.hosts.last_input_at.get_value()) as u32)
        };
        ClientMessage {
            body: Some(Body::Ping(Heartbeat { idle_ms })),
        }
    }

    fn go_online(self) {
        if self.is_shown() {
            self.store(vec![Record::Current]);
            // When a page opens, the browser looks by itself.
            if self.connection.get_untracked() != ConnectionStatus::Connecting {
                self.hosts.look_for_update();
            }
        }
        pending_link::discard(&self.id());
        ask_to_persist();
        self.connection.set(ConnectionStatus::Online);
        self.check_connection();
        self.update_client(Client::connected);
    }

    async fn open_channel(self, identity: &Identity) -> Result<(Socket, Channel), Disconnected> {
        let link = if identity.should_pair {
            identity.link.as_ref()
        } else {
            None
        };

        // Before it pairs, a device with commands to send finds out whether the host still knows
        // it.
        if link.is_some() && !self.client.read_value().unsent().is_empty() {
            let (mut socket, _) = self.handshake(identity, None).await?;
            socket.receive().await?;
            self.update_client(Client::disconnected);
        }
        self.handshake(identity, link).await
    }

    /// Opens a socket, and pairs with `link` or else signs in with the device's key.
    async fn handshake(
        self,
        identity: &Identity,
        link: Option<&Link>,
    ) -> Result<(Socket, Channel), Disconnected> {
        let mut socket = Socket::open().ok_or(Disconnected(None))?;
        let (connecting, first_frame) = match link {
            Some(link) => Connecting::pair(&identity.device, link)?,
            None => {
                let subscription = self
                    .client
                    .write_value()
                    .take_initial_subscription()
                    .unwrap_or_default();
                Connecting::reconnect(
                    &identity.device,
                    identity.host,
                    &subscription.encode_to_vec(),
                )?
            }
        };

        let hello = Hello {
            version: VERSION,
            host_id: identity.host.to_string(),
        };
        socket.send(Frame::Hello(hello)).await;
        socket.send(Frame::Sealed(first_frame)).await;

        let (channel, last_frame) = connecting.finish(&socket.receive().await?)?;
        if let Some(last_frame) = last_frame {
            socket.send(Frame::Sealed(last_frame)).await;
        }
        Ok((socket, channel))
    }
}

fn sleep(milliseconds: f64) -> Fuse<TimeoutFuture> {
    TimeoutFuture::new(milliseconds.ceil() as u32).fuse()
}
