//! Measures what a user waits for, with the real binary, Chromium and a scripted model. It reads
//! `/proc`, so it runs only on Linux.

#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

mod notification;
mod probe;
mod scaling;
mod slow_link;
mod streaming;

use std::process::ExitCode;

use bench::Table;
use countersign_e2e::Host;

#[tokio::main]
async fn main() -> ExitCode {
    let mut table = Table::default();
    scaling::measure(&mut table).await;
    streaming::measure(&mut table).await;
    notification::measure(&mut table).await;
    table.exit_code()
}

/// Gives a host this many short sessions, each run to its end.
async fn add_short_sessions(host: &Host, count: usize) {
    for number in 1..=count {
        let id = host.start_session(&format!("Session {number}")).await;
        host.until(&id, "/status", "idle").await;
    }
}
