//! A seeded simulation of the real `session` and `client` crates: up to three clients, a host that crashes at any
//! commit, and links that drop, delay, repeat and disconnect. This crate is internal.
//!
//! A seed gives a list of steps. Every step makes sense in every state, so a failing list is shrunk by leaving steps out.

mod browser;
mod checks;
mod host;
mod step;
mod world;

use std::fmt;

pub use crate::host::Bug;
use crate::step::Step;
use crate::world::World;

pub struct Failure {
    pub seed: u64,
    pub broken_promise: String,
    pub history: Vec<String>,
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            formatter,
            "Seed {} failed: {}",
            self.seed, self.broken_promise
        )?;
        self.history
            .iter()
            .try_for_each(|step| writeln!(formatter, "  {step}"))
    }
}

/// Runs each seed, and gives the number of events that they logged. `bug` breaks the host on purpose.
pub fn simulate(seeds: impl IntoIterator<Item = u64>, bug: Option<Bug>) -> Result<usize, Failure> {
    let run = |seed: u64| {
        let steps = Step::generate(seed);
        World::play(&steps, bug).map_err(|broken_promise| shrink(seed, steps, broken_promise, bug))
    };
    seeds.into_iter().map(run).sum()
}

fn shrink(
    seed: u64,
    mut steps: Vec<Step>,
    mut broken_promise: String,
    bug: Option<Bug>,
) -> Failure {
    for span in [32, 8, 2, 1, 1] {
        for start in (0..steps.len()).step_by(span).rev() {
            let mut fewer = steps.clone();
            fewer.drain(start.min(steps.len())..steps.len().min(start + span));
            if let Err(error) = World::play(&fewer, bug) {
                (steps, broken_promise) = (fewer, error);
            }
        }
    }
    Failure {
        seed,
        broken_promise,
        history: steps.iter().map(|step| format!("{step:?}")).collect(),
    }
}
