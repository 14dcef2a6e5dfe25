//! A confined agent's ways out: its one proxy, and its own ports of the host's loopback.
//!
//! What the agent itself needs, such as its model, is always open, and is in no report. Its session
//! decides on every other connection.

use std::collections::VecDeque;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::{BoxFuture, join_all};
use i18n::Message;
use logins::RefreshGate;
use masks::Masks;
use protocol::{Contact, matches_domain};
use proxy::{Gate, Refused, Route};
use sandbox::Space;
use tokio::sync::watch;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::sleep;
use workspace::NetworkStatus;

use crate::util::lock;

/// An error names at most this many of the domains that were refused.
const MAX_REFUSALS: usize = 5;

/// A port that is taken in the sandbox is tried again this often.
const PORT_RETRY: Duration = Duration::from_secs(1);

/// The part of a session's sandbox that its outside agent lives in.
pub(crate) trait Site: Send + Sync {
    fn space(&self) -> Arc<Space>;

    /// Serves the agent's proxy in one of `tasks`. Returns how its connections stand.
    fn serve(&self, proxy: AgentProxy, tasks: &mut JoinSet<()>) -> watch::Receiver<NetworkStatus>;

    /// Opens the ports that a plan has just been granted.
    fn open_ports(&self) -> BoxFuture<'_, ()>;

    /// Shows the user what the guards have done, whether or not a turn is open.
    fn warn(&self, warning: Message) -> BoxFuture<'_, ()>;
}

/// An agent's proxy, which has yet to be given somebody who decides on other domains.
pub(crate) struct AgentProxy {
    listener: TcpListener,
    route: Route,
    own: OwnDomains,
    /// The secrets that no card or report may show in a domain.
    pub masks: Masks,
    /// Whether the process has had a prompt. Until then, no connection can be a call's.
    pub is_prompted: Arc<AtomicBool>,
}

/// The domains that an agent needs for itself.
pub(super) struct OwnDomains {
    pub patterns: Vec<String>,
    /// These let one process at a time refresh a login.
    pub login_gates: Vec<RefreshGate>,
    pub refusals: Refusals,
}

/// The domains that an agent was last refused. If it then fails, they are the likely cause.
#[derive(Clone, Default)]
pub(super) struct Refusals(Arc<Mutex<VecDeque<String>>>);

impl Refusals {
    pub fn list(&self) -> Vec<String> {
        lock(&self.0).iter().cloned().collect()
    }

    fn add(&self, domain: &str) {
        let mut domains = lock(&self.0);
        domains.retain(|other| other != domain);
        domains.push_back(domain.to_owned());
        if domains.len() > MAX_REFUSALS {
            domains.pop_front();
        }
    }
}

impl AgentProxy {
    pub(super) fn new(listener: TcpListener, route: &Route, own: OwnDomains, masks: Masks) -> Self {
        Self {
            listener,
            // The user's own settings name these, so a model on their network needs no more leave.
            route: route.with_private_hosts(&own.patterns),
            own,
            masks,
            is_prompted: Arc::default(),
        }
    }

    /// Serves until the future is dropped. `others` decides on what is not the agent's own.
    pub async fn serve(self, others: impl Gate) {
        let gate = AgentGate {
            own: self.own,
            others,
        };
        let _ = proxy::serve(self.listener, self.route, None, Arc::new(gate)).await;
    }
}

impl OwnDomains {
    fn has(&self, domain: &str) -> bool {
        self.patterns
            .iter()
            .any(|pattern| matches_domain(pattern, domain))
    }

    /// Waits until no other process is refreshing a login at this domain.
    async fn wait_for_turn(&self, domain: &str) -> Result<(), Refused> {
        for gate in self.login_gates.iter().filter(|gate| gate.guards(domain)) {
            let gate = gate.clone();
            if let Ok(Err(error)) = spawn_blocking(move || gate.admit()).await {
                return Err(Refused(error.to_string()));
            }
        }
        Ok(())
    }
}

struct AgentGate<G> {
    own: OwnDomains,
    others: G,
}

impl<G: Gate> Gate for AgentGate<G> {
    async fn admit(&self, domain: &str, port: u16) -> Result<(), Refused> {
        if !self.own.has(domain)
            && let Err(refused) = self.others.admit(domain, port).await
        {
            self.own.refusals.add(domain);
            return Err(refused);
        }
        self.own.wait_for_turn(domain).await
    }

    async fn reached(&self, contact: Contact) {
        if !self.own.has(&contact.domain) {
            self.others.reached(contact).await;
        }
    }

    async fn refused(&self, contact: Contact, reason: String) {
        if !self.own.has(&contact.domain) {
            self.own.refusals.add(&contact.domain);
            self.others.refused(contact, reason).await;
        }
    }

    async fn revoked(&self, domain: &str) {
        if self.own.has(domain) {
            return std::future::pending().await;
        }
        self.others.revoked(domain).await;
    }

    fn allowed_domains(&self) -> Vec<String> {
        self.others.allowed_domains()
    }
}

/// Listens on a free port of the loopback that the processes in `space` see.
pub(super) async fn listen_in(space: &Arc<Space>) -> io::Result<TcpListener> {
    let space = space.clone();
    spawn_blocking(move || space.listen((Ipv4Addr::LOCALHOST, 0).into())).await?
}

/// Passes a port of the space's loopback on to the host's, in one of `tasks`.
pub(super) async fn forward_port(space: Arc<Space>, port: u16, tasks: &mut JoinSet<()>) {
    let mut listeners = listen_on(&space, port).await;
    tasks.spawn(async move {
        // A plan that was granted the same port holds it until that plan is over.
        while listeners.is_empty() {
            sleep(PORT_RETRY).await;
            listeners = listen_on(&space, port).await;
        }
        let forward = |listener| proxy::forward(listener, port, || async {});
        join_all(listeners.into_iter().map(forward)).await;
    });
}

/// Listens at both addresses of `localhost`. The list is empty if the port is taken.
async fn listen_on(space: &Arc<Space>, port: u16) -> Vec<TcpListener> {
    let space = space.clone();
    let listening = spawn_blocking(move || {
        let Ok(first) = space.listen((Ipv4Addr::LOCALHOST, port).into()) else {
            return Vec::new();
        };
        let mut listeners = vec![first];
        listeners.extend(space.listen((Ipv6Addr::LOCALHOST, port).into()));
        listeners
    });
    listening.await.unwrap_or_default()
}
