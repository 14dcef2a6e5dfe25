//! Finds the tools that build and test Countersign, and fetches those that are missing into a
//! per-user cache.
//!
//! This crate is internal, and its interface may change in any release.

mod browser;
mod cache;
mod cross;
mod installers;
mod node;
mod other_browsers;
mod packages;
mod process;
mod proto;
mod python;
mod scripts;
mod sdk_types;
mod system;
mod web;

pub use browser::browser_variables;
pub use cross::{CrossTools, MACOS};
pub use node::{lint_javascript, npm};
pub use other_browsers::other_browser_variables;
pub use packages::Package;
pub use process::{printed, run};
pub use proto::{check_protocol, freeze_protocol};
pub use python::pip;
pub use scripts::lint_scripts;
pub use sdk_types::{SdkRequest, sdk_complaints};
pub use system::{fetch_bubblewrap, system_variables};
pub use web::WebTools;

/// Environment variables that tell the tests where a tool is, as names and paths.
pub type Variables = Vec<(&'static str, std::path::PathBuf)>;
