//! Drives an outside agent through the Agent Client Protocol, and turns what it does into the session's deeds.
//! `docs/agents.md` says what works with which.
//!
//! This crate is internal, and its interface may change in any release.

mod agent;
mod call;
mod connection;
mod definition;
mod dials;
mod login;
mod narration;
mod request;

pub use agent::{Agent, Place};
pub use definition::Definition;
pub use dials::check_model;
pub use narration::News;
