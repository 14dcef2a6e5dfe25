//! What the browser tests need: Playwright's driver, Chromium, and the programs that they run.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::cache::{apt_install, run, say};
use crate::node::{from_npm, node};

/// The version that playwright-rs 0.20 speaks.
const PLAYWRIGHT: &str = "1.64.0";
/// An accessibility checker, an independent decrypter of Web Push messages, real MCP servers, and MCP's conformance suite.
const FOR_TESTS: [&str; 6] = [
    "axe-core@4.11.0",
    "http_ece@1.2.1",
    "@modelcontextprotocol/conformance@0.1.16",
    "@modelcontextprotocol/server-everything@2026.8.31",
    "@modelcontextprotocol/server-filesystem@2026.8.31",
    "@playwright/mcp@0.0.86",
];
/// The real outside agents. Their tests need a network namespace.
const AGENTS: [&str; 3] = [
    "@agentclientprotocol/claude-agent-acp@0.101.0",
    "@agentclientprotocol/codex-acp@2.13.0",
    "opencode-ai@1.19.5",
];
const CHROMIUM_VARIABLE: &str = "COUNTERSIGN_CHROMIUM";
/// Chromium without its browser, in which most scenarios run faster.
const HEADLESS_SHELL: &str = "chromium-headless-shell";

/// The environment in which the `e2e` crate finds its tools.
pub fn browser_variables() -> Result<Vec<(&'static str, PathBuf)>> {
    let node = node()?;
    let driver = from_npm(
        &node,
        "Playwright's driver",
        &[&format!("playwright-core@{PLAYWRIGHT}")],
    )?
    .join("playwright-core/cli.js");
    let modules = from_npm(&node, "packages that the tests run", &FOR_TESTS)?;
    let agents = cfg!(target_os = "linux")
        .then(|| from_npm(&node, "Claude Code, Codex and opencode (1.2 GB)", &AGENTS));
    let agents = agents
        .transpose()?
        .map(|path| ("COUNTERSIGN_AGENT_MODULES", path));
    let chromium = chromium(&node, &driver)?.map(|path| (CHROMIUM_VARIABLE, path));
    let shell = which::which(HEADLESS_SHELL)
        .ok()
        .filter(|_| env::var_os(CHROMIUM_VARIABLE).is_none());
    Ok([
        ("PLAYWRIGHT_NODE_EXE", node),
        ("PLAYWRIGHT_CLI_JS", driver),
        ("COUNTERSIGN_NODE_MODULES", modules),
    ]
    .into_iter()
    .chain(agents)
    .chain(chromium)
    .chain(shell.map(|path| ("COUNTERSIGN_HEADLESS_SHELL", path)))
    .collect())
}

/// `None` means Playwright's own build, which it finds by itself.
fn chromium(node: &Path, driver: &Path) -> Result<Option<PathBuf>> {
    let find = || {
        ["chromium", "chromium-browser", "google-chrome"]
            .into_iter()
            .find_map(|name| which::which(name).ok())
    };
    if let Some(path) = env::var_os(CHROMIUM_VARIABLE)
        .map(PathBuf::from)
        .or_else(find)
    {
        return Ok(Some(path));
    }
    if let Some(Ok(())) = apt_install(&["chromium", HEADLESS_SHELL, "fonts-noto-cjk"])
        && let Some(path) = find()
    {
        return Ok(Some(path));
    }
    say("Fetching Chromium with Playwright's installer");
    run(Command::new(node).arg(driver).args(["install", "chromium"]))?;
    Ok(None)
}
