//! What the browser tests need: Node.js, Playwright's driver and Chromium.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::cache::{apt_install, cached, from_conda, output, run, say};

/// The version that playwright-rs 0.20 speaks.
const PLAYWRIGHT: &str = "1.64.0";
const OLDEST_NODE: u32 = 20;
const CHROMIUM_VARIABLE: &str = "COUNTERSIGN_CHROMIUM";

/// The environment in which the `e2e` crate finds its tools.
pub fn browser_variables() -> Result<Vec<(&'static str, PathBuf)>> {
    let node = node()?;
    let driver = cached(&format!("playwright-{PLAYWRIGHT}"), "Playwright's driver", |folder| {
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(node.parent().map(Path::to_owned).into_iter().chain(env::split_paths(&path)))?;
        let options = ["install", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix"];
        run(Command::new("npm")
            .env("PATH", path)
            .args(options)
            .arg(folder)
            .arg(format!("playwright-core@{PLAYWRIGHT}")))
    })?
    .join("node_modules/playwright-core/cli.js");
    let chromium = chromium(&node, &driver)?.map(|path| (CHROMIUM_VARIABLE, path));
    Ok([("PLAYWRIGHT_NODE_EXE", node), ("PLAYWRIGHT_CLI_JS", driver)].into_iter().chain(chromium).collect())
}

fn node() -> Result<PathBuf> {
    let major = |node: &PathBuf| {
        output(Command::new(node).arg("--version"))?.strip_prefix('v')?.split('.').next()?.parse().ok()
    };
    let on_path =
        which::which("node").ok().filter(|node| major(node) >= Some(OLDEST_NODE) && which::which("npm").is_ok());
    if let Some(node) = on_path {
        return Ok(node);
    }
    if let Some(folder) = from_conda("conda-node-22", "Node.js", &["nodejs=22"]) {
        return Ok(folder?.join("node"));
    }
    let missing =
        || format!("The browser tests need Node.js {OLDEST_NODE} or later, with npm. Install it, or micromamba");
    apt_install(&["nodejs", "npm"]).with_context(missing)??;
    which::which("node").ok().filter(|node| major(node) >= Some(OLDEST_NODE)).with_context(missing)
}

/// `None` means Playwright's own build, which it finds by itself.
fn chromium(node: &Path, driver: &Path) -> Result<Option<PathBuf>> {
    let find =
        || ["chromium", "chromium-browser", "google-chrome"].into_iter().find_map(|name| which::which(name).ok());
    if let Some(path) = env::var_os(CHROMIUM_VARIABLE).map(PathBuf::from).or_else(find) {
        return Ok(Some(path));
    }
    if let Some(Ok(())) = apt_install(&["chromium", "fonts-noto-cjk"])
        && let Some(path) = find()
    {
        return Ok(Some(path));
    }
    say("Fetching Chromium with Playwright's installer");
    run(Command::new(node).arg(driver).args(["install", "chromium"]))?;
    Ok(None)
}
