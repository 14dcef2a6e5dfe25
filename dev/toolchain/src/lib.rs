//! Finds the tools that build and test Countersign, and fetches those that are missing into a per-user cache.
//!
//! This crate is internal, and its interface may change in any release.

mod browser;
mod cache;
mod node;
mod proto;
mod system;
mod web;

pub use browser::browser_variables;
pub use cache::{printed, run};
pub use node::lint_service_worker;
pub use proto::{check_protocol, freeze_protocol};
pub use system::{fetch_bubblewrap, system_variables};
pub use web::WebTools;
