//! The system's Python, and a pip for it.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::cache::cached;
use crate::process::{printed, run};
use crate::system::install;

/// The tests' hosts do not get the user's PATH, so a version manager's Python does not count.
const SYSTEM_PYTHON: &str = "/usr/bin/python3";

/// Says whether `python3 -m venv` works. Debian has a package of its own for that.
pub(crate) fn can_make_environments() -> bool {
    printed(Command::new(SYSTEM_PYTHON).args(["-c", "import ensurepip"])).is_ok()
}

/// Returns a command for pip, which the system's Python may lack outside a virtual environment.
pub fn pip() -> Result<Command> {
    // An environment stops working when the system moves on to another Python.
    let script = "import sys; print(sys.implementation.cache_tag)";
    let python = printed(Command::new(SYSTEM_PYTHON).args(["-c", script]))?;

    let environment = cached(&format!("pip-{python}"), "pip", make_environment)?;
    Ok(Command::new(environment.join("bin/pip")))
}

/// Makes a virtual environment, with pip.
pub(crate) fn make_environment(folder: &Path) -> Result<()> {
    if !can_make_environments() {
        install(&["python3-venv"])?;
    }
    run(Command::new(SYSTEM_PYTHON).args(["-m", "venv"]).arg(folder))
}
