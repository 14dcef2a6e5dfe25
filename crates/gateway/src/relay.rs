//! Knows which hosts are attached to this gateway, and routes each stream's frames between its
//! browser and its host.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_nats::Subject;
use channel::PublicKey;
use i18n::message;
use protocol::tunnel_frame::Frame;
use protocol::{Reason, Refusal, TunnelFrame};
use tokio::sync::{Notify, watch};
use tokio::time::timeout;

use crate::cluster::{Cluster, ClusterError};
use crate::limiter::ConnectionLimiter;
use crate::lock;
use crate::metrics::Metrics;
use crate::queue::{Queue, QueueReceiver};
use crate::stream::{Stream, Streams, control_frame, stream_frame};

pub(crate) const STREAMS_PER_HOST: usize = 512;
pub(crate) const TUNNEL_QUEUE_BYTES: usize = 16 << 20;
/// Connections have this long to close when the gateway stops.
const STOP_TIMEOUT: Duration = Duration::from_secs(5);

/// How a gateway is set up.
pub struct Settings {
    /// The most WebSockets, of browsers and hosts together.
    pub connections: usize,
    /// The peers whose `X-Forwarded-For` is believed, besides those on loopback.
    pub proxies: Vec<IpAddr>,
    /// The NATS servers through which gateways share their hosts, separated by commas.
    pub nats_url: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            connections: STREAMS_PER_HOST,
            proxies: Vec::new(),
            nats_url: None,
        }
    }
}

/// A handle to one gateway's routing. Its clones share everything.
#[derive(Clone)]
pub struct Relay {
    pub(crate) state: Arc<RelayState>,
}

pub(crate) struct RelayState {
    pub sockets: Arc<ConnectionLimiter>,
    pub metrics: Metrics,
    pub cluster: Option<Cluster>,
    /// Every connection holds a receiver, and ends when this turns true.
    pub is_stopping: watch::Sender<bool>,
    proxies: Vec<IpAddr>,
    hosts: Mutex<HashMap<PublicKey, Arc<AttachedHost>>>,
    /// The streams of this gateway's browsers whose hosts are attached here too.
    streams: Streams,
}

/// Where a stream's browser is connected.
#[derive(Clone)]
pub(crate) enum Origin {
    /// The browser is connected to this gateway.
    Local,
    /// The browser is connected to the gateway that listens on this NATS subject.
    Remote(Subject),
}

/// A host whose tunnel ends at this gateway.
pub(crate) struct AttachedHost {
    /// This is notified when the same host attaches to this gateway again.
    pub replaced: Notify,
    to_host: Queue<TunnelFrame>,
    /// The origin of each open stream, by its id. This is `None` once the host has gone.
    origins: Mutex<Option<HashMap<u64, Origin>>>,
}

/// Keeps a host attached. Dropping it detaches the host, and closes its streams.
pub(crate) struct HostRegistration {
    pub host: Arc<AttachedHost>,
    key: PublicKey,
    relay: Relay,
}

pub(crate) fn host_away() -> Refusal {
    Refusal::new(Reason::HostAway, message!("connection-host-away"))
}

impl Relay {
    /// Starts a relay with no hosts, and connects it to NATS if the settings name that.
    pub async fn new(settings: Settings) -> Result<Self, ClusterError> {
        let cluster = match &settings.nats_url {
            Some(urls) => Some(Cluster::connect(urls).await?),
            None => None,
        };

        let state = RelayState {
            sockets: ConnectionLimiter::new(settings.connections),
            metrics: Metrics::default(),
            cluster,
            is_stopping: watch::Sender::new(false),
            proxies: settings.proxies,
            hosts: Mutex::default(),
            streams: Streams::default(),
        };
        Ok(Self {
            state: Arc::new(state),
        })
    }

    /// Closes every connection in good order. Their peers then reconnect, to another gateway if
    /// there is one.
    pub async fn stop(&self) {
        self.state.is_stopping.send_replace(true);
        let _ = timeout(STOP_TIMEOUT, self.state.is_stopping.closed()).await;
    }

    pub(crate) fn is_proxy(&self, address: IpAddr) -> bool {
        let address = address.to_canonical();
        address.is_loopback() || self.state.proxies.contains(&address)
    }

    pub(crate) fn host_count(&self) -> usize {
        lock(&self.state.hosts).len()
    }

    /// Attaches a host that has proved who it is. Also returns the frames to send to that host.
    pub(crate) fn attach(&self, key: PublicKey) -> (HostRegistration, QueueReceiver<TunnelFrame>) {
        let (to_host, frames) = Queue::new(TUNNEL_QUEUE_BYTES);
        let host = Arc::new(AttachedHost {
            replaced: Notify::new(),
            to_host,
            origins: Mutex::new(Some(HashMap::new())),
        });
        if let Some(earlier) = lock(&self.state.hosts).insert(key, host.clone()) {
            earlier.replaced.notify_one();
        }

        let registration = HostRegistration {
            host,
            key,
            relay: self.clone(),
        };
        (registration, frames)
    }

    /// Opens a browser's stream to a host, whether that is attached here or to another gateway.
    pub(crate) fn open_stream(&self, key: PublicKey) -> Result<Stream, Refusal> {
        let id = random_stream_id()?;
        let host = lock(&self.state.hosts).get(&key).cloned();

        let stream = if let Some(host) = host {
            self.state
                .streams
                .open(id, move |frame| host.send(frame, Origin::Local))
        } else if let Some(cluster) = &self.state.cluster {
            cluster.open_stream(id, key)
        } else {
            return Err(host_away());
        };
        stream.announce()?;
        Ok(stream)
    }

    fn send_to_browser(&self, frame: TunnelFrame, origin: Origin) {
        if let Origin::Remote(subject) = origin
            && let Some(cluster) = &self.state.cluster
        {
            cluster.publish(subject, frame);
        } else {
            self.state.streams.deliver(frame);
        }
    }
}

/// Picks an id at random, so that gateways need not agree on ids. It is odd, and so never that of
/// the tunnel itself.
fn random_stream_id() -> Result<u64, Refusal> {
    match getrandom::u64() {
        Ok(bits) => Ok(bits | 1),
        Err(error) => Err(Refusal::new(Reason::Overloaded, error.to_string())),
    }
}

impl AttachedHost {
    pub fn ping(&self) -> Result<(), Refusal> {
        self.to_host.push(control_frame(Frame::Ping(true)))
    }

    /// Passes a frame from a browser's end of a stream to the host.
    pub fn send(&self, frame: TunnelFrame, origin: Origin) -> Result<(), Refusal> {
        let mut origins = lock(&self.origins);
        let origins = origins.as_mut().ok_or_else(host_away)?;

        let stream_id = frame.lane;
        match frame.frame {
            Some(Frame::Open(_)) => {
                if origins.len() >= STREAMS_PER_HOST {
                    let message = message!("connection-host-full", browsers = STREAMS_PER_HOST);
                    return Err(Refusal::new(Reason::Overloaded, message));
                }
                origins.insert(stream_id, origin);
            }
            Some(Frame::Closed(_)) => {
                // The host may have closed it first, or never have heard of it.
                if origins.remove(&stream_id).is_none() {
                    return Ok(());
                }
            }
            _ => {
                if !origins.contains_key(&stream_id) {
                    return Err(host_away());
                }
            }
        }
        self.to_host.push(frame)
    }

    /// Returns where a frame from the host goes, and forgets the stream if the frame closes it.
    fn route(&self, frame: &TunnelFrame) -> Option<Origin> {
        let mut origins = lock(&self.origins);
        let origins = origins.as_mut()?;
        match frame.frame {
            Some(Frame::Closed(_)) => origins.remove(&frame.lane),
            _ => origins.get(&frame.lane).cloned(),
        }
    }
}

impl HostRegistration {
    /// Passes a frame from the host to a browser. It can reach only the streams that were opened
    /// to this host.
    pub fn send_to_browser(&self, frame: TunnelFrame) {
        if let Some(origin) = self.host.route(&frame) {
            self.relay.send_to_browser(frame, origin);
        }
    }

    /// Takes the host out of the relay's table, unless a newer tunnel has taken its place there.
    fn unlist(&self) {
        let mut hosts = lock(&self.relay.state.hosts);
        if let Some(listed) = hosts.get(&self.key)
            && Arc::ptr_eq(listed, &self.host)
        {
            hosts.remove(&self.key);
        }
    }
}

impl Drop for HostRegistration {
    fn drop(&mut self) {
        self.unlist();

        let origins = lock(&self.host.origins).take().unwrap_or_default();
        for (stream_id, origin) in origins {
            let closed = stream_frame(stream_id, Frame::Closed(host_away()));
            self.relay.send_to_browser(closed, origin);
        }
    }
}
