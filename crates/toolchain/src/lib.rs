//! Finds the tools that build and test Countersign, and fetches those that are missing into a per-user cache.
//!
//! This crate is internal, and its interface may change in any release.

mod browser;
mod cache;
mod web;

pub use browser::browser_variables;
pub use cache::run;
pub use web::WebTools;
