//! Finding things as the user types: messages by their words, and files by letters of their paths. What is typed is never
//! query syntax.
//!
//! This crate is internal, and its interface may change in any release.

pub mod messages;
pub mod paths;

/// Of what is typed. The rest is not looked at.
const QUERY_CHARS: usize = 200;

/// The tables of [`messages`]. They are a migration of the host's database, so they never change.
pub const TABLES: &str = include_str!("tables.sql");
