//! Enforces a layout with Landlock, on the calling thread and whatever it starts.

use std::io;
use std::path::Path;

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, NetPort, PathBeneath,
    Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, fstat, openat2};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

use crate::SpawnError;
use crate::layout::{Layout, Rule};
use crate::places::entries_of;

/// This is the first version of Landlock that keeps signals inside the sandbox.
const REQUIRED_ABI: ABI = ABI::V6;

const DEVICES: [&str; 5] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
];

/// Restricts the calling thread to the layout and to connections to these TCP ports, for good.
///
/// Landlock knows no addresses, so the thread can reach those ports on any machine.
pub(crate) fn apply(layout: &Layout, ports: &[u16]) -> Result<(), SpawnError> {
    let mut ruleset = deny_everything().map_err(|_| SpawnError::LandlockUnavailable)?;

    let mut hidden = Vec::new();
    let mut shown = Vec::new();
    for (path, rule) in &layout.rules {
        match rule {
            Rule::Hidden => hidden.push(path.as_path()),
            Rule::ReadOnly | Rule::Writable => shown.push((path.as_path(), *rule)),
        }
    }
    shown.push((Path::new("/proc"), Rule::ReadOnly));
    shown.extend(
        layout
            .files
            .values()
            .map(|file| (file.as_path(), Rule::ReadOnly)),
    );

    for (path, rule) in shown {
        allow_reading(&mut ruleset, path, &hidden)?;
        if rule == Rule::Writable {
            allow_writing(&mut ruleset, path, &hidden)?;
        }
    }
    for device in DEVICES {
        allow(
            &mut ruleset,
            Path::new(device),
            AccessFs::from_file(REQUIRED_ABI),
        )?;
    }

    for port in ports {
        let rule = NetPort::new(*port, AccessNet::ConnectTcp);
        ruleset = ruleset.add_rule(rule).map_err(io::Error::other)?;
    }

    drop_capabilities()?;
    ruleset.restrict_self().map_err(io::Error::other)?;
    Ok(())
}

fn deny_everything() -> Result<RulesetCreated, RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(REQUIRED_ABI))?
        .handle_access(AccessNet::from_all(REQUIRED_ABI))?
        .scope(Scope::from_all(REQUIRED_ABI))?
        .create()
}

/// Gives up root's capabilities, which would get past much of the confinement. With no new
/// privileges, starting a program does not bring them back.
fn drop_capabilities() -> rustix::io::Result<()> {
    let none = CapabilitySets {
        effective: CapabilitySet::empty(),
        permitted: CapabilitySet::empty(),
        inheritable: CapabilitySet::empty(),
    };
    set_capabilities(None, none)
}

/// Allows reading all that is under `path` and is not hidden. Landlock can only allow, so to hide a
/// path, everything beside it is allowed instead of its folder.
fn allow_reading(ruleset: &mut RulesetCreated, path: &Path, hidden: &[&Path]) -> io::Result<()> {
    if hidden.contains(&path) || path == Path::new("/dev") {
        return Ok(());
    }
    if path.parent().is_some() && !hidden.iter().any(|secret| secret.starts_with(path)) {
        return allow(ruleset, path, AccessFs::from_read(REQUIRED_ABI));
    }

    allow(ruleset, path, AccessFs::ReadDir.into())?;
    for entry in entries_of(path) {
        allow_reading(ruleset, &entry.path(), hidden)?;
    }
    Ok(())
}

fn allow_writing(
    ruleset: &mut RulesetCreated,
    path: &Path,
    hidden: &[&Path],
) -> Result<(), SpawnError> {
    if let Some(secret) = hidden.iter().find(|secret| secret.starts_with(path)) {
        return Err(SpawnError::SecretInWritableFolder {
            secret: secret.to_path_buf(),
            folder: path.to_owned(),
        });
    }
    Ok(allow(ruleset, path, AccessFs::from_write(REQUIRED_ABI))?)
}

/// Adds one rule. A path that has gone, or is a symbolic link, gets nothing.
fn allow(
    ruleset: &mut RulesetCreated,
    path: &Path,
    mut access: BitFlags<AccessFs>,
) -> io::Result<()> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let Ok(file) = openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) else {
        return Ok(());
    };
    if FileType::from_raw_mode(fstat(&file)?.st_mode) != FileType::Directory {
        access &= AccessFs::from_file(REQUIRED_ABI);
    }
    ruleset
        .add_rule(PathBeneath::new(file, access))
        .map_err(io::Error::other)?;
    Ok(())
}
