//! Which of the host's environment variables look like credentials, and so are kept from sandboxed commands.

use std::ffi::OsString;

use masks::{has_password_in_url, is_credential_name};

use crate::places::Places;

impl Places {
    /// The variables that a sandboxed command does not inherit.
    pub(crate) fn withheld_variables(&self) -> Vec<OsString> {
        let names = credentials().map(|(name, _)| name);
        let mut withheld: Vec<OsString> = names
            .filter(|name| !self.passed_variables.contains(name))
            .collect();
        // Git refuses to start if one of the settings that this counts is missing.
        if withheld
            .iter()
            .any(|name| name.to_string_lossy().starts_with("GIT_CONFIG_VALUE_"))
        {
            withheld.push("GIT_CONFIG_COUNT".into());
        }
        withheld
    }
}

/// The names and values of the host's variables that look like credentials.
pub fn credentials() -> impl Iterator<Item = (OsString, String)> {
    let variables =
        std::env::vars_os().map(|(name, value)| (name, value.to_string_lossy().into_owned()));
    variables.filter(|(name, value)| masks::is_credential(&name.to_string_lossy(), value))
}

/// Whether a file of settings has a line that looks like a credential.
pub(crate) fn holds_credential(text: &str) -> bool {
    text.lines().any(|line| {
        let name = line
            .split_once(['=', ':'])
            .map_or("", |(name, _)| name.trim());
        is_credential_name(name) || has_password_in_url(line)
    })
}
