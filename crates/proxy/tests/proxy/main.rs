//! Tests the proxy against servers of the tests' own. No name is looked up in DNS.
#![allow(clippy::unwrap_used)]

mod addresses;
mod clients;
mod fixture;
mod forwarding;
mod limits;
mod plain;
mod tunnels;
mod user_proxy;
