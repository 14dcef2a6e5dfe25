//! Node.js, packages from npm, and the checks on our two JavaScript files.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::cache::cached;
use crate::installers::{Apt, Conda};
use crate::process::{printed, run, search_path_with};

/// MCP's conformance suite needs this major version or a later one.
const OLDEST_NODE: u32 = 22;

const LINTERS: [&str; 5] = [
    "@types/node@22.19.1",
    "eslint@9.39.1",
    "@eslint/js@9.39.1",
    "globals@16.5.0",
    "typescript@5.9.3",
];

/// The folders of the service worker and of the npm package's command.
const JAVASCRIPT_FOLDERS: [&str; 2] = ["app/install", "deploy/npm"];

/// Runs ESLint on the JavaScript, and TypeScript on its JSDoc types.
pub fn lint_javascript(root: &Path) -> Result<()> {
    let node = find_or_fetch_node()?;
    let modules = npm_install(&node, "ESLint and TypeScript", &LINTERS)?;

    for folder in JAVASCRIPT_FOLDERS {
        let linter = |script: &str| {
            let mut command = Command::new(&node);
            command
                .arg(modules.join(script))
                .env("NODE_PATH", &modules)
                .current_dir(root.join(folder));
            command
        };
        run(linter("eslint/bin/eslint.js").args(["--max-warnings", "0", "."]))?;
        run(linter("typescript/bin/tsc")
            .args(["--project", "jsconfig.json", "--typeRoots"])
            .arg(modules.join("@types")))?;
    }
    Ok(())
}

/// Installs `packages` into the cache, unless they are there already. Returns the `node_modules`
/// folder that holds them.
pub(crate) fn npm_install(node: &Path, description: &str, packages: &[&str]) -> Result<PathBuf> {
    // Each set of packages and versions has a folder of its own.
    let mut hasher = DefaultHasher::new();
    packages.hash(&mut hasher);
    let name = format!("npm-{:x}", hasher.finish());

    let folder = cached(&name, description, |folder| {
        run(npm_of(node)?
            .args(["install", "--no-audit", "--no-fund", "--ignore-scripts"])
            .arg("--prefix")
            .arg(folder)
            .args(packages))
    })?;
    Ok(folder.join("node_modules"))
}

/// Returns a command for the npm that the tests use.
pub fn npm() -> Result<Command> {
    npm_of(&find_or_fetch_node()?)
}

fn npm_of(node: &Path) -> Result<Command> {
    // A Node.js that was fetched has its npm beside it, and neither is on PATH.
    let folders = Vec::from_iter(node.parent().map(Path::to_owned));
    let mut command = Command::new("npm");
    command.env("PATH", search_path_with(&folders)?);
    Ok(command)
}

/// Returns a Node.js that is new enough and has npm: from PATH, else from conda, else from apt.
pub(crate) fn find_or_fetch_node() -> Result<PathBuf> {
    if let Some(node) = recent_node_on_path()
        && which::which("npm").is_ok()
    {
        return Ok(node);
    }

    if let Some(conda) = Conda::find() {
        let programs = conda.install("conda-node-22", "Node.js", &["nodejs=22"])?;
        return Ok(programs.join("node"));
    }

    let advice = format!(
        "The tests need Node.js {OLDEST_NODE} or later, with npm. Install it, or micromamba"
    );
    let Some(apt) = Apt::find() else {
        bail!(advice);
    };
    apt.install(&["nodejs", "npm"])?;
    recent_node_on_path().context(advice)
}

fn recent_node_on_path() -> Option<PathBuf> {
    let node = which::which("node").ok()?;
    if major_version(&node)? < OLDEST_NODE {
        return None;
    }
    Some(node)
}

/// Reads the 22 from a version such as `v22.11.0`.
fn major_version(node: &Path) -> Option<u32> {
    let version = printed(Command::new(node).arg("--version")).ok()?;
    let major = version.strip_prefix('v')?.split('.').next()?;
    major.parse().ok()
}
