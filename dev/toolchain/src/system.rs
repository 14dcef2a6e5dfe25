//! Programs that the product or its tests run: bubblewrap, what the tests try inside it, NATS, and network tools.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::cache::{apt_install, from_conda};

/// Each program, with its Debian package. The tests' hosts look for them in the system's folders.
const FOR_TESTS: [(&str, &str); 6] = [
    ("curl", "curl"),
    ("jq", "jq"),
    ("git", "git"),
    ("perl", "perl"),
    ("python3", "python3"),
    ("nats-server", "nats-server"),
];
const FOR_LINUX_TESTS: [(&str, &str); 3] = [
    ("ip", "iproute2"),
    ("nft", "nftables"),
    ("unshare", "util-linux"),
];

/// conda-forge's bubblewrap, unless the system has its own or there is no conda client.
pub fn fetch_bubblewrap() -> Result<Option<PathBuf>> {
    if !cfg!(target_os = "linux") || is_installed("bwrap") {
        return Ok(None);
    }
    Ok(
        from_conda("conda-bubblewrap", "bubblewrap", &["bubblewrap"])
            .transpose()?
            .map(|folder| folder.join("bwrap")),
    )
}

/// The environment in which the sandbox's tests and benchmark find bubblewrap.
pub fn system_variables() -> Result<Vec<(&'static str, PathBuf)>> {
    let fetched = fetch_bubblewrap()?;
    let bubblewrap =
        (cfg!(target_os = "linux") && fetched.is_none()).then_some(("bwrap", "bubblewrap"));
    let missing = FOR_TESTS
        .into_iter()
        .chain(
            FOR_LINUX_TESTS
                .into_iter()
                .filter(|_| cfg!(target_os = "linux")),
        )
        .chain(bubblewrap)
        .filter(|(program, _)| !is_installed(program));
    let packages: Vec<&str> = missing.map(|(_, package)| package).collect();
    if !packages.is_empty() {
        apt_install(&packages).with_context(|| {
            format!(
                "The tests need {}. Please install that",
                packages.join(", ")
            )
        })??;
    }
    Ok(fetched
        .into_iter()
        .map(|program| ("COUNTERSIGN_BWRAP", program))
        .collect())
}

fn is_installed(program: &str) -> bool {
    which::which_in(
        program,
        Some("/usr/bin:/bin:/usr/sbin:/sbin:/usr/local/bin:/opt/homebrew/bin:/run/current-system/sw/bin"),
        "/",
    )
    .is_ok()
}
