//! What commands can and cannot do under each Linux sandbox. Everything that they aim at is made by
//! the test.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod agent;
mod agent_files;
mod agent_view;
mod caches;
mod copies;
mod lasting;
mod machine;
mod planning;
mod sockets;
mod space;
mod tooling;
mod working;
