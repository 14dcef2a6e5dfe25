//! The domains that this machine's package managers use, download hosts included. Each manager is
//! asked, since a mirror may stand in for the public registry.

use std::collections::BTreeSet;
use std::fs;
use std::net::ToSocketAddrs;
use std::process::Command;
use std::sync::LazyLock;

use proxy::NetworkPolicy;
use regex::Regex;
use reqwest::Url;
use serde_json::Value;
use tempfile::TempDir;
use toolchain::{npm, pip, printed};

pub type Domains = BTreeSet<String>;

pub static PIP: LazyLock<Domains> = LazyLock::new(ask_pip);
pub static NPM: LazyLock<Domains> = LazyLock::new(ask_npm);
pub static CARGO: LazyLock<Domains> = LazyLock::new(ask_cargo);

/// Says whether the host would refuse the domain unless `network.private` lists it.
pub fn is_private(domain: &str) -> bool {
    // Behind the user's own proxy, a name may not resolve at all.
    let mut addresses = (domain, 0).to_socket_addrs().into_iter().flatten();
    addresses.any(|address| !NetworkPolicy::default().includes(domain, address.ip()))
}

/// Downloads a small package, and reads from pip's log where it connected.
fn ask_pip() -> Domains {
    let folder = TempDir::new().unwrap();
    let mut download = pip().unwrap();
    download
        .args(["download", "-vv", "--no-cache-dir", "iniconfig==2.0.0"])
        .current_dir(&folder);
    let log = printed(&mut download).unwrap();

    // A request is logged as `https://example.org:443 "GET /path HTTP/1.1" 200`.
    let request = Regex::new(r#"(https?://\S+) "GET "#).unwrap();
    request
        .captures_iter(&log)
        .map(|found| domain_of(&found[1]))
        .collect()
}

fn ask_npm() -> Domains {
    let questions = [
        ["config", "get", "registry"],
        ["view", "ms@2.1.3", "dist.tarball"],
    ];
    questions
        .iter()
        .map(|question| domain_of(&printed(npm().unwrap().args(question)).unwrap()))
        .collect()
}

/// Has Cargo look a crate up with an empty cache, which then holds just the index that it uses.
fn ask_cargo() -> Domains {
    let home = TempDir::new().unwrap();
    if let Ok(settings) = fs::read(super::user::cargo_settings()) {
        fs::write(home.path().join("config.toml"), settings).unwrap();
    }
    let cargo = |arguments: &[&str]| {
        let mut command = Command::new("cargo");
        command.args(arguments).env("CARGO_HOME", home.path());
        printed(command.current_dir(&home)).unwrap();
    };
    cargo(&["init", "--lib", "--name", "ask", "--vcs", "none"]);
    cargo(&["add", "itoa@1"]);

    let mut domains = Domains::new();
    for entry in fs::read_dir(home.path().join("registry/index")).unwrap() {
        let index = entry.unwrap().path();
        // The folder's name is the index's domain, a dash and a hash.
        let name = index.file_name().unwrap().to_str().unwrap();
        domains.insert(name.rsplit_once('-').unwrap().0.to_owned());

        let config = fs::read(index.join("config.json")).unwrap();
        let config: Value = serde_json::from_slice(&config).unwrap();
        domains.insert(domain_of(config["dl"].as_str().unwrap()));
    }
    domains
}

fn domain_of(url: &str) -> String {
    Url::parse(url).unwrap().host_str().unwrap().to_owned()
}
