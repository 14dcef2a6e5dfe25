//! Plans: how one is proposed, how it is decided, and what the model is told.

mod decision;
mod news;
mod phrase;
mod proposal;
mod text;

pub(crate) use proposal::tool;
