//! The commit that is being built. It is a crate of its own so that a new commit does not build
//! the app again.
//!
//! This crate is internal, and its interface may change in any release.

/// The commit's short hash, or "unknown" if the sources are in no repository of their own.
pub const COMMIT: &str = env!("COMMIT");
