//! The command line that has bubblewrap enforce a layout, with mounts and namespaces.

use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::process::Command;

use command_fds::CommandFdExt;
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

use crate::layout::{Layout, Rule};

const SCRATCH: &str = "/tmp/scratch";

pub(crate) fn wrap(command: &mut Command, program: &Path, layout: &Layout) -> io::Result<()> {
    command.arg(program).args(["--unshare-all", "--cap-drop", "ALL"]).args(layout.has_network.then_some("--share-net"));
    command.args(["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"]);
    // The command stays in our process group, so that it can be ended, and so shares the host's terminal.
    command.args(["--dev-bind", "/dev/null", "/dev/tty"]);

    let mut sources = Vec::new();
    let rules = layout.rules.iter().map(|(path, rule)| (path.as_path(), path.as_path(), *rule));
    for (source, place, rule) in rules.chain([(layout.scratch.as_path(), Path::new(SCRATCH), Rule::Writable)]) {
        match rule {
            // Binding the root again would cover /dev and /proc.
            _ if place.parent().is_none() => {}
            Rule::Hidden if place.is_dir() => drop(command.arg("--tmpfs").arg(place)),
            Rule::Hidden => drop(command.args(["--ro-bind", "/dev/null"]).arg(place)),
            Rule::ReadOnly | Rule::Writable => {
                // By descriptor: a job that is still running could swap the path for a link to somewhere else.
                let flags = OFlags::PATH | OFlags::CLOEXEC;
                let source = openat2(CWD, source, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
                    .map_err(|error| io::Error::other(format!("{} cannot be opened: {error}", source.display())))?;
                // The launcher uses the low numbers.
                let source = rustix::io::fcntl_dupfd_cloexec(source, 10)?;
                let option = if rule == Rule::Writable { "--bind-fd" } else { "--ro-bind-fd" };
                command.arg(option).arg(source.as_raw_fd().to_string()).arg(place);
                sources.push(source);
            }
        }
    }
    for (place, _) in layout.rules.iter().filter(|(place, rule)| **rule == Rule::Hidden && place.is_dir()) {
        command.arg("--remount-ro").arg(place);
    }

    // These could make the launcher or bubblewrap load code from the workspace, before either is confined.
    for (name, value) in std::env::vars_os() {
        if ["LD_", "GCONV_PATH"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(&name).arg("--setenv").arg(name).arg(value);
        }
    }
    command.envs(layout.variables(Path::new(SCRATCH))).arg("--chdir").arg(&layout.workspace).arg("--");
    command.preserved_fds(sources);
    Ok(())
}
