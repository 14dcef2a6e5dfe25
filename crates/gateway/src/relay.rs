//! Which hosts are attached here, and the way from a browser's lane to its host and back.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_nats::Subject;
use channel::PublicKey;
use protocol::tunnel_frame::Frame;
use protocol::{Reason, Refusal, TunnelFrame};
use tokio::sync::{Notify, watch};
use wording::{phrase, say};

use crate::cluster::Cluster;
use crate::gate::Gate;
use crate::lane::{Lane, Lanes, frame};
use crate::lock;
use crate::metrics::Metrics;
use crate::queue::{Drain, Queue};

pub(crate) const LANES_PER_HOST: usize = 512;
pub(crate) const TUNNEL_QUEUE_BYTES: usize = 16 << 20;
const FAREWELL: Duration = Duration::from_secs(5);

pub struct Settings {
    /// Browsers and hosts together.
    pub connections: usize,
    /// Besides loopback: the peers whose `X-Forwarded-For` is believed.
    pub proxies: Vec<IpAddr>,
    pub nats_url: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            connections: LANES_PER_HOST,
            proxies: Vec::new(),
            nats_url: None,
        }
    }
}

#[derive(Clone)]
pub struct Relay(pub(crate) Arc<Routes>);

pub(crate) struct Routes {
    pub settings: Settings,
    pub sockets: Arc<Gate>,
    pub metrics: Metrics,
    pub cluster: Option<Cluster>,
    /// Every connection holds a receiver, and ends when this is true.
    pub is_stopping: watch::Sender<bool>,
    pub homes: Mutex<HashMap<PublicKey, Arc<Home>>>,
    /// Of the browsers whose hosts are attached here.
    lanes: Lanes,
}

/// An attached host.
pub(crate) struct Home {
    pub queue: Arc<Queue>,
    /// The same host has attached again, here or at another gateway.
    pub replaced: Notify,
    /// Where each lane's browser is: at this gateway, or behind a NATS subject. `None` once the host has gone.
    origins: Mutex<Option<HashMap<u64, Option<Subject>>>>,
}

/// Dropping it detaches the host.
pub(crate) struct Attachment {
    relay: Relay,
    host: PublicKey,
    pub home: Arc<Home>,
}

pub(crate) fn host_away() -> Refusal {
    Refusal::new(
        Reason::HostAway,
        phrase!("That host is not connected to this server."),
    )
}

impl Relay {
    pub async fn new(settings: Settings) -> anyhow::Result<Self> {
        let cluster = match &settings.nats_url {
            Some(url) => Some(Cluster::connect(url).await?),
            None => None,
        };
        let (metrics, is_stopping, homes, lanes) = Default::default();
        let sockets = Gate::new(settings.connections);
        Ok(Self(Arc::new(Routes {
            settings,
            sockets,
            metrics,
            cluster,
            is_stopping,
            homes,
            lanes,
        })))
    }

    /// Closes every connection in good order. Their peers then reconnect, to another gateway if there is one.
    pub async fn stop(&self) {
        self.0.is_stopping.send_replace(true);
        let _ = tokio::time::timeout(FAREWELL, self.0.is_stopping.closed()).await;
    }

    pub(crate) fn is_proxy(&self, address: IpAddr) -> bool {
        address.to_canonical().is_loopback()
            || self.0.settings.proxies.contains(&address.to_canonical())
    }

    /// For a host that has proved who it is. Gives the frames to send it.
    pub(crate) fn attach(&self, host: PublicKey) -> (Attachment, Drain) {
        let (queue, drain) = Queue::new(TUNNEL_QUEUE_BYTES);
        let home = Arc::new(Home {
            queue,
            replaced: Notify::new(),
            origins: Mutex::new(Some(HashMap::new())),
        });
        if let Some(old) = lock(&self.0.homes).insert(host, home.clone()) {
            old.replaced.notify_one();
        }
        (
            Attachment {
                relay: self.clone(),
                host,
                home,
            },
            drain,
        )
    }

    pub(crate) fn open_lane(&self, host: PublicKey) -> Result<Lane, Refusal> {
        let id = getrandom::u64()
            .map_err(|error| Refusal::new(Reason::Overloaded, error.to_string()))?
            | 1;
        let home = lock(&self.0.homes).get(&host).cloned();
        let lane = match (home, &self.0.cluster) {
            (Some(home), _) => self
                .0
                .lanes
                .open(id, move |frame| home.pass_up(frame, None)),
            (None, Some(cluster)) => cluster.open_lane(id, host),
            (None, None) => return Err(host_away()),
        };
        lane.announce().map(|()| lane)
    }

    fn pass_down(&self, frame: TunnelFrame, origin: Option<Subject>) {
        match origin.zip(self.0.cluster.as_ref()) {
            Some((subject, cluster)) => cluster.answer(subject, frame),
            None => self.0.lanes.deliver(frame),
        }
    }
}

impl Home {
    /// Takes a frame from a browser's end of a lane.
    pub fn pass_up(&self, frame: TunnelFrame, origin: Option<Subject>) -> Result<(), Refusal> {
        let mut origins = lock(&self.origins);
        let origins = origins.as_mut().ok_or_else(host_away)?;
        match frame.frame {
            Some(Frame::Open(_)) if origins.len() >= LANES_PER_HOST => {
                return Err(Refusal::new(
                    Reason::Overloaded,
                    say!("{LANES_PER_HOST} browsers are connected to that host."),
                ));
            }
            Some(Frame::Open(_)) => drop(origins.insert(frame.lane, origin)),
            Some(Frame::Closed(_)) if origins.remove(&frame.lane).is_none() => return Ok(()),
            Some(Frame::Closed(_)) => {}
            _ if origins.contains_key(&frame.lane) => {}
            _ => return Err(host_away()),
        }
        self.queue.push((), frame)
    }
}

impl Attachment {
    /// Takes a frame from the host. It reaches only lanes that were opened to that host.
    pub fn pass_down(&self, frame: TunnelFrame) {
        let origin = lock(&self.home.origins)
            .as_mut()
            .and_then(|origins| match frame.frame {
                Some(Frame::Closed(_)) => origins.remove(&frame.lane),
                _ => origins.get(&frame.lane).cloned(),
            });
        if let Some(origin) = origin {
            self.relay.pass_down(frame, origin);
        }
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        let mut homes = lock(&self.relay.0.homes);
        if homes
            .get(&self.host)
            .is_some_and(|home| Arc::ptr_eq(home, &self.home))
        {
            homes.remove(&self.host);
        }
        drop(homes);
        let origins = lock(&self.home.origins).take();
        for (lane, origin) in origins.into_iter().flatten() {
            self.relay
                .pass_down(frame(lane, Frame::Closed(host_away())), origin);
        }
    }
}
