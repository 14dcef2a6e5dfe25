//! The rules of a session: runs, the inbox, plans and tasks. Pure: no I/O, no clock, no randomness.
//!
//! [`decide`] turns an input into events. Once they are stored, [`State::apply`] folds them in, and [`next_effect`]
//! says what the host should be doing. This crate is internal, and its interface may change in any release.

mod calls;
mod change;
mod effect;
mod guard;
mod history;
mod inbox;
mod input;
mod jobs;
mod plan;
mod prompt;
mod run;
mod state;
mod tasks;

pub use calls::{is_offered, own_tools};
pub use effect::{Effect, next_effect};
pub use history::History;
pub use input::{CallLabel, Input, ToolReport, decide, receipt};
pub use prompt::{Surroundings, system_prompt};
pub use state::State;
pub use tasks::status_name;
