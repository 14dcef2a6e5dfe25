//! Lends logins to stand-ins for agents, which write what real ones do and what they must not.

#![allow(clippy::unwrap_used)]

mod crashes;
mod following;
mod machine;
mod races;
mod saving;
mod stories;
