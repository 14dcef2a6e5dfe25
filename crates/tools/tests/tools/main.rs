//! The tools, with no sandbox: that has its own tests.
#![allow(clippy::unwrap_used)]

mod bench;
mod definitions;
mod fetch;
mod files;
mod shell;
