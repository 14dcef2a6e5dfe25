//! The proxy auto-config file, which sends a browser to the proxy only for the allowed domains.
//!
//! A browser calls its maker at every start, and that must raise no card. Such calls go direct,
//! which fails in the sandbox.

use std::net::SocketAddr;

use serde_json::json;

/// The path at which the proxy serves the file. It needs no password.
pub const PAC_PATH: &str = "/proxy.pac";

pub(crate) const PAC_TYPE: &str = "application/x-ns-proxy-autoconfig";

/// This follows `protocol::matches_domain`.
const FUNCTION: &str = include_str!("pac.js");

pub(crate) fn pac_file(proxy: SocketAddr, patterns: &[String]) -> String {
    let proxy = json!(format!("PROXY {proxy}"));
    let patterns = json!(patterns);
    format!("var proxy = {proxy};\nvar patterns = {patterns};\n\n{FUNCTION}")
}
