//! Keeps the host's keys and tokens from the commands that it starts.

use std::ffi::OsString;

use models::PRESETS;

use crate::environment::{GATEWAY_TOKEN, KEY, TOKEN, variable};

/// A shorter value could be in another variable by chance.
const TELLING_BYTES: usize = 8;

fn known(more: &[String]) -> Vec<&str> {
    PRESETS
        .iter()
        .map(|preset| preset.key_variable)
        .chain([KEY, TOKEN, GATEWAY_TOKEN])
        .chain(more.iter().map(String::as_str))
        .collect()
}

pub fn values(more: &[String]) -> Vec<String> {
    known(more)
        .into_iter()
        .filter_map(variable)
        .filter(|secret| secret.len() >= TELLING_BYTES)
        .collect()
}

/// The variables that hold a secret, under its own name or another.
pub fn holders(more: &[String]) -> Vec<OsString> {
    let (known, secrets) = (known(more), values(more));
    std::env::vars_os()
        .filter(|(name, value)| {
            // Local servers take any word as a key, and PATH may have that word in it.
            known.iter().any(|known| name == known)
                || secrets
                    .iter()
                    .any(|secret| value.to_string_lossy().trim() == secret)
        })
        .map(|(name, _)| name)
        .collect()
}

/// Call it once they have been read: on Linux they are also wiped from the process, where `/proc` would go on showing them.
pub fn conceal(more: &[String]) -> Vec<OsString> {
    let names = holders(more);
    #[cfg(target_os = "linux")]
    if let Err(error) = wipe(&names) {
        eprintln!(
            "countersign: the keys could not be wiped from /proc ({error}). Only a command run as root can see them."
        );
    }
    names
}

#[cfg(target_os = "linux")]
fn wipe(names: &[OsString]) -> std::io::Result<()> {
    use std::fs;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::FileExt;

    use rustix::process::{DumpableBehavior, set_dumpable_behavior};

    let opened = (
        fs::read("/proc/self/environ"),
        fs::OpenOptions::new().write(true).open("/proc/self/mem"),
    );
    // From here on, other processes of this user cannot read the host's memory or open files.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let (environment, memory, status) =
        (opened.0?, opened.1?, fs::read_to_string("/proc/self/stat")?);
    // env_start is field 50, and field 3 follows the program's name.
    let start = status
        .rsplit(')')
        .next()
        .and_then(|fields| fields.split_whitespace().nth(47)?.parse::<u64>().ok());
    let mut address = start
        .filter(|start| *start != 0)
        .ok_or(std::io::ErrorKind::Unsupported)?;
    for entry in environment.split(|byte| *byte == 0) {
        let name = entry.split(|byte| *byte == b'=').next().unwrap_or_default();
        if names.iter().any(|secret| secret.as_bytes() == name) {
            memory.write_all_at(
                &vec![0; entry.len() - name.len() - 1],
                address + name.len() as u64 + 1,
            )?;
        }
        address += entry.len() as u64 + 1;
    }
    Ok(())
}
