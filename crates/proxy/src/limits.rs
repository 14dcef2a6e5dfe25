//! The proxy's limits.

use std::sync::LazyLock;
use std::time::Duration;

use rustix::process::{Resource, getrlimit, setrlimit};

/// The most open connections of one listener, if the process has descriptors enough.
pub const LISTENER_CONNECTIONS: usize = 512;
/// The most open connections of all listeners together, if the process has descriptors enough.
pub const PROCESS_CONNECTIONS: usize = 1536;
/// A listener accepts this many connections beyond its limit. The kernel queues the rest.
pub const QUEUED_CONNECTIONS: usize = 8;
/// A connection beyond a limit waits this long for another to end, and is then refused.
pub const QUEUE_TIMEOUT: Duration = Duration::from_secs(2);
/// The most bytes in the head of a request or a response.
pub const HEAD_BYTES: usize = 64 << 10;
/// A client has this long to send a request's head, also on a connection that was kept alive.
pub const HEAD_TIMEOUT: Duration = Duration::from_secs(30);
/// The most names that are looked up at once. Each lookup takes a thread.
pub const LOOKUPS: usize = 64;
/// The time to look a name up.
pub const LOOKUP_TIMEOUT: Duration = Duration::from_secs(15);
/// The time to look up a name that the user's proxy can look up instead.
pub const PROXIED_LOOKUP_TIMEOUT: Duration = Duration::from_secs(3);
/// The time to connect to a server, through the user's proxy too.
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// The time to connect to one address, if there is another to try.
pub const ADDRESS_TIMEOUT: Duration = Duration::from_secs(4);
/// A plain HTTP response goes on for this long after the client has closed its sending side.
pub const HALF_CLOSED_TIMEOUT: Duration = Duration::from_secs(30);

/// A connection holds the server's socket, the client's, and a duplicate of the client's.
const DESCRIPTORS_PER_CONNECTION: usize = 3;
/// This is enough for `PROCESS_CONNECTIONS`, and the most that macOS accepts everywhere.
const WANTED_DESCRIPTORS: u64 = 10_240;

/// Raises the process's soft limit on open files, which is often 256 or 1,024, as far as the proxy
/// can use. Call it before the first listener is served.
pub fn raise_descriptor_limit() {
    let mut limit = getrlimit(Resource::Nofile);
    let wanted = WANTED_DESCRIPTORS.min(limit.maximum.unwrap_or(u64::MAX));
    if limit.current.is_some_and(|current| current < wanted) {
        limit.current = Some(wanted);
        if let Err(error) = setrlimit(Resource::Nofile, limit) {
            tracing::warn!(%error, "the limit on open files cannot be raised");
        }
    }
}

/// Returns the most open connections of the process, which leave it half of its descriptors.
pub fn process_connections() -> usize {
    static CONNECTIONS: LazyLock<usize> = LazyLock::new(|| {
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let descriptors = usize::try_from(descriptors).unwrap_or(usize::MAX);
        PROCESS_CONNECTIONS.min(descriptors / 2 / DESCRIPTORS_PER_CONNECTION)
    });
    *CONNECTIONS
}

/// Returns the most open connections of one listener, which leave room for other listeners.
pub fn listener_connections() -> usize {
    LISTENER_CONNECTIONS.min(process_connections() / 2)
}

/// Returns how many of a listener's connections may wait for the gate. The others are left for
/// the domains that are allowed.
pub fn waiting_connections() -> usize {
    listener_connections() / 2
}
