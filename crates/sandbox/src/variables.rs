//! The host's environment variables: which look like credentials, and which part of PATH is safe.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::places::Places;

impl Places {
    /// Returns the variables that a confined process does not inherit.
    pub(crate) fn withheld_variables(&self) -> Vec<OsString> {
        let mut withheld: Vec<OsString> = credentials()
            .map(|(name, _)| name)
            .filter(|name| !self.passed_variables.contains(name))
            .collect();

        // Git refuses to start if one of the settings that this counts is missing.
        let withholds_git_setting = withheld
            .iter()
            .any(|name| name.to_string_lossy().starts_with("GIT_CONFIG_VALUE_"));
        if withholds_git_setting {
            withheld.push("GIT_CONFIG_COUNT".into());
        }
        withheld
    }
}

/// Returns the names and values of the host's variables that look like credentials.
pub fn credentials() -> impl Iterator<Item = (OsString, String)> {
    env::vars_os()
        .map(|(name, value)| (name, value.to_string_lossy().into_owned()))
        .filter(|(name, value)| masks::is_credential(&name.to_string_lossy(), value))
}

/// Returns PATH without the folders that an agent could put a program in, such as those of an
/// active virtual environment.
pub fn path_outside(workspaces: &[impl AsRef<Path>]) -> OsString {
    let safe = folders_in("PATH")
        .into_iter()
        .filter(|folder| is_outside(folder, workspaces));
    env::join_paths(safe).unwrap_or_default()
}

/// Returns the folders that a variable such as PATH lists.
pub(crate) fn folders_in(variable: &str) -> Vec<PathBuf> {
    env::split_paths(&env::var_os(variable).unwrap_or_default()).collect()
}

fn is_outside(folder: &Path, workspaces: &[impl AsRef<Path>]) -> bool {
    if !folder.is_absolute() {
        return false;
    }
    let Ok(real) = folder.canonicalize() else {
        return false;
    };
    !workspaces.iter().any(|root| real.starts_with(root))
}
