//! Sends a history to a model and streams one reply back, over the Chat Completions, Responses or
//! Messages API. The `rig` library does the talking, and none of its types leave this crate.
//!
//! This crate is internal, and its interface may change in any release.

mod client;
mod failure;
mod lines;
mod model;
mod presets;
mod reply;
mod request;
mod settings;
mod stream;

pub use failure::{Failure, FailureKind};
pub use model::Model;
pub use presets::{PRESETS, Preset, is_same_origin, preset_for};
pub use request::Request;
pub use settings::SettingsError;
pub use stream::Progress;
