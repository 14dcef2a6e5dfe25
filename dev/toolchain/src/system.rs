//! Programs that the product or its tests run: bubblewrap, what the tests try inside it, NATS, and
//! network tools.

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::Variables;
use crate::installers::{Apt, Conda};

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

const FOR_TESTS: [Program; 6] = [
    Program::new("curl", "curl"),
    Program::new("jq", "jq"),
    Program::new("git", "git"),
    Program::new("perl", "perl"),
    Program::new("python3", "python3"),
    Program::new("nats-server", "nats-server"),
];

const FOR_LINUX_TESTS: [Program; 3] = [
    Program::new("ip", "iproute2"),
    Program::new("nft", "nftables"),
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

    install_missing(&needed)?;
    Ok(variables)
}

fn install_missing(programs: &[Program]) -> Result<()> {
    let packages: Vec<&str> = programs
        .iter()
        .filter(|program| !program.is_installed())
        .map(|program| program.debian_package)
        .collect();
    if packages.is_empty() {
        return Ok(());
    }

    let Some(apt) = Apt::find() else {
        bail!(
            "The tests need {}. Please install that",
            packages.join(", ")
        );
    };
    apt.install(&packages)
}
