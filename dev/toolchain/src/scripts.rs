//! Lints the shell scripts and the release workflow.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::installers::Conda;
use crate::process::{run, search_path_with};

const LINTERS: [&str; 2] = ["actionlint", "shellcheck"];
const SCRIPTS: [&str; 2] = [".ci/run", "deploy/install.sh"];

/// Runs ShellCheck and actionlint, from PATH or else from conda-forge.
pub fn lint_scripts(root: &Path) -> Result<()> {
    let mut folders = Vec::new();
    if LINTERS.iter().any(|name| which::which(name).is_err()) {
        let conda = Conda::find().context("Install actionlint and shellcheck, or micromamba")?;
        folders.push(conda.install("conda-linters", "actionlint and ShellCheck", &LINTERS)?);
    }

    let search_path = search_path_with(&folders)?;
    let run_linter = |name: &str, files: &[&str]| {
        run(Command::new(name)
            .args(files)
            .env("PATH", &search_path)
            .current_dir(root))
    };
    run_linter("shellcheck", &SCRIPTS)?;
    run_linter("actionlint", &[".github/workflows/release.yml"])
}
