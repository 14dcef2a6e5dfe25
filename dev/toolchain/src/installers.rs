//! The package managers that can fetch a missing tool: conda and apt.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::cache::cached;
use crate::process::{announce, printed, run};

/// Returns the first of these programs that is on PATH.
pub(crate) fn first_on_path(names: &[&str]) -> Option<PathBuf> {
    names.iter().find_map(|name| which::which(name).ok())
}

/// A conda client that is installed on this machine.
pub(crate) struct Conda {
    program: PathBuf,
}

impl Conda {
    pub fn find() -> Option<Self> {
        let program = first_on_path(&["micromamba", "mamba", "conda"])?;
        Some(Self { program })
    }

    /// Installs conda-forge's `packages` into the cache's folder `name`, unless they are there
    /// already. Returns the folder of their programs.
    pub fn install(&self, name: &str, description: &str, packages: &[&str]) -> Result<PathBuf> {
        let description = format!("{description} from conda-forge");
        let prefix = cached(name, &description, |folder| {
            run(Command::new(&self.program)
                .args(["create", "--yes", "--quiet"])
                .args(["--override-channels", "--channel", "conda-forge"])
                .arg("--prefix")
                .arg(folder)
                .args(packages))
        })?;
        Ok(prefix.join("bin"))
    }
}

/// Debian's package manager, which only root can use.
pub(crate) struct Apt {
    program: PathBuf,
}

impl Apt {
    /// Returns `None` unless this is root on a system with apt.
    pub fn find() -> Option<Self> {
        let program = which::which("apt-get").ok()?;
        let user_id = printed(Command::new("id").arg("-u")).ok()?;
        if user_id != "0" {
            return None;
        }
        Some(Self { program })
    }

    pub fn install(&self, packages: &[&str]) -> Result<()> {
        announce(&format!("Installing {} with apt", packages.join(" and ")));
        run(self.command().arg("update"))?;
        run(self
            .command()
            .args(["install", "--no-install-recommends"])
            .args(packages))
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.env("DEBIAN_FRONTEND", "noninteractive").arg("-qy");
        command
    }
}
