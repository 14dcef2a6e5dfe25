//! Enforces a layout with Landlock, on the calling thread and whatever it starts.

use std::io;
use std::path::Path;

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, Scope,
};
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, fstat, openat2};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};
use wording::phrase;

use crate::layout::{Layout, Rule};

/// The first that keeps signals inside the sandbox.
const OLDEST: ABI = ABI::V6;
const DEVICES: [&str; 5] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
];

pub(crate) fn apply(layout: &Layout) -> io::Result<()> {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let ruleset = ruleset
        .handle_access(AccessFs::from_all(OLDEST))
        .and_then(|rules| rules.scope(Scope::from_all(OLDEST)));
    let too_old = |_| {
        io::Error::other(phrase!(
            "it needs Linux 6.12 or later, with Landlock turned on"
        ))
    };
    let mut ruleset = ruleset.and_then(Ruleset::create).map_err(too_old)?;

    let hidden: Vec<&Path> = layout
        .rules
        .iter()
        .filter(|(_, rule)| **rule == Rule::Hidden)
        .map(|(path, _)| path.as_path())
        .collect();
    let open = layout
        .rules
        .iter()
        .filter(|(_, rule)| **rule != Rule::Hidden)
        .map(|(path, rule)| (&**path, *rule));
    for (path, rule) in open.chain([
        (Path::new("/proc"), Rule::ReadOnly),
        (&layout.git_identity, Rule::ReadOnly),
    ]) {
        allow_reading(&mut ruleset, path, &hidden)?;
        if rule == Rule::Writable {
            if let Some(secret) = hidden.iter().find(|secret| secret.starts_with(path)) {
                let (secret, path) = (secret.display(), path.display());
                return Err(io::Error::other(format!(
                    "Landlock cannot protect {secret} inside {path}, so this needs `access` \"full\""
                )));
            }
            allow(&mut ruleset, path, AccessFs::from_write(OLDEST))?;
        }
    }
    for device in DEVICES {
        allow(&mut ruleset, Path::new(device), AccessFs::from_file(OLDEST))?;
    }
    // Root's would get past much of this. With no new privileges, starting a program does not bring them back.
    let none = CapabilitySet::empty();
    set_capabilities(
        None,
        CapabilitySets {
            effective: none,
            permitted: none,
            inheritable: none,
        },
    )?;
    ruleset.restrict_self().map(drop).map_err(io::Error::other)
}

/// Landlock can only allow. To hide a path, everything beside it is allowed instead of its folder.
fn allow_reading(ruleset: &mut RulesetCreated, path: &Path, hidden: &[&Path]) -> io::Result<()> {
    if hidden.contains(&path) || path == Path::new("/dev") {
        return Ok(());
    }
    if path.parent().is_some() && !hidden.iter().any(|hidden| hidden.starts_with(path)) {
        return allow(ruleset, path, AccessFs::from_read(OLDEST));
    }
    allow(ruleset, path, AccessFs::ReadDir.into())?;
    let mut entries = path.read_dir().into_iter().flatten().flatten();
    entries.try_for_each(|entry| allow_reading(ruleset, &entry.path(), hidden))
}

/// A path that has gone, or is a symbolic link, gets nothing.
fn allow(
    ruleset: &mut RulesetCreated,
    path: &Path,
    mut access: BitFlags<AccessFs>,
) -> io::Result<()> {
    let Ok(file) = openat2(
        CWD,
        path,
        OFlags::PATH | OFlags::CLOEXEC,
        Mode::empty(),
        ResolveFlags::NO_SYMLINKS,
    ) else {
        return Ok(());
    };
    if FileType::from_raw_mode(fstat(&file)?.st_mode) != FileType::Directory {
        access &= AccessFs::from_file(OLDEST);
    }
    ruleset
        .add_rule(PathBeneath::new(file, access))
        .map(drop)
        .map_err(io::Error::other)
}
