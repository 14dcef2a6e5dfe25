//! What a user waits for: the real binary and Chromium, with a scripted model. Linux only, as it reads `/proc`.
#![allow(clippy::unwrap_used)]

mod notification;
mod probe;
mod scaling;
mod slow_link;
mod streaming;

use std::process::ExitCode;

use bench::Table;

#[tokio::main]
async fn main() -> ExitCode {
    let mut table = Table::default();
    scaling::measure(&mut table).await;
    streaming::measure(&mut table).await;
    notification::measure(&mut table).await;
    table.verdict()
}
