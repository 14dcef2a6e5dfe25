//! The rules, told as stories.
#![allow(clippy::unwrap_used)]

mod decisions;
mod inbox;
mod planning;
mod recovery;
mod scenario;
