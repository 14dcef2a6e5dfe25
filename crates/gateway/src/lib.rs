//! Serves the app, and routes sealed frames between browsers and hosts. It holds no key and no transcript.
//! `docs/configuration.md` has its limits.
//!
//! This crate is internal, and its interface may change in any release.

mod assets;
mod browser;
mod cluster;
mod dial;
mod gate;
mod guard;
mod join;
mod lane;
mod listen;
mod metrics;
mod queue;
mod relay;
mod socket;
mod terminal;

pub use assets::{Asset, Assets};
pub use dial::Uplink;
pub use guard::only_from;
pub use listen::{Peer, listen, tls_from_files};
pub use relay::{Relay, Settings};
pub use terminal::Connection;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::Router;
use axum::routing::get;

/// What browsers need.
pub fn router(relay: &Relay, assets: Assets) -> Router {
    Router::new()
        .route("/healthz", get(async || "ok"))
        .route("/ws", get(browser::upgrade).with_state(relay.clone()))
        .fallback(get(assets::serve).with_state(Arc::new(assets)))
}

/// What a gateway of its own has besides: the door for hosts that hold `token`, and metrics.
pub fn standalone_router(relay: &Relay, token: &str) -> Router {
    Router::new()
        .route(
            "/host",
            get(join::upgrade).with_state((relay.clone(), token.into())),
        )
        .route("/metrics", get(metrics::serve).with_state(relay.clone()))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
