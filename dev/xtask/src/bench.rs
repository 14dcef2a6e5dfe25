//! Builds and runs the benchmarks, whose rows make one Markdown table.

use std::env;
use std::path::{self, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use toolchain::{Variables, run};

use crate::cargo::{NATIVE_PACKAGES, cargo, release_binary};
use crate::testing::test_variables;

/// The benchmarks that are in `e2e`, and run the binary. The others are in `dev/bench`.
const OF_THE_BINARY: [&str; 2] = ["browser", "host"];
const BENCHMARKS: [&str; 8] = [
    "browser",
    "host",
    "sandbox",
    "gateway",
    "mcp",
    "checkpoints",
    "finder",
    "index",
];

/// Names the binary that those benchmarks drive.
const BINARY_VARIABLE: &str = "COUNTERSIGN_BIN";

/// Runs every benchmark, or only the one that is named.
pub fn run_benchmarks(only: Option<&str>) -> Result<()> {
    let chosen = match only {
        Some(name) => {
            ensure!(
                BENCHMARKS.contains(&name),
                "The benchmarks are: {}",
                BENCHMARKS.join(", ")
            );
            vec![name]
        }
        None => BENCHMARKS.to_vec(),
    };

    // Everything is built first, so that no compiler's output lands in the table.
    let variables = test_variables()?;
    let binary = binary_to_measure()?;
    for name in &chosen {
        run(benchmark_command(name, &variables).arg("--no-run"))?;
    }

    println!("| Measure | Result | Budget |\n|---|---|---|");
    let mut failed = Vec::new();
    for name in chosen {
        let outcome = run(benchmark_command(name, &variables).env(BINARY_VARIABLE, &binary));
        if outcome.is_err() {
            failed.push(name);
        }
    }
    ensure!(
        failed.is_empty(),
        "These failed, or are over a budget: {}",
        failed.join(", ")
    );
    Ok(())
}

/// Returns the binary that `COUNTERSIGN_BIN` names. If that is not set, this builds a release.
fn binary_to_measure() -> Result<PathBuf> {
    if let Some(binary) = env::var_os(BINARY_VARIABLE) {
        // The benchmark runs in another folder, where a relative path would lead nowhere.
        return Ok(path::absolute(binary)?);
    }
    run(cargo("build").args(["--locked", "--release"]))?;
    release_binary()
}

fn benchmark_command(name: &str, variables: &Variables) -> Command {
    let mut command;
    if OF_THE_BINARY.contains(&name) {
        // It only drives the release binary, so it can share the tests' build.
        command = cargo("test");
        command.args(NATIVE_PACKAGES);
    } else {
        // Naming the product too lets these share the release binary's build.
        command = cargo("bench");
        command.args([
            "--locked",
            "--package=countersign",
            "--package=countersign-bench",
        ]);
    }
    command
        .args(["--quiet", "--bench", name])
        .envs(variables.clone());
    command
}
