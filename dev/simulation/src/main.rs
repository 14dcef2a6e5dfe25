//! Runs the simulation for as many seeds as its argument says.

use std::process::ExitCode;

fn main() -> ExitCode {
    let Some(seeds) = std::env::args()
        .nth(1)
        .and_then(|seeds| seeds.parse::<u64>().ok())
    else {
        eprintln!("Usage: cargo xtask simulate [SEEDS]");
        return ExitCode::FAILURE;
    };
    match countersign_simulation::simulate(0..seeds, None) {
        Ok(events) => {
            println!("{seeds} seeds passed, with {events} events.");
            ExitCode::SUCCESS
        }
        Err(failure) => {
            eprintln!("{failure}");
            ExitCode::FAILURE
        }
    }
}
