//! The harness for scenarios: the real binary, a real browser and a temporary workspace. Only the model is replaced.
//! `CONTRIBUTING.md` says how to write, refresh and record one. This crate is internal.
#![allow(clippy::unwrap_used, reason = "a harness fails its test by panicking")]

mod fixture;
mod golden;
mod history;
mod host;
mod model;
mod namespace;
mod network;
mod puppet;
mod scenario;
mod servers;
mod tab;
mod wire;

pub use fixture::{Fixture, Reply};
pub use history::{last_word, long_reply};
pub use host::{Host, SERVER_FILE, TOKEN};
pub use model::Model;
pub use namespace::{Namespace, is_offline};
pub use network::{Fault, Network};
pub use puppet::{Performance, Puppet};
pub use scenario::{Device, Scenario};
pub use servers::{JOIN_TOKEN, Server};
pub use tab::Tab;
pub use wire::Api;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(40);

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Replay,
    Refresh,
    Record,
}

fn mode() -> Mode {
    match std::env::var("COUNTERSIGN_REPLAY").as_deref() {
        Ok("refresh") => Mode::Refresh,
        Ok("record") => Mode::Record,
        _ => Mode::Replay,
    }
}

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// The command line that runs a script of one of the npm packages that `cargo xtask test` installs.
pub fn node(script: &str) -> [String; 2] {
    let [node, modules] = ["PLAYWRIGHT_NODE_EXE", "COUNTERSIGN_NODE_MODULES"]
        .map(|name| std::env::var(name).unwrap());
    [node, format!("{modules}/{script}")]
}

/// Cargo's folder for this profile.
pub fn build_dir() -> PathBuf {
    std::env::current_exe()
        .unwrap()
        .ancestors()
        .nth(2)
        .unwrap()
        .to_owned()
}

/// What is tested. `COUNTERSIGN_BIN` names another than this build's.
fn binary() -> PathBuf {
    std::env::var_os("COUNTERSIGN_BIN")
        .map_or_else(|| build_dir().join("countersign"), PathBuf::from)
}

/// Where Debian puts `nats-server` and `nft`, which an ordinary user's PATH lacks.
fn tool(program: &str) -> tokio::process::Command {
    let mut command = tokio::process::Command::new(program);
    command
        .env(
            "PATH",
            format!(
                "{}:/usr/sbin:/sbin",
                std::env::var("PATH").unwrap_or_default()
            ),
        )
        .kill_on_drop(true);
    command
}

/// The environment that the real binary gets.
fn with_clean_environment(mut command: tokio::process::Command) -> tokio::process::Command {
    command
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .env("COUNTERSIGN_GATEWAY_TOKEN", JOIN_TOKEN)
        .kill_on_drop(true);
    command
}

/// Polls until `look` succeeds. If it never does, its last error fails the test.
pub async fn eventually<T>(mut look: impl AsyncFnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now()
        + if mode() == Mode::Record {
            PATIENCE * 10
        } else {
            PATIENCE
        };
    loop {
        match look().await {
            Ok(value) => return value,
            Err(error) => assert!(Instant::now() < deadline, "{error}"),
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
