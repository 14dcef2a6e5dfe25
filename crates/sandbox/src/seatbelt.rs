//! The command line that has macOS's `sandbox-exec` enforce a layout. It has never been run on a Mac: there, only the
//! check at start-up vouches for it.

use std::ffi::OsString;

use crate::layout::{Layout, Rule};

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

/// The last rule that matches wins. Paths go in as parameters, so that none can be read as part of the profile.
pub(crate) fn arguments(layout: &Layout) -> Vec<OsString> {
    let mut arguments = vec![OsString::from(PROGRAM)];
    let mut profile = format!("{BASE}{}", if layout.has_network { NETWORK } else { "" });
    for (index, (path, rule)) in layout
        .rules
        .iter()
        .chain([(&layout.git_identity, &Rule::ReadOnly)])
        .enumerate()
    {
        let (itself, within) = (
            format!("(literal (param \"P{index}\"))"),
            format!("(subpath (param \"P{index}\"))"),
        );
        profile += &match rule {
            Rule::ReadOnly => {
                format!("(allow file-read* file-read-data {within}) (deny file-write* {within})\n")
            }
            Rule::Writable => {
                format!(
                    "(allow file-read* file-read-data file-write* {within}) (deny file-write-unlink {itself})\n"
                )
            }
            Rule::Hidden => format!("(deny file-read-data file-write* {within})\n"),
        };
        arguments.push(
            [format!("-DP{index}=").as_ref(), path.as_os_str()]
                .into_iter()
                .collect(),
        );
    }
    arguments.extend(["-p".into(), profile.into()]);
    arguments
}
