//! A seeded simulation of the real `session` and `client` crates: up to three clients, a host that
//! crashes at any commit, and links that drop, delay, repeat and disconnect.
//!
//! A seed gives a list of operations. The world plays them, settles, and is then checked. Every
//! operation makes sense in every state, so a failing list is shrunk by leaving operations out.
//!
//! This crate is internal, and its interface may change in any release.

mod browser;
mod checks;
mod coverage;
mod host;
mod operation;
mod user;
mod workers;
mod world;

use std::fmt;

use crate::checks::BrokenPromise;
pub use crate::coverage::Coverage;
pub use crate::host::Bug;
use crate::operation::Operation;
use crate::world::World;

/// Shrinking tries to leave out runs of these lengths, one pass for each.
const SHRINKING_PASSES: [usize; 5] = [32, 8, 2, 1, 1];

/// A seed that broke a promise.
pub struct Failure {
    pub seed: u64,
    pub broken_promise: String,
    /// The few operations that are enough to break it.
    pub history: Vec<String>,
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            formatter,
            "Seed {} failed: {}",
            self.seed, self.broken_promise
        )?;
        for operation in &self.history {
            writeln!(formatter, "  {operation}")?;
        }
        Ok(())
    }
}

/// Runs each seed, and returns what they have reached together, or the first failure. `bug`
/// breaks the host on purpose.
pub fn simulate(
    seeds: impl IntoIterator<Item = u64>,
    bug: Option<Bug>,
) -> Result<Coverage, Failure> {
    let mut coverage = Coverage::default();
    for seed in seeds {
        let operations = Operation::generate(seed);
        match World::play(&operations, bug) {
            Ok(reached) => coverage.add(&reached),
            Err(broken) => return Err(shrink(seed, operations, broken, bug)),
        }
    }
    Ok(coverage)
}

/// Leaves out every operation without which some promise is still broken.
fn shrink(
    seed: u64,
    mut operations: Vec<Operation>,
    mut broken: BrokenPromise,
    bug: Option<Bug>,
) -> Failure {
    for length in SHRINKING_PASSES {
        for start in (0..operations.len()).step_by(length).rev() {
            let end = operations.len().min(start + length);
            let mut fewer = operations.clone();
            fewer.drain(start..end);

            if let Err(still_broken) = World::play(&fewer, bug) {
                operations = fewer;
                broken = still_broken;
            }
        }
    }

    Failure {
        seed,
        broken_promise: broken.description,
        history: operations
            .iter()
            .map(|operation| format!("{operation:?}"))
            .collect(),
    }
}
