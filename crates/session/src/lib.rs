//! The rules of a session: runs, the inbox, plans and their contracts, permissions, subagents, tasks and rewinds. Pure: no I/O, no clock, no
//! randomness.
//!
//! [`decide`] turns an input into events. Once they are stored, [`State::apply`] folds them in, and [`effects`] says
//! what the host should be doing. This crate is internal, and its interface may change in any release.

mod ask;
pub mod attention;
mod calls;
mod change;
mod checkpoint;
pub mod context;
mod contract;
mod effect;
mod fork;
mod guard;
mod inbox;
mod input;
mod jobs;
mod library;
mod models;
mod permission;
mod plan;
mod progress;
mod prompt;
mod question;
mod reply;
pub mod rewind;
mod run;
mod saved;
mod sights;
mod state;
mod subagent;
mod supervise;
mod tasks;

pub use calls::{own_subject, own_tools};
pub use checkpoint::{CheckpointJob, Watch, WorkspaceScan};
pub use contract::FileSet;
pub use effect::{Effect, ModelStep, ToolRun, effects};
pub use fork::{ForkBase, graft};
pub use input::{CallLabel, Facts, Input, Summary, ToolReport, decide, receipt};
pub use permission::{Role, is_offered};
pub use prompt::{Surroundings, system_prompt};
pub use state::State;
pub use supervise::{AgentControl, AgentEvent, PermissionStatus, Request, Settings};
pub use tasks::status_name;
