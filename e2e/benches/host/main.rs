//! Checks that the host's costs follow the size of a job, and not that of the workspace or of the
//! database. It runs the real binary with a scripted model, and reads `/proc`, so only on Linux.

#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

mod commands;
mod deleting;
mod large_inputs;

use std::process::ExitCode;
use std::time::Duration;

use bench::Table;
use countersign_e2e::{Fixture, Host, Model, Reply};
use serde_json::Value;
use tokio::sync::mpsc;

#[tokio::main]
async fn main() -> ExitCode {
    let mut table = Table::default();
    commands::measure(&mut table).await;
    large_inputs::measure(&mut table).await;
    deleting::measure(&mut table).await;
    table.exit_code()
}

/// A host whose model tells of each request, so that nothing has to poll it.
struct Run {
    host: Host,
    requests: mpsc::UnboundedReceiver<()>,
    _model: Model,
}

impl Run {
    async fn start(rule: impl Fn(&Value) -> Reply + Send + Sync + 'static) -> Self {
        let (sender, requests) = mpsc::unbounded_channel();
        let model = Model::start(Fixture::by_rule(move |request: &Value| {
            let _ = sender.send(());
            rule(request)
        }))
        .await;
        Self {
            host: Host::start(model.flags_with("--context-window=1000000")).await,
            requests,
            _model: model,
        }
    }

    async fn until_requests(&mut self, count: usize) {
        for _ in 0..count {
            let next = tokio::time::timeout(Duration::from_secs(600), self.requests.recv());
            next.await.unwrap().unwrap();
        }
    }
}

/// Prints times at growing sizes, and checks their growth.
fn check_growth(table: &mut Table, measure: &str, costs: &[Duration]) {
    let seconds: Vec<f64> = costs.iter().map(Duration::as_secs_f64).collect();
    table.check_growth(measure, list(costs), &seconds);
}

fn list(times: &[Duration]) -> String {
    let shown: Vec<String> = times.iter().map(|time| format!("{time:.1?}")).collect();
    shown.join(", ")
}
