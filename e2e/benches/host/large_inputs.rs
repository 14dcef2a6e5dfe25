//! Measures a reply with very many calls, and the changes to a very long file.

use std::time::{Duration, Instant};

use bench::{Table, peak_memory_mb};
use countersign_e2e::Reply;
use serde_json::{Value, json};

use crate::{Run, check_growth};

const CALL_COUNTS: [u32; 3] = [100, 400, 1600];
/// The numbers up to this, one to a line, make 18 MB.
const LINES: usize = 2_400_000;
const DIFF_MEMORY_MB: u64 = 300;

pub async fn measure(table: &mut Table) {
    let mut costs = Vec::new();
    for count in CALL_COUNTS {
        costs.push(time_calls(count).await / count);
    }
    let measure = "Each of 100, 400 and 1,600 calls in one reply";
    check_growth(table, measure, &costs);
    measure_shuffled_file(table).await;
}

fn is_first(request: &Value) -> bool {
    request["messages"].as_array().unwrap().len() == 2
}

async fn time_calls(count: u32) -> Duration {
    let mut run = Run::start(move |request: &Value| {
        let mut reply = Reply::default().says("Reading.");
        if is_first(request) {
            for _ in 0..count {
                reply = reply.calls("Read", json!({"path": "src/server.rs"}));
            }
        }
        reply
    })
    .await;

    run.host.start_session("Read it").await;
    run.until_requests(1).await;
    let start = Instant::now();
    run.until_requests(1).await;
    start.elapsed()
}

async fn measure_shuffled_file(table: &mut Table) {
    let run = Run::start(|request: &Value| {
        if is_first(request) {
            Reply::default().calls("Bash", json!({"command": "shuf -o numbers numbers"}))
        } else {
            Reply::default().says("Shuffled.")
        }
    })
    .await;
    run.host.shell(&format!("seq {LINES} > numbers"));
    let id = run.host.start_session("Shuffle it").await;
    run.host.until(&id, "/status", "idle").await;

    let start = Instant::now();
    let changes = run
        .host
        .call("session.changes", json!({"sessionId": id}))
        .await;
    let time = start.elapsed();
    assert_eq!(changes["files"][0]["path"], "numbers");

    let megabytes = peak_memory_mb(run.host.pid()).unwrap();
    table.check(
        "The changes to one shuffled file of 18 MB, and the host's peak of memory",
        format!("{time:.1?}, {megabytes} MB"),
        format!("{DIFF_MEMORY_MB} MB"),
        megabytes <= DIFF_MEMORY_MB,
    );
}
