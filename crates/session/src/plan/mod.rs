//! Plans: how one is proposed, how it is decided, and what the model is told.

mod decision;
mod news;
mod phrase;
mod proposal;
mod terms;

pub(crate) use news::obligations;
pub(crate) use proposal::tool;
