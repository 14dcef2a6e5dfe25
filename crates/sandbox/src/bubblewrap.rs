//! The command line that has bubblewrap enforce a layout, with mounts and namespaces.
//!
//! bubblewrap mounts in the order of its arguments, so a later mount lies over an earlier one.

use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::path::{Path, PathBuf};
use std::process::Command;

use command_fds::CommandFdExt;
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

use crate::SpawnError;
use crate::layout::{Layout, Rule};
use crate::policy::{Network, Substitute};

/// The launcher uses the descriptors below this one.
const FIRST_FREE_DESCRIPTOR: RawFd = 10;

/// The variables that start with one of these make a program load code from elsewhere.
const LOADER_VARIABLES: [&str; 2] = ["LD_", "GCONV_PATH"];

/// Adds `program`, which is bubblewrap, and its arguments. The confined program's own must follow.
pub(crate) fn wrap(
    command: &mut Command,
    program: &Path,
    layout: &Layout,
    substitutes: &[Substitute],
) -> Result<(), SpawnError> {
    command.arg(program);
    command.args(["--unshare-all", "--cap-drop", "ALL"]);
    match layout.limits.network {
        Network::Blocked => {}
        Network::Open => {
            command.arg("--share-net");
        }
    }

    mount_base(command, layout);
    let mut descriptors = mount_rules(command, layout)?;
    for (link, target) in &layout.links {
        command.arg("--symlink").arg(target).arg(link);
    }

    let identity = &layout.git_identity;
    descriptors.push(bind(command, identity, identity, Rule::ReadOnly)?);
    if let Some(usual_path) = free_gitconfig_path(layout) {
        descriptors.push(bind(command, identity, &usual_path, Rule::ReadOnly)?);
    }

    // These are bound by path, since there may be more of them than a process can have descriptors.
    // Only the host can change the sources.
    for Substitute { place, source } in substitutes {
        command.arg("--bind").arg(source).arg(place);
    }
    remount_empty_folders_read_only(command, layout);

    defer_loader_variables(command);
    command.envs(layout.variables());
    command.arg("--chdir").arg(&layout.workspace).arg("--");
    command.preserved_fds(descriptors);
    Ok(())
}

fn mount_base(command: &mut Command, layout: &Layout) {
    // The root is an empty folder of bubblewrap's own, unless the config shows everything.
    if layout.rules.contains_key(Path::new("/")) {
        command.args(["--ro-bind", "/", "/"]);
    }
    command.args(["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"]);

    // The command stays in our process group, so that it can be ended, and so shares the host's
    // terminal.
    command.args(["--dev-bind", "/dev/null", "/dev/tty"]);
}

/// Adds a mount for each rule but the root's, and returns the descriptors that the mounts use.
fn mount_rules(command: &mut Command, layout: &Layout) -> Result<Vec<OwnedFd>, SpawnError> {
    let mut descriptors = Vec::new();
    for (path, rule) in &layout.rules {
        if path.parent().is_none() {
            continue;
        }
        match rule {
            Rule::Hidden if path.is_dir() => {
                command.arg("--tmpfs").arg(path);
            }
            Rule::Hidden => {
                command.args(["--ro-bind", "/dev/null"]).arg(path);
            }
            Rule::ReadOnly | Rule::Writable => descriptors.push(bind(command, path, path, *rule)?),
        }
    }
    Ok(descriptors)
}

/// Mounts `source` at `target`, and returns the descriptor that bubblewrap must inherit for that.
///
/// A path would not do: a job that is still running could swap it for a link to somewhere else.
fn bind(
    command: &mut Command,
    source: &Path,
    target: &Path,
    rule: Rule,
) -> Result<OwnedFd, SpawnError> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let opened = openat2(CWD, source, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS);
    let opened = opened.map_err(|errno| SpawnError::CannotOpen {
        path: source.to_owned(),
        cause: errno.into(),
    })?;
    let descriptor = rustix::io::fcntl_dupfd_cloexec(opened, FIRST_FREE_DESCRIPTOR)?;

    let option = if rule == Rule::Writable {
        "--bind-fd"
    } else {
        "--ro-bind-fd"
    };
    command
        .arg(option)
        .arg(descriptor.as_raw_fd().to_string())
        .arg(target);
    Ok(descriptor)
}

/// Returns `~/.gitconfig` if nothing else is shown there. Libraries other than git itself look for
/// the user's identity only there.
fn free_gitconfig_path(layout: &Layout) -> Option<PathBuf> {
    let home = layout.home.as_ref()?;
    if layout.rules.get(home) != Some(&Rule::Hidden) {
        return None;
    }
    let path = home.join(".gitconfig");
    if layout.rules.contains_key(&path) || layout.links.contains_key(&path) {
        return None;
    }
    Some(path)
}

/// Makes the root and the hidden folders refuse writes, now that the mounts inside them are made.
fn remount_empty_folders_read_only(command: &mut Command, layout: &Layout) {
    for (path, rule) in &layout.rules {
        if *rule == Rule::Hidden && path.is_dir() {
            command.arg("--remount-ro").arg(path);
        }
    }
    command.args(["--remount-ro", "/"]);
}

/// Sets the loader's variables only inside the sandbox. They could make the launcher or bubblewrap
/// load code from the workspace, before either is confined.
fn defer_loader_variables(command: &mut Command) {
    for (name, value) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if LOADER_VARIABLES
            .iter()
            .any(|prefix| text.starts_with(prefix))
        {
            command.env_remove(&name);
            command.arg("--setenv").arg(&name).arg(value);
        }
    }
}
