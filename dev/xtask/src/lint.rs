//! Runs every linter.

use anyhow::Result;
use toolchain::{CrossTools, MACOS, run};

use crate::cargo::{
    NATIVE_PACKAGES, WASM_PACKAGES, WITHOUT_SCENARIOS, cargo, in_repository, repository_root,
    target_dir,
};
use crate::{licences, web_tools};

const DENY_WARNINGS: [&str; 4] = ["--all-targets", "--", "--deny", "warnings"];

pub fn lint() -> Result<()> {
    let root = repository_root();
    run(cargo("fmt").args(["--all", "--check"]))?;
    toolchain::lint_javascript(&root)?;
    toolchain::lint_scripts(&root)?;
    toolchain::check_protocol(&root)?;
    licences::check()?;

    run(cargo("clippy").args(NATIVE_PACKAGES).args(DENY_WARNINGS))?;
    run(web_tools()?
        .command("cargo")
        .args(["clippy", "--locked", "--target", "wasm32-unknown-unknown"])
        .args(WASM_PACKAGES)
        .args(DENY_WARNINGS))?;

    if cfg!(target_os = "macos") {
        return Ok(());
    }
    lint_for_macos()
}

/// Checks all that is compiled for macOS, with its C libraries. Linking would take Apple's SDK.
fn lint_for_macos() -> Result<()> {
    run(in_repository(CrossTools::prepare_for_macos()?.command()?)
        // The compiler may be another one than that of the other builds.
        .env("CARGO_TARGET_DIR", target_dir()?.join("macos"))
        // Nothing is run, so the app's sources can stand in for the built app.
        .env("COUNTERSIGN_WEB_DIST", "app")
        .args(["clippy", "--target", MACOS])
        .args(NATIVE_PACKAGES)
        .arg(WITHOUT_SCENARIOS)
        .args(DENY_WARNINGS))
}
