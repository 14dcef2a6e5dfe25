//! The host: one actor per session, the SQLite event log, the devices' connections and the JSON API.
//! It stores and acts; the `session` crate decides.
//!
//! This crate is internal, and its interface may change in any release.

mod actor;
mod agent;
mod api;
mod archive;
mod awake;
mod connection;
mod demo;
mod devices;
mod driver;
mod history;
mod host;
mod inquiry;
mod model_ids;
mod notify;
mod outfit;
mod outside;
mod roster;
mod servers;
mod sessions;
mod store;
mod workspaces;
mod worktrees;

pub use acp::Definition as AgentDefinition;
pub use api::router as api_router;
pub use awake::Awake;
pub use host::{Host, Options, back_up, stored_model, verify_database};
pub use notify::Notifier;
pub use outfit::Confinement;
pub use outside::AgentOptions;
pub use servers::McpOptions;
pub use store::{database_format, unwritable};

/// Milliseconds since the Unix epoch.
fn now() -> i64 {
    std::time::UNIX_EPOCH
        .elapsed()
        .map_or(0, |elapsed| elapsed.as_millis() as i64)
}

/// The start of a text's SHA-256, in hexadecimal.
fn name_after(text: &str, bytes: usize) -> String {
    <sha2::Sha256 as sha2::Digest>::digest(text)[..bytes]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}
