//! The hints about connections that never came to the proxy.

use std::fs;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use protocol::SandboxKind;
use regex::Regex;

use super::{Advice, MAX_COMPLAINTS, Use, complaints, list, says};

/// A program says one of these when it looks up a name or connects by itself.
const NO_NETWORK: [&str; 17] = [
    "could not resolve host",
    "couldn't resolve host",
    "dial tcp: lookup",
    "eai_again",
    "enetunreach",
    "err_internet_disconnected",
    "err_name_not_resolved",
    "failed to lookup address",
    "failure in name resolution",
    "getaddrinfo enotfound",
    "name or service not known",
    "network is unreachable",
    "no such host",
    "nodename nor servname",
    "temporary failure resolving",
    "unable to resolve host",
    "unknownhostexception",
];

const REFUSED: [&str; 6] = [
    "connection refused",
    "could not connect",
    "couldn't connect",
    "econnrefused",
    "err_connection_refused",
    "failed to connect",
];
/// Landlock refuses a connection with one of these.
const DENIED: [&str; 2] = ["permission denied", "connect eacces"];

/// This is how the kernel's table of sockets marks one that listens.
const LISTENING: &str = "0A";

/// Finds the host in a line that has one of [`NO_NETWORK`].
static HOST: LazyLock<Regex> = LazyLock::new(|| {
    let before = r"://(?:[a-z0-9:%_.-]*@)?|host(?:name)?(?: name| address)?[:= ]+|lookup |resolv(?:e|ing) |eai_again |enotfound |enetunreach |exception: |dial tcp |/dev/tcp/";
    let pattern = format!(r#"(?i-u)(?:{before})['"]?((?:[a-z0-9-]+\.)+[a-z0-9-]+)"#);
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Finds a port on the loopback, as `localhost:80`, `host='localhost', port=80` and the like.
static PORT: LazyLock<Regex> = LazyLock::new(|| {
    let address = r"localhost|127\.0\.0\.1|0\.0\.0\.0|::1";
    let pattern = format!(r#"(?-u)(?:{address})[\]'"),:/ ]+(?:port[= ]|-p ?)?([0-9]{{2,5}})\b"#);
    Regex::new(&pattern).expect("the pattern is valid")
});

impl Advice {
    pub(super) fn explain_bypass(&self, output: &str) -> Option<String> {
        let lines = complaints(output, &NO_NETWORK);
        if lines.is_empty() {
            return None;
        }
        let hosts = lines.iter().flat_map(|line| matches(&HOST, line));
        let target = list(hosts).unwrap_or_else(|| "the network".to_owned());

        if self.is_planning {
            return Some(format!(
                "The sandbox kept it from {target}: there is no network while planning. If the \
                 work needs it, list the domain under `uses.domains` in the plan."
            ));
        }
        Some(format!(
            "The sandbox kept it from {target}: it has no DNS, and its only way out is the proxy \
             in $HTTPS_PROXY, which this program did not use. Give the program that proxy. A \
             browser uses it only for domains that are already allowed. {}",
            self.how_to_get(Use::Command)
        ))
    }

    pub(super) fn explain_ports(&self, command: &str, output: &str) -> Option<String> {
        Some(format!(
            "The sandbox kept it from port {} on the user's loopback, where something is \
             listening. {}",
            self.missed_ports(command, output)?,
            self.how_to_get(Use::Port)
        ))
    }

    /// Lists the ports that the output says were refused, and on which the host has a server.
    pub(super) fn missed_ports(&self, command: &str, output: &str) -> Option<String> {
        let mut lines = complaints(output, &REFUSED);
        if self.kind != SandboxKind::Bubblewrap {
            lines.extend(complaints(output, &DENIED));
        }
        // A name server on the loopback refuses too, but that is a lookup that has failed.
        lines.retain(|line| !says(line, &NO_NETWORK));
        if lines.is_empty() {
            return None;
        }

        let mut ports: Vec<u16> = lines.iter().flat_map(|line| ports_in(line)).collect();
        if ports.is_empty() {
            // Python, for one, does not say what it was connecting to.
            let elsewhere = ports_in(command).chain(ports_in(output));
            ports.extend(elsewhere.take(MAX_COMPLAINTS));
        }
        if ports.is_empty() {
            return None;
        }

        let listening = listening_ports();
        ports.retain(|port| listening.contains(port) && !self.host_ports.contains(port));
        list(ports)
    }
}

fn matches<'a>(pattern: &'a Regex, text: &'a str) -> impl Iterator<Item = &'a str> {
    pattern
        .captures_iter(text)
        .filter_map(|groups| Some(groups.get(1)?.as_str()))
}

fn ports_in(text: &str) -> impl Iterator<Item = u16> {
    matches(&PORT, text).filter_map(|port| port.parse().ok())
}

/// Returns the TCP ports that can be reached on the host's loopback, without connecting to any.
/// Only Linux lists them.
pub fn listening_ports() -> Vec<u16> {
    let mut ports = Vec::new();
    for table in ["/proc/net/tcp", "/proc/net/tcp6"] {
        let text = fs::read_to_string(table).unwrap_or_default();
        ports.extend(text.lines().filter_map(listening_port));
    }
    ports
}

fn listening_port(row: &str) -> Option<u16> {
    let fields: Vec<&str> = row.split_whitespace().collect();
    let [_, local, _, LISTENING, ..] = fields[..] else {
        return None;
    };
    let (address, port) = local.split_once(':')?;
    let address = parse_address(address)?.to_canonical();
    if !address.is_loopback() && !address.is_unspecified() {
        return None;
    }
    u16::from_str_radix(port, 16).ok()
}

/// Reads an address that the kernel has printed as 32-bit numbers in its own byte order.
fn parse_address(hex: &str) -> Option<IpAddr> {
    let mut bytes = Vec::new();
    for start in (0..hex.len()).step_by(8) {
        let number = u32::from_str_radix(hex.get(start..start + 8)?, 16).ok()?;
        bytes.extend(number.to_ne_bytes());
    }
    match <[u8; 4]>::try_from(bytes) {
        Ok(short) => Some(Ipv4Addr::from(short).into()),
        Err(long) => Some(Ipv6Addr::from(<[u8; 16]>::try_from(long).ok()?).into()),
    }
}
