//! Finds the way to a server that the gate has admitted: checks its addresses, and connects.

use std::collections::BTreeSet;
use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::connect::{Stream, connect};
use crate::failure::{Failure, UserProxyError};
use crate::limits::{CONNECT_TIMEOUT, LOOKUP_TIMEOUT, LOOKUPS, PROXIED_LOOKUP_TIMEOUT};
use crate::network::unwrapped;
use crate::target::Target;
use crate::user_proxy::{ProxyKind, Purpose, Setting};
use crate::{NetworkError, NetworkPolicy, UserProxy};

/// A flood of slow lookups must not take all of the host's blocking threads.
static LOOKUP_SLOTS: Semaphore = Semaphore::const_new(LOOKUPS);

type Resolver = dyn Fn(&str, u16) -> io::Result<Vec<SocketAddr>> + Send + Sync;

/// The ports that the host itself listens on. Clones share one list.
#[derive(Clone, Debug, Default)]
pub struct OwnPorts(Arc<Mutex<BTreeSet<u16>>>);

impl OwnPorts {
    pub fn add(&self, port: u16) {
        self.lock().insert(port);
    }

    /// Returns the ports in ascending order.
    pub fn list(&self) -> Vec<u16> {
        self.lock().iter().copied().collect()
    }

    fn contains(&self, port: u16) -> bool {
        self.lock().contains(&port)
    }

    fn lock(&self) -> MutexGuard<'_, BTreeSet<u16>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The rules for the way out, which are the same for every command.
#[derive(Clone)]
pub struct Route {
    policy: Arc<NetworkPolicy>,
    user_proxy: UserProxy,
    own_ports: OwnPorts,
    resolver: Arc<Resolver>,
}

/// A connection that is ready for the client's bytes.
pub(crate) struct Upstream<'a> {
    pub(crate) stream: Box<dyn Stream>,
    /// This is set if the stream ends at the user's HTTP proxy, and not at the server.
    pub(crate) http_proxy: Option<&'a Setting>,
}

impl Route {
    pub fn new(policy: NetworkPolicy, user_proxy: UserProxy, own_ports: OwnPorts) -> Self {
        Self {
            policy: Arc::new(policy),
            user_proxy,
            own_ports,
            resolver: Arc::new(|name, port| Ok((name, port).to_socket_addrs()?.collect())),
        }
    }

    /// Replaces the system's resolver, so that a test needs no DNS. The function may block.
    pub fn with_resolver(
        mut self,
        resolver: impl Fn(&str, u16) -> io::Result<Vec<SocketAddr>> + Send + Sync + 'static,
    ) -> Self {
        self.resolver = Arc::new(resolver);
        self
    }

    /// Returns a route on which these hosts may also have private addresses. A pattern that stands
    /// for many hosts gains nothing.
    pub fn with_private_hosts(&self, hosts: &[String]) -> Self {
        let mut policy = NetworkPolicy::clone(&self.policy);
        for host in hosts {
            let _ = policy.allow(host.trim_matches(['[', ']']));
        }
        Self {
            policy: Arc::new(policy),
            ..self.clone()
        }
    }

    /// Refuses an address that is written out, which takes no lookup, before the user is asked.
    pub(crate) fn check_literal(&self, target: &Target) -> Result<(), Failure> {
        if let Some(address) = target.address {
            self.allowed_addresses(target, vec![SocketAddr::new(address, target.port)])?;
        }
        Ok(())
    }

    /// Looks the server up once, and connects to an address that was checked or to the user's proxy.
    pub(crate) async fn open(
        &self,
        target: &Target,
        purpose: Purpose,
    ) -> Result<Upstream<'_>, Failure> {
        let setting = self.user_proxy.setting_for(target, purpose);
        let limit = match setting {
            Some(_) => PROXIED_LOOKUP_TIMEOUT,
            None => LOOKUP_TIMEOUT,
        };
        let found = match target.address {
            Some(address) => Ok(vec![SocketAddr::new(address, target.port)]),
            None => self.look_up(&target.domain, target.port, limit).await,
        };

        let addresses = match found {
            Ok(found) => self.allowed_addresses(target, found)?,
            // In a company's network, often only the proxy can look up outside names.
            Err(_) if setting.is_some() => Vec::new(),
            Err(cause) => {
                let name = target.domain.clone();
                return Err(NetworkError::UnknownName { name, cause }.into());
            }
        };

        let is_loopback =
            !addresses.is_empty() && addresses.iter().all(|address| is_loopback(address.ip()));
        match setting {
            Some(setting) if !is_loopback => self.open_through(setting, target, purpose).await,
            _ => open_directly(target, &addresses).await,
        }
    }

    fn allowed_addresses(
        &self,
        target: &Target,
        mut addresses: Vec<SocketAddr>,
    ) -> Result<Vec<SocketAddr>, Failure> {
        let is_own = |address: &SocketAddr| {
            self.own_ports.contains(address.port()) && is_this_machine(address.ip())
        };
        if addresses.iter().any(is_own) {
            return Err(Failure::OwnPort(target.to_string()));
        }

        addresses.retain(|address| self.policy.includes(&target.domain, address.ip()));
        if addresses.is_empty() {
            return Err(NetworkError::Private(target.domain.clone()).into());
        }
        Ok(addresses)
    }

    async fn open_through<'a>(
        &self,
        setting: &'a Setting,
        target: &Target,
        purpose: Purpose,
    ) -> Result<Upstream<'a>, Failure> {
        // The user's proxy looks the name up again, and may then find this machine.
        if target.address.is_none() && self.own_ports.contains(target.port) {
            return Err(Failure::OwnPort(target.to_string()));
        }

        let open = async {
            let server = setting.server.as_ref().ok_or(UserProxyError::Unusable)?;
            let addresses = match server.host.parse() {
                Ok(address) => vec![SocketAddr::new(address, server.port)],
                Err(_) => {
                    self.look_up(&server.host, server.port, LOOKUP_TIMEOUT)
                        .await?
                }
            };
            let stream = connect(&addresses).await?;

            // After an upgrade the client speaks freely, which it must never do to the proxy itself.
            if server.kind == ProxyKind::Http && purpose == Purpose::Request {
                return Ok(Upstream {
                    stream: Box::new(stream),
                    http_proxy: Some(setting),
                });
            }
            Ok(Upstream {
                stream: server.open_tunnel(stream, target).await?,
                http_proxy: None,
            })
        };
        timeout(CONNECT_TIMEOUT, open)
            .await
            .unwrap_or_else(|elapsed| Err(UserProxyError::Io(elapsed.into())))
            .map_err(|cause| setting.failure(target, cause))
    }

    /// Returns at least one address.
    async fn look_up(&self, name: &str, port: u16, limit: Duration) -> io::Result<Vec<SocketAddr>> {
        let resolver = Arc::clone(&self.resolver);
        let name = name.to_owned();
        let lookup = async {
            let slot = LOOKUP_SLOTS.acquire().await;
            // A lookup cannot be cancelled, so its thread holds the slot.
            let thread = spawn_blocking(move || {
                let _slot = slot;
                resolver(&name, port)
            });
            thread.await?
        };

        let addresses = timeout(limit, lookup).await??;
        if addresses.is_empty() {
            return Err(io::Error::other("it has no address"));
        }
        Ok(addresses)
    }
}

async fn open_directly(
    target: &Target,
    addresses: &[SocketAddr],
) -> Result<Upstream<'static>, Failure> {
    let stream = timeout(CONNECT_TIMEOUT, connect(addresses))
        .await
        .unwrap_or_else(|elapsed| Err(elapsed.into()))
        .map_err(|error| Failure::unreachable(target, &error))?;
    Ok(Upstream {
        stream: Box::new(stream),
        http_proxy: None,
    })
}

/// A connection to the unspecified address arrives at the loopback too.
fn is_loopback(address: IpAddr) -> bool {
    let address = address.to_canonical();
    address.is_loopback() || address.is_unspecified()
}

/// Only this machine's addresses can be bound. In doubt, an address counts as one of them.
fn is_this_machine(address: IpAddr) -> bool {
    let address = unwrapped(address);
    if is_loopback(address) {
        return true;
    }
    let bound = UdpSocket::bind((address, 0));
    !bound.is_err_and(|error| error.kind() == io::ErrorKind::AddrNotAvailable)
}
