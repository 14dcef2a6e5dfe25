//! MCP servers: keeping them connected, signing in to them, calling their tools, and searching those.
//! It knows nothing of sessions or models. `docs/configuration.md` has the limits.
//!
//! This crate is internal, and its interface may change in any release.

mod catalog;
mod config;
mod connect;
mod hub;
mod log;
mod oauth;
mod output;
mod search;
mod server;
mod tools;

pub use catalog::{Catalog, Listed, name_prefix};
pub use config::{Definition, OAuth, Parsed, Transport, names_a_secret, parse};
pub use hub::{Hub, Origin, Variables};
pub use oauth::Vault;
pub use output::Output;
pub use tools::{ManagerRequest, SearchRequest, definitions, subject};
