//! The command line that has macOS's `sandbox-exec` enforce a layout. It has never been run on a
//! Mac: there, only the check at start-up vouches for it.

use std::ffi::OsString;

use crate::layout::{Layout, Rule};
use crate::policy::Network;

const PROGRAM: &str = "/usr/bin/sandbox-exec";

const BASE: &str = r#"(version 1) (deny default)
(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem)
(allow file-read* (literal "/") (subpath "/dev") (subpath "/System/Volumes/Preboot/Cryptexes"))
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"#;

const NETWORK: &str = r#"(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd"))
"#;

/// Returns `sandbox-exec` and its arguments, which the confined program's own must follow.
///
/// In the profile, the last rule that matches wins. Paths go in as parameters, so that none can be
/// read as part of the profile.
pub(crate) fn arguments(layout: &Layout) -> Vec<OsString> {
    let mut arguments = vec![OsString::from(PROGRAM)];
    let mut profile = BASE.to_owned();
    match layout.limits.network {
        Network::Blocked => {}
        Network::Open => profile += NETWORK,
    }

    let rules = layout
        .rules
        .iter()
        .chain([(&layout.git_identity, &Rule::ReadOnly)]);
    for (index, (path, rule)) in rules.enumerate() {
        let parameter = format!("P{index}");
        profile += &profile_line(*rule, &parameter);

        let mut definition = OsString::from(format!("-D{parameter}="));
        definition.push(path);
        arguments.push(definition);
    }

    arguments.push("-p".into());
    arguments.push(profile.into());
    arguments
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
