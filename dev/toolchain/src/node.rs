//! Node.js, packages from npm, and the checks on the app's one JavaScript file.

use std::env;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::cache::{apt_install, cached, from_conda, printed, run};

/// MCP's conformance suite needs it.
const OLDEST_NODE: u32 = 22;
const LINTERS: [&str; 4] = [
    "eslint@9.39.1",
    "@eslint/js@9.39.1",
    "globals@16.5.0",
    "typescript@5.9.3",
];

/// ESLint, and TypeScript on the file's JSDoc types.
pub fn lint_service_worker(root: &Path) -> Result<()> {
    let (node, folder) = (node()?, root.join("app/install"));
    let modules = from_npm(&node, "ESLint and TypeScript", &LINTERS)?;
    let tool = |script: &str, arguments: &[&str]| {
        run(Command::new(&node)
            .arg(modules.join(script))
            .args(arguments)
            .env("NODE_PATH", &modules)
            .current_dir(&folder))
    };
    tool("eslint/bin/eslint.js", &["--max-warnings", "0", "."])?;
    tool("typescript/bin/tsc", &["--project", "jsconfig.json"])
}

/// The `node_modules` folder that holds `packages`.
pub(crate) fn from_npm(node: &Path, what: &str, packages: &[&str]) -> Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    packages.hash(&mut hasher);
    let folder = cached(&format!("npm-{:x}", hasher.finish()), what, |folder| {
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(
            node.parent()
                .map(Path::to_owned)
                .into_iter()
                .chain(env::split_paths(&path)),
        )?;
        let options = [
            "install",
            "--no-audit",
            "--no-fund",
            "--ignore-scripts",
            "--prefix",
        ];
        run(Command::new("npm")
            .env("PATH", path)
            .args(options)
            .arg(folder)
            .args(packages))
    })?;
    Ok(folder.join("node_modules"))
}

pub(crate) fn node() -> Result<PathBuf> {
    let major = |node: &PathBuf| {
        printed(Command::new(node).arg("--version"))
            .ok()?
            .strip_prefix('v')?
            .split('.')
            .next()?
            .parse()
            .ok()
    };
    let on_path = which::which("node")
        .ok()
        .filter(|node| major(node) >= Some(OLDEST_NODE) && which::which("npm").is_ok());
    if let Some(node) = on_path {
        return Ok(node);
    }
    if let Some(folder) = from_conda("conda-node-22", "Node.js", &["nodejs=22"]) {
        return Ok(folder?.join("node"));
    }
    let missing = || {
        format!(
            "The tests need Node.js {OLDEST_NODE} or later, with npm. Install it, or micromamba"
        )
    };
    apt_install(&["nodejs", "npm"]).with_context(missing)??;
    which::which("node")
        .ok()
        .filter(|node| major(node) >= Some(OLDEST_NODE))
        .with_context(missing)
}
