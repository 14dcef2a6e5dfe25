//! Keeps the host's keys and tokens from the commands that it starts.
//!
//! Each function takes `configured`: the names of the variables that the user's config files take
//! secrets from, beyond those that are always known.

use std::ffi::OsString;

use models::PRESETS;

use crate::environment::{API_TOKEN, GATEWAY_TOKEN, MODEL_KEY, variable};

/// A shorter value could be in another variable by chance.
const SHORTEST_SECRET_BYTES: usize = 8;

fn known_names(configured: &[String]) -> Vec<&str> {
    let mut names: Vec<&str> = PRESETS.iter().map(|preset| preset.key_variable).collect();
    names.extend([MODEL_KEY, API_TOKEN, GATEWAY_TOKEN]);
    names.extend(configured.iter().map(String::as_str));
    names
}

/// Returns the secrets that are in the environment.
pub fn values(configured: &[String]) -> Vec<String> {
    known_names(configured)
        .into_iter()
        .filter_map(variable)
        .filter(|secret| secret.len() >= SHORTEST_SECRET_BYTES)
        .collect()
}

/// Returns the names of the variables that hold a secret, under its own name or another.
pub fn variables_with_secrets(configured: &[String]) -> Vec<OsString> {
    let known_names = known_names(configured);
    let secrets = values(configured);

    let mut names = Vec::new();
    for (name, value) in std::env::vars_os() {
        let is_known = known_names.iter().any(|known| name == *known);
        // Only the whole value counts. Local servers take any word as a key, and PATH may have
        // that word in it.
        let value = value.to_string_lossy();
        let is_copy = secrets.iter().any(|secret| secret == value.trim());
        if is_known || is_copy {
            names.push(name);
        }
    }
    names
}

/// Returns the names of the variables to hide from commands.
///
/// Call it once the secrets have been read. On Linux it also wipes them from the process, where
/// `/proc` would go on showing them.
pub fn conceal(configured: &[String]) -> Vec<OsString> {
    let names = variables_with_secrets(configured);
    #[cfg(target_os = "linux")]
    if let Err(error) = linux::wipe(&names) {
        eprintln!(
            "countersign: the keys could not be wiped from /proc ({error}). \
             Only a command run as root can see them."
        );
    }
    names
}

#[cfg(target_os = "linux")]
mod linux {
    use std::ffi::OsString;
    use std::fs::{self, OpenOptions};
    use std::io;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::FileExt;

    use rustix::process::{DumpableBehavior, set_dumpable_behavior};

    /// Overwrites the values of these variables in the environment that the process started with.
    pub fn wipe(names: &[OsString]) -> io::Result<()> {
        // Neither file can be opened after the next step, and that step must be taken even if they
        // cannot be opened now.
        let environment = fs::read("/proc/self/environ");
        let memory = OpenOptions::new().write(true).open("/proc/self/mem");
        // From here on, other processes of this user cannot read the host's memory or open files.
        set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        let environment = environment?;
        let memory = memory?;

        let status = fs::read_to_string("/proc/self/stat")?;
        let mut address = environment_address(&status).ok_or(io::ErrorKind::Unsupported)?;
        // Each entry is NAME=VALUE, and ends in a zero byte.
        for entry in environment.split(|byte| *byte == 0) {
            let name = entry.split(|byte| *byte == b'=').next().unwrap_or_default();
            if names.iter().any(|secret| secret.as_bytes() == name) {
                let value_offset = name.len() + 1;
                let zeros = vec![0; entry.len().saturating_sub(value_offset)];
                memory.write_all_at(&zeros, address + value_offset as u64)?;
            }
            address += entry.len() as u64 + 1;
        }
        Ok(())
    }

    /// Reads `env_start` from the text of `/proc/self/stat`.
    fn environment_address(status: &str) -> Option<u64> {
        // It is field 50. The program's name is in parentheses, and field 3 follows it.
        let after_name = status.rsplit(')').next()?;
        match after_name.split_whitespace().nth(50 - 3)?.parse() {
            Ok(0) | Err(_) => None,
            Ok(address) => Some(address),
        }
    }
}
