//! Programs that the product or its tests run: bubblewrap, what the tests try inside it, NATS,
//! network tools, what a landing signs and pushes with, and the compilers and interpreters of the
//! real tasks.

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::Variables;
use crate::installers::{Apt, Conda};
use crate::python::can_make_environments;

/// The tests' hosts do not get the user's PATH, so a program counts only in one of these folders.
const SYSTEM_PATH: &str =
    "/usr/bin:/bin:/usr/sbin:/sbin:/usr/local/bin:/opt/homebrew/bin:/run/current-system/sw/bin";

struct Program {
    name: &'static str,
    debian_package: &'static str,
}

impl Program {
    const fn new(name: &'static str, debian_package: &'static str) -> Self {
        Self {
            name,
            debian_package,
        }
    }

    fn is_installed(&self) -> bool {
        which::which_in(self.name, Some(SYSTEM_PATH), "/").is_ok()
    }
}

const BUBBLEWRAP: Program = Program::new("bwrap", "bubblewrap");

const FOR_TESTS: [Program; 11] = [
    Program::new("curl", "curl"),
    Program::new("jq", "jq"),
    Program::new("git", "git"),
    Program::new("git-lfs", "git-lfs"),
    Program::new("gh", "gh"),
    Program::new("gpg", "gnupg"),
    Program::new("ssh", "openssh-client"),
    Program::new("sshd", "openssh-server"),
    Program::new("perl", "perl"),
    Program::new("python3", "python3"),
    Program::new("nats-server", "nats-server"),
];

const FOR_LINUX_TESTS: [Program; 5] = [
    Program::new("ip", "iproute2"),
    Program::new("nft", "nftables"),
    Program::new("mount", "mount"),
    Program::new("setpriv", "util-linux"),
    Program::new("unshare", "util-linux"),
];

/// Fetches conda-forge's bubblewrap and returns its path. Returns `None` if this is not Linux, if
/// the system has its own, or if there is no conda client.
pub fn fetch_bubblewrap() -> Result<Option<PathBuf>> {
    if !cfg!(target_os = "linux") || BUBBLEWRAP.is_installed() {
        return Ok(None);
    }
    let Some(conda) = Conda::find() else {
        return Ok(None);
    };

    let programs = conda.install("conda-bubblewrap", "bubblewrap", &["bubblewrap"])?;
    Ok(Some(programs.join(BUBBLEWRAP.name)))
}

/// Installs the programs that the tests run, and returns the environment in which the sandbox's
/// tests and benchmark find bubblewrap.
pub fn system_variables() -> Result<Variables> {
    let mut variables = Variables::new();
    let mut needed = Vec::from(FOR_TESTS);

    if cfg!(target_os = "linux") {
        needed.extend(FOR_LINUX_TESTS);
        match fetch_bubblewrap()? {
            Some(fetched) => variables.push(("COUNTERSIGN_BWRAP", fetched)),
            None => needed.push(BUBBLEWRAP),
        }
    }

    let mut missing: Vec<&str> = needed
        .iter()
        .filter(|program| !program.is_installed())
        .map(|program| program.debian_package)
        .collect();
    if cfg!(target_os = "linux") {
        missing.extend(missing_for_real_tasks());
    }

    install(&missing)?;
    Ok(variables)
}

/// Returns the Debian packages of the languages that the real tasks need and this machine lacks.
fn missing_for_real_tasks() -> Vec<&'static str> {
    let mut packages = Vec::new();
    if which::which("go").is_err() {
        packages.push("golang-go");
    }
    if !can_make_environments() {
        packages.push("python3-venv");
    }
    packages
}

/// Installs Debian packages, or else asks the user to.
pub(crate) fn install(packages: &[&str]) -> Result<()> {
    if packages.is_empty() {
        return Ok(());
    }

    let Some(apt) = Apt::find() else {
        bail!("This needs {}. Please install that", packages.join(", "));
    };
    apt.install(packages)
}
