//! Drives an outside agent through the Agent Client Protocol, and turns what it does into the
//! session's events. `docs/agents.md` says what works with which agent.
//!
//! A [`Definition`] says how to start an [`Agent`]. The host gives that a prompt, and then reads
//! [`Update`]s from it until one ends the turn. Between updates, it hands the agent the session's
//! current `AgentControl`, which holds the user's decisions and settings.
//!
//! This crate is internal, and its interface may change in any release.

mod adapters;
mod agent;
mod call;
mod config_options;
mod connection;
mod definition;
mod environment;
mod error;
mod host_tools;
mod login;
mod presets;
mod questions;
mod request;
mod updates;

pub use agent::Agent;
pub use config_options::check_model;
pub use definition::Definition;
pub use environment::{CurrentMasks, Environment};
pub use error::AgentError;
pub use host_tools::HostTools;
pub use presets::{Destination, Needs};
pub use updates::Update;
