//! Runs the simulation for as many seeds as its argument says.

use std::process::ExitCode;

fn main() -> ExitCode {
    let argument = std::env::args().nth(1).unwrap_or_default();
    let Ok(seeds) = argument.parse::<u64>() else {
        eprintln!("Usage: cargo xtask simulate [SEEDS]");
        return ExitCode::FAILURE;
    };

    match countersign_simulation::simulate(0..seeds, None) {
        Ok(coverage) => {
            println!("{seeds} seeds passed, with {} events.", coverage.events);
            print!("{coverage}");
            ExitCode::SUCCESS
        }
        Err(failure) => {
            eprintln!("{failure}");
            ExitCode::FAILURE
        }
    }
}
