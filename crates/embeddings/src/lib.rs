//! Local models that turn a text into a vector, so that texts can be compared by meaning.
//!
//! - [`Models`] says which [`Model`] reads a query. A model is downloaded from Hugging Face, or is
//!   in a folder of the user's.
//! - [`Model::load`] gives an [`Encoder`], which leaves memory a minute after its last use.
//! - The encoder makes a [`Vector`] of each text, and [`Groups`] compares many with a query.
//!
//! The models run on the processor, through rten. No text leaves the machine.
//!
//! This crate is internal, and its interface may change in any release.

mod bert;
mod encoder;
mod error;
mod groups;
mod hub;
mod memory;
mod model;
mod published;
mod safetensors;
mod vector;

pub use encoder::Encoder;
pub use error::ModelError;
pub use groups::{Group, Groups, Likeness};
pub use hub::Hub;
pub use memory::return_free_memory;
pub use model::{Model, Models};
pub use vector::{Vector, standardise};
