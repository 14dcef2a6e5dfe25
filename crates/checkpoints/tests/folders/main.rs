//! Tests of checkpoints on real folders.
#![allow(clippy::unwrap_used)]

mod coverage;
mod project;
mod random;
mod repositories;
mod rewinds;
mod selection;
