//! Under default settings no work is lost, no secret leaks, and no report is false.

pub mod desk;
mod gestures;
mod leaks;
mod lost_work;
mod providers;
mod random;
mod reports;
mod stored;
mod worktrees;
