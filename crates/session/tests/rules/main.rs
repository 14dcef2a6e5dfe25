//! The rules, told as stories.
#![allow(clippy::unwrap_used)]

mod asks;
mod compaction;
mod contract;
mod decisions;
mod definitions;
mod forks;
mod inbox;
mod outside_agents;
mod permissions;
mod planning;
mod recovery;
mod rewind;
mod scenario;
mod subagents;
