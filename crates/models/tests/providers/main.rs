//! Runs the real provider code against a server on the loopback interface.
#![allow(clippy::unwrap_used)]

mod failures;
mod replies;
mod server;
mod settings;
