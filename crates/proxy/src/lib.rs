//! The HTTP proxy through which a sandboxed command reaches the network.
//!
//! [`serve`] answers one command's `CONNECT` and plain HTTP requests. Each request takes these steps:
//!
//! 1. Its host is parsed and normalised. An address that [`NetworkPolicy`] forbids is refused at once.
//! 2. The [`Gate`] admits or refuses the domain, which may wait for the user.
//! 3. Only then is the name looked up, since a lookup already tells its owner something.
//! 4. The [`Route`] connects to an address that it has checked, or to the [`UserProxy`].
//! 5. Bytes pass until either side closes, or the gate revokes the domain.
//!
//! [`forward`] passes connections on to a port of the host's loopback. Neither function spawns a
//! task, so dropping its future closes every connection.

mod accept;
mod client;
mod connect;
mod failure;
mod forward;
mod gate;
mod headers;
pub mod limits;
mod network;
mod pac;
mod route;
mod serve;
mod socks;
mod target;
mod user_proxy;

pub use forward::forward;
pub use gate::{Gate, Refused};
pub use limits::raise_descriptor_limit;
pub use network::{BadEntry, NetworkError, NetworkPolicy};
pub use pac::PAC_PATH;
pub use route::{OwnPorts, Route};
pub use serve::serve;
pub use user_proxy::UserProxy;
