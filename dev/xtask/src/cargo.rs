//! How the tasks start Cargo, and where its folders are.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

/// Selects everything but the browser app. Every native task names the same packages, so that they
/// all share one build.
pub const NATIVE_PACKAGES: [&str; 4] = [
    "--locked",
    "--workspace",
    "--exclude=countersign-app",
    "--exclude=countersign-scanner",
];

/// Added to [`NATIVE_PACKAGES`], this leaves out the tests that drive a browser.
pub const WITHOUT_SCENARIOS: &str = "--exclude=countersign-e2e";

/// Selects what runs in the browser.
pub const WASM_PACKAGES: [&str; 2] = ["--package=countersign-app", "--package=countersign-scanner"];

/// Returns a Cargo command that runs at the top of the repository.
pub fn cargo(subcommand: &str) -> Command {
    let mut command = Command::new("cargo");
    command.arg(subcommand);
    in_repository(command)
}

/// Has Cargo, or a program that stands in for it, run at the top of the repository.
pub fn in_repository(mut command: Command) -> Command {
    command.current_dir(repository_root());

    // `cargo run` describes xtask in these variables. Build scripts that watch them would run again
    // for nothing.
    for (name, _) in env::vars_os() {
        let name = name.to_string_lossy();
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            command.env_remove(&*name);
        }
    }
    command
}

pub fn repository_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Returns Cargo's target folder, in which this program is `debug/examples/xtask`.
pub fn target_dir() -> Result<PathBuf> {
    let program = env::current_exe()?;
    let folder = program
        .ancestors()
        .nth(3)
        .context("xtask must be run through Cargo")?;
    Ok(folder.to_owned())
}

/// Returns where `cargo build --release` puts the product.
pub fn release_binary() -> Result<PathBuf> {
    Ok(target_dir()?.join("release/countersign"))
}
