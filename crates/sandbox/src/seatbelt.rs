//! The command line that has macOS's `sandbox-exec` enforce a layout. It has never been run on a
//! Mac: there, only the check at start-up vouches for it.

use std::ffi::OsString;
use std::path::Path;

use crate::layout::{Layout, Rule};

const PROGRAM: &str = "/usr/bin/sandbox-exec";

const BASE: &str = r#"(version 1) (deny default)
(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem)
(allow file-read* (literal "/") (subpath "/dev") (subpath "/System/Volumes/Preboot/Cryptexes"))
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"#;

/// A command's own Unix sockets work in its temporary folder.
const OWN_SOCKETS: &str = r#"(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local unix-socket (subpath (param "SCRATCH"))))
(allow network-outbound (remote unix-socket (subpath (param "SCRATCH"))))
"#;

/// Programs ask these services to check a certificate, and which proxy to use.
const NETWORK_SERVICES: &str = r#"(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd"))
"#;

/// Returns `sandbox-exec` and its arguments, which the confined program's own must follow.
///
/// In the profile, the last rule that matches wins. Paths go in as parameters, so that none can be
/// read as part of the profile.
///
/// The command shares the host's loopback, where a rule cannot tell its servers from the user's. So
/// it may connect only to `host_ports`, and may not listen.
pub(crate) fn arguments(layout: &Layout, host_ports: &[u16], scratch: &Path) -> Vec<OsString> {
    let mut arguments = vec![OsString::from(PROGRAM), definition("SCRATCH", scratch)];
    let mut profile = format!("{BASE}{OWN_SOCKETS}");
    if !host_ports.is_empty() {
        profile += NETWORK_SERVICES;
    }
    for port in host_ports {
        profile += &format!("(allow network-outbound (remote tcp \"localhost:{port}\"))\n");
    }

    let files = layout.files.values().map(|file| (file, &Rule::ReadOnly));
    for (index, (path, rule)) in layout.rules.iter().chain(files).enumerate() {
        let parameter = format!("P{index}");
        profile += &profile_line(*rule, &parameter);
        arguments.push(definition(&parameter, path));
    }

    arguments.push("-p".into());
    arguments.push(profile.into());
    arguments
}

/// Returns the argument that gives a parameter of the profile its path.
fn definition(parameter: &str, path: &Path) -> OsString {
    let mut definition = OsString::from(format!("-D{parameter}="));
    definition.push(path);
    definition
}

/// Returns the line of the profile that enforces `rule` on the path in `parameter`.
fn profile_line(rule: Rule, parameter: &str) -> String {
    let itself = format!("(literal (param \"{parameter}\"))");
    let within = format!("(subpath (param \"{parameter}\"))");
    match rule {
        Rule::ReadOnly => {
            format!("(allow file-read* file-read-data {within}) (deny file-write* {within})\n")
        }
        Rule::Writable => format!(
            "(allow file-read* file-read-data file-write* {within}) \
             (deny file-write-unlink {itself})\n"
        ),
        Rule::Hidden => format!("(deny file-read-data file-write* {within})\n"),
    }
}
