//! Passes the granted ports of a session's own loopback on to the host's.
//!
//! A port is open only while the host has a server there. Otherwise a command that waits for a
//! database to start, or a check that only connects, would take the forwarder for the server.

use std::collections::HashMap;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};
use std::sync::{Arc, Mutex};

use protocol::Contact;
use sandbox::Space;
use tokio::task::JoinSet;

use super::SessionLink;
use crate::util::lock;

pub(super) struct ForwardedPorts {
    session: Arc<SessionLink>,
    /// The tasks that serve each port. Dropping them closes the port and its connections.
    open: Mutex<HashMap<u16, JoinSet<()>>>,
}

impl ForwardedPorts {
    pub fn new(session: Arc<SessionLink>) -> Self {
        Self {
            session,
            open: Mutex::default(),
        }
    }

    pub fn close_ungranted(&self) {
        let mut open = lock(&self.open);
        let granted = self.session.granted_ports();
        open.retain(|port, _| granted.contains(port));
    }

    /// Says whether a granted port is not open.
    pub fn lacks_any(&self) -> bool {
        lock(&self.open).len() < self.session.granted_ports().len()
    }

    /// Opens the granted ports on which the host has a server, and closes the others. Returns a
    /// sentence for the model on each that cannot be opened. It blocks.
    pub fn follow_servers(&self, space: &Space) -> Vec<String> {
        if self.session.granted_ports().is_empty() {
            return Vec::new();
        }
        let served = sandbox::listening_ports();
        let mut open = lock(&self.open);
        let mut wanted = self.session.granted_ports();
        wanted.retain(|port| served.contains(port));
        open.retain(|port, _| wanted.contains(port));

        let mut failures = Vec::new();
        for port in wanted {
            if open.contains_key(&port) {
                continue;
            }
            match listen_on(space, port) {
                Ok(listeners) => {
                    open.insert(port, self.forward(listeners, port));
                }
                Err(error) => failures.push(format!(
                    "Port {port} does not lead to the host, since it cannot be opened in the \
                     sandbox: {error}. If a job listens there, end that job."
                )),
            }
        }
        failures
    }

    fn forward(&self, listeners: Vec<TcpListener>, port: u16) -> JoinSet<()> {
        let mut tasks = JoinSet::new();
        for listener in listeners {
            let session = self.session.clone();
            let reached = move || {
                let session = session.clone();
                async move { session.record(Contact::with_host_port(port)).await }
            };
            tasks.spawn(proxy::forward(listener, port, reached));
        }
        tasks
    }
}

/// Listens at both addresses of `localhost` in a space that has a loopback of its own. A machine
/// may have IPv6 turned off.
pub(in crate::sessions) fn listen_on(space: &Space, port: u16) -> io::Result<Vec<TcpListener>> {
    let mut listeners = vec![space.listen((Ipv4Addr::LOCALHOST, port).into())?];
    listeners.extend(space.listen((Ipv6Addr::LOCALHOST, port).into()));
    Ok(listeners)
}
