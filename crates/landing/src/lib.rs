//! Commits, pushes, proposes and merges the work in a repository, as the user. It knows nothing of
//! sessions. [`Repository`] has every action.
//!
//! An agent can write to most of a repository, so git runs in two ways:
//!
//! - `checkout` runs it in the sandbox, for all that reads or changes the repository: the index,
//!   refs, filters, merge drivers and hooks. What comes out of there is only data.
//! - `unconfined` runs it with the user's credentials, to sign and to reach a remote. That git never
//!   opens the repository. It works in an empty one of the host's, which borrows the objects and is
//!   given only those settings that the agent cannot have written.
//!
//! Before a step changes anything, `journal` notes it. So an action that a crash has cut off can
//! simply be run again.
//!
//! This crate is internal, and its interface may change in any release.

mod branch;
mod checkout;
mod commit;
mod config;
mod error;
mod forge;
mod journal;
mod location;
mod merge;
mod names;
mod push;
mod remote;
mod repository;
mod unconfined;
mod writable;

pub use commit::{CommitRequest, Committed, PreparedCommit};
pub use error::LandingError;
pub use forge::{OpenedPullRequest, PullRequest};
pub use merge::{Merge, MergeStart};
pub use push::{Pushed, Unpushed};
pub use repository::{Position, Repository, Site, Uncommitted};
