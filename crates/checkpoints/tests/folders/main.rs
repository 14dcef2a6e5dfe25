//! Tests of checkpoints on real folders.
#![allow(clippy::unwrap_used)]

mod coverage;
#[cfg(target_os = "linux")]
mod events;
mod project;
mod random;
mod repositories;
mod restarts;
mod rewinds;
mod selection;
