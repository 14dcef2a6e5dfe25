//! The command line that has bubblewrap enforce a layout, with mounts and namespaces.

use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::process::Command;

use command_fds::CommandFdExt;
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

use crate::Substitute;
use crate::layout::{Layout, Rule};

pub(crate) fn wrap(
    command: &mut Command,
    program: &Path,
    layout: &Layout,
    substitutes: &[Substitute],
) -> io::Result<()> {
    command
        .arg(program)
        .args(["--unshare-all", "--cap-drop", "ALL"])
        .args(layout.has_network.then_some("--share-net"));
    // The root is an empty folder of bubblewrap's own, unless the config shows everything.
    if layout.rules.contains_key(Path::new("/")) {
        command.args(["--ro-bind", "/", "/"]);
    }
    command.args(["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"]);
    // The command stays in our process group, so that it can be ended, and so shares the host's terminal.
    command.args(["--dev-bind", "/dev/null", "/dev/tty"]);

    let mut sources = Vec::new();
    let mut bind = |command: &mut Command, source: &Path, place: &Path, rule: Rule| {
        // By descriptor: a job that is still running could swap the path for a link to somewhere else.
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let source = openat2(CWD, source, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
            .map_err(|error| {
                io::Error::other(format!("{} cannot be opened: {error}", source.display()))
            })?;
        // The launcher uses the low numbers.
        let source = rustix::io::fcntl_dupfd_cloexec(source, 10)?;
        let option = if rule == Rule::Writable {
            "--bind-fd"
        } else {
            "--ro-bind-fd"
        };
        command
            .arg(option)
            .arg(source.as_raw_fd().to_string())
            .arg(place);
        sources.push(source);
        io::Result::Ok(())
    };
    for (place, rule) in layout
        .rules
        .iter()
        .filter(|(place, _)| place.parent().is_some())
    {
        match rule {
            Rule::Hidden if place.is_dir() => drop(command.arg("--tmpfs").arg(place)),
            Rule::Hidden => drop(command.args(["--ro-bind", "/dev/null"]).arg(place)),
            Rule::ReadOnly | Rule::Writable => bind(command, place, place, *rule)?,
        }
    }
    for (link, target) in &layout.links {
        command.arg("--symlink").arg(target).arg(link);
    }
    bind(
        command,
        &layout.git_identity,
        &layout.git_identity,
        Rule::ReadOnly,
    )?;
    // Libraries other than git itself look only here.
    let usual_identity = layout
        .home
        .as_ref()
        .filter(|home| layout.rules.get(*home) == Some(&Rule::Hidden));
    if let Some(place) = usual_identity.map(|home| home.join(".gitconfig"))
        && !layout.rules.contains_key(&place)
        && !layout.links.contains_key(&place)
    {
        bind(command, &layout.git_identity, &place, Rule::ReadOnly)?;
    }
    // By path, since there may be more of them than a process can have descriptors. Only the host can change the sources.
    for Substitute { place, source } in substitutes {
        command.arg("--bind").arg(source).arg(place);
    }
    for (place, _) in layout
        .rules
        .iter()
        .filter(|(place, rule)| **rule == Rule::Hidden && place.is_dir())
    {
        command.arg("--remount-ro").arg(place);
    }
    command.args(["--remount-ro", "/"]);

    // These could make the launcher or bubblewrap load code from the workspace, before either is confined.
    for (name, value) in std::env::vars_os() {
        if ["LD_", "GCONV_PATH"]
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
        {
            command
                .env_remove(&name)
                .arg("--setenv")
                .arg(name)
                .arg(value);
        }
    }
    command
        .envs(layout.variables())
        .arg("--chdir")
        .arg(&layout.workspace)
        .arg("--");
    command.preserved_fds(sources);
    Ok(())
}
