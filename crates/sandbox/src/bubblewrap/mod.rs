//! Enforces a layout with mounts and namespaces.
//!
//! A process first joins the `namespaces` of its space. There it puts its file system together, as
//! `mounts` plans it and `tree` builds it. bubblewrap then makes that the root of the command, in
//! namespaces that are nested in the space's and have no privilege over them.
//!
//! bubblewrap could make the mounts itself, but it finds their places by path while it still sees
//! the real root. Many of them are in folders that commands can write to, so a link there could
//! lead it outside.

mod mounts;
mod namespaces;
mod overlay;
mod tree;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::path::Path;
use std::process::Command;

use command_fds::CommandFdExt;
use rustix::fs::{MemfdFlags, memfd_create};

pub(crate) use self::mounts::Mounts;
pub(crate) use self::namespaces::{Namespaces, SpaceMounts};
pub(crate) use self::tree::Tree;
use crate::layout::Layout;
use crate::seccomp;

/// The launcher uses the descriptors below this one.
const FIRST_FREE_DESCRIPTOR: RawFd = 10;

/// The variables that start with one of these make a program load code from elsewhere.
const LOADER_VARIABLES: [&str; 2] = ["LD_", "GCONV_PATH"];

/// Adds `program`, which is bubblewrap, and its arguments. The confined program's own must follow.
/// `root` is where the [`Tree`] of these mounts is built, and `variables` are set only inside.
pub(crate) fn wrap(
    command: &mut Command,
    program: &Path,
    layout: &Layout,
    mounts: &Mounts,
    root: &Path,
    variables: &[(OsString, OsString)],
) -> io::Result<()> {
    command.arg(program);
    // The network that is shared is the space's. Without `--unshare-user`, bubblewrap would go on
    // if it could not leave the space's user namespace.
    command.args(["--unshare-all", "--unshare-user", "--share-net"]);
    command.args(["--cap-drop", "ALL"]);
    command.arg("--bind").arg(root).arg("/");
    command.args(["--dev", "/dev", "--proc", "/proc"]);

    // The command stays in our process group, so that it can be ended, and so shares the host's
    // terminal.
    command.args(["--dev-bind", "/dev/null", "/dev/tty"]);

    // The new `/dev` lies over what was mounted there, such as a workspace in `/dev/shm`.
    for place in mounts.outermost_inside(Path::new("/dev")) {
        let source = root.join(place.strip_prefix("/").unwrap_or(place));
        command.arg("--bind").arg(source).arg(place);
    }

    pass_filter(command)?;
    for (name, value) in variables {
        command.arg("--setenv").arg(name).arg(value);
    }
    command.arg("--chdir").arg(&layout.workspace).arg("--");
    Ok(())
}

/// Gives bubblewrap the filter for the command, in a file that is only in memory.
fn pass_filter(command: &mut Command) -> io::Result<()> {
    let mut file = File::from(memfd_create(c"filter", MemfdFlags::CLOEXEC)?);
    file.write_all(&seccomp::filter_inside_bubblewrap()?)?;
    file.rewind()?;

    let descriptor = rustix::io::fcntl_dupfd_cloexec(file, FIRST_FREE_DESCRIPTOR)?;
    command
        .arg("--seccomp")
        .arg(descriptor.as_raw_fd().to_string());
    command.preserved_fds(vec![descriptor]);
    Ok(())
}

/// Takes the loader's variables from the command, to be set inside the sandbox. They could make the
/// launcher or bubblewrap load code from the workspace, before either is confined.
pub(crate) fn take_loader_variables(command: &mut Command) -> Vec<(OsString, OsString)> {
    let mut variables: BTreeMap<OsString, OsString> = std::env::vars_os().collect();
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => variables.insert(name.to_owned(), value.to_owned()),
            None => variables.remove(name),
        };
    }
    variables.retain(|name, _| {
        let name = name.to_string_lossy();
        LOADER_VARIABLES
            .iter()
            .any(|prefix| name.starts_with(prefix))
    });

    for name in variables.keys() {
        command.env_remove(name);
    }
    Vec::from_iter(variables)
}
