//! Checkpoints of real folders.
#![allow(clippy::unwrap_used)]

mod coverage;
mod project;
mod repositories;
mod rewinds;
mod selection;
