//! Serves the app, and routes sealed frames between browsers and hosts. A gateway holds no key and
//! no transcript. `docs/configuration.md` has its limits.
//!
//! A host's link to a gateway is a *tunnel*. Each browser's connection to that host is a *stream*
//! inside the tunnel, with its own flow control. A browser's frame passes these modules:
//!
//! ```text
//! browser ─▶ relay ─▶ join ══ WebSocket ══▶ dial ─▶ host_endpoint ─▶ the host
//! ```
//!
//! A host in the gateway's own process needs neither `join` nor `dial`. If the host has joined
//! another gateway, `cluster` takes the frame there through NATS.
//!
//! This crate is internal, and its interface may change in any release.

mod assets;
mod browser;
mod cluster;
mod dial;
mod guard;
mod host_endpoint;
mod http_refusal;
mod join;
mod limiter;
mod listen;
mod metrics;
mod queue;
mod relay;
mod socket;
mod stream;
mod tls;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::Router;
use axum::routing::get;

pub use crate::assets::{Asset, Assets};
pub use crate::cluster::ClusterError;
pub use crate::dial::{TunnelError, Uplink};
pub use crate::guard::only_from;
pub use crate::host_endpoint::Connection;
pub use crate::listen::{Peer, listen};
pub use crate::relay::{Relay, Settings};
pub use crate::tls::{TlsError, tls_from_files};

/// Returns the routes that browsers need: the app's files, and the WebSocket.
pub fn router(relay: &Relay, assets: impl Into<Arc<Assets>>) -> Router {
    file_router(assets.into())
        .route("/healthz", get(async || "ok"))
        .route("/ws", get(browser::upgrade).with_state(relay.clone()))
}

/// Returns the routes of the app's files alone.
pub fn file_router(assets: Arc<Assets>) -> Router {
    Router::new().fallback(get(assets::serve).with_state(assets))
}

/// Returns the routes that only a gateway in a process of its own has: the WebSocket for hosts
/// that hold `token`, and the metrics.
pub fn standalone_router(relay: &Relay, token: &str) -> Router {
    let join_state = join::JoinState {
        relay: relay.clone(),
        token: token.into(),
    };
    Router::new()
        .route("/host", get(join::upgrade).with_state(join_state))
        .route("/metrics", get(metrics::serve).with_state(relay.clone()))
}

/// Locks a mutex even if it is poisoned, so that one connection's panic ends no other.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
