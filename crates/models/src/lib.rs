//! Sends a history to a model and streams one step back, over Chat Completions, Responses or Messages.
//! rig stays inside this crate. It is internal, and its interface may change in any release.

mod failure;
mod lines;
mod model;
mod presets;
mod reply;
mod request;

pub use failure::Failure;
pub use model::{Model, Progress};
pub use presets::{PRESETS, Preset, is_same_origin, preset_for};
pub use request::Request;
