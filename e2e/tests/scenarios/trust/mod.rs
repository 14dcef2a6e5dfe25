//! Under default settings no work is lost, no secret leaks, and no report is false.

mod gestures;
mod leaks;
mod lost_work;
mod providers;
mod random;
mod reports;
mod stored;
pub mod test_bed;
mod worktrees;
