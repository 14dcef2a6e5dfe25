//! Countersign's wire and storage types, shared by the browser app and the backend. `proto/` documents them.
//!
//! The schema grows: later versions add fields and variants. Build messages with `..Default::default()`, and give
//! every `match` on an enum a wildcard arm.

mod address;
mod agent;
mod approval;
mod attachment;
mod contract;
mod delegated;
mod ids;
pub mod limits;
mod model;
mod refusal;
mod rights;
mod state;
mod text;
mod translation;

#[allow(clippy::all)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/countersign.v1.rs"));
}

pub use address::is_loopback;
pub use agent::OWN_AGENT;
pub use contract::standing_events;
pub use generated::*;
pub use ids::{CommandId, SessionId};
pub use text::{estimate_tokens, is_cjk, sanitize, shorten};

/// The protocol version that a [`Hello`] names.
pub const VERSION: u32 = 1;
/// See [`HostInfo::revision`].
pub const REVISION: u32 = 6;
