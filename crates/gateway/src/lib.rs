//! Serves the app, and routes sealed frames between browsers and hosts. It holds no key and no transcript.
//!
//! This crate is internal, and its interface may change in any release.

mod assets;
mod guard;
mod relay;

pub use assets::{Asset, Assets};
pub use guard::only_from;
pub use relay::{Connection, Relay};

use std::sync::Arc;

use axum::Router;
use axum::routing::get;

pub fn router(relay: Relay, assets: Assets) -> Router {
    Router::new()
        .route("/healthz", get(async || "ok"))
        .route("/ws", get(relay::upgrade).with_state(relay))
        .fallback(get(assets::serve).with_state(Arc::new(assets)))
}
