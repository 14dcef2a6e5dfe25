//! The tasks that run tests: all of them, the scenarios in their other modes, the simulation and
//! the fuzzer.

use std::process::Command;

use anyhow::Result;
use toolchain::{Variables, browser_variables, other_browser_variables, run, system_variables};

use crate::cargo::{NATIVE_PACKAGES, WITHOUT_SCENARIOS, cargo};

/// Tells the tests to write what they would otherwise compare with.
const REPLAY_VARIABLE: &str = "COUNTERSIGN_REPLAY";

/// The instrumentation that cargo-fuzz would ask for. Without a sanitizer it needs no nightly
/// compiler.
const FUZZING_FLAGS: [&str; 7] = [
    "-Cpasses=sancov-module",
    "-Cdebug-assertions",
    "-Ccodegen-units=1",
    "-Cllvm-args=-sanitizer-coverage-level=4",
    "-Cllvm-args=-sanitizer-coverage-inline-8bit-counters",
    "-Cllvm-args=-sanitizer-coverage-pc-table",
    "-Cllvm-args=-sanitizer-coverage-trace-compares",
];

enum Tests {
    All,
    Scenarios,
}

pub fn test(arguments: &[String]) -> Result<()> {
    run(test_command(Tests::All)?.args(arguments))
}

pub fn test_without_browser() -> Result<()> {
    run(cargo("test")
        .args(NATIVE_PACKAGES)
        .args([WITHOUT_SCENARIOS, "--no-fail-fast"])
        .envs(system_variables()?))
}

/// Rewrites the files that tests keep current: the scenarios' goldens, and `docs/openapi.json`.
pub fn refresh(arguments: &[String]) -> Result<()> {
    run(test_command(Tests::All)?
        .env(REPLAY_VARIABLE, "refresh")
        .args(arguments))
}

/// Has a real model write the fixtures and goldens of the scenarios that `arguments` select.
pub fn record(arguments: &[String]) -> Result<()> {
    run(test_command(Tests::Scenarios)?
        .env(REPLAY_VARIABLE, "record")
        .args(arguments))
}

pub fn soak(kills: &str) -> Result<()> {
    run(test_command(Tests::Scenarios)?
        .env("COUNTERSIGN_SOAK_KILLS", kills)
        .args(["soak::", "--nocapture"]))
}

pub fn redraw_screenshots() -> Result<()> {
    run(test_command(Tests::Scenarios)?.args(["--ignored", "pictures::"]))
}

pub fn simulate(seeds: &str) -> Result<()> {
    run(cargo("run")
        .arg("--release")
        .args(["--package=countersign-simulation", "--example=simulate"])
        .arg(seeds))
}

pub fn fuzz(seconds: &str) -> Result<()> {
    run(cargo("run")
        .env("RUSTFLAGS", FUZZING_FLAGS.join(" "))
        .arg("--release")
        // Naming the target keeps the flags away from build scripts.
        .args(["--target", "host-tuple"])
        .args(["--package", "countersign-fuzz", "--example=fuzz"])
        .arg("--features=fuzzer")
        .args(["--", "-max_len=70000"])
        .arg(format!("-max_total_time={seconds}")))
}

/// Fetches every tool that the tests run, and returns the environment in which they find them.
pub fn test_variables() -> Result<Variables> {
    let mut variables = browser_variables()?;
    variables.extend(other_browser_variables()?);
    variables.extend(system_variables()?);
    Ok(variables)
}

/// Builds the tests, and returns the command that runs them. Any arguments that are added to it go
/// to the test binaries.
fn test_command(tests: Tests) -> Result<Command> {
    let variables = test_variables()?;

    // This builds the product too, whichever tests are chosen.
    run(cargo("test")
        .args(NATIVE_PACKAGES)
        .args(["--no-run", "--quiet"]))?;

    let mut command = cargo("test");
    command.args(NATIVE_PACKAGES).arg("--no-fail-fast");
    if let Tests::Scenarios = tests {
        command.args(["--test", "scenarios"]);
    }
    command.arg("--").envs(variables);
    Ok(command)
}
