//! Measures how long deleting a session takes, and how long another session waits meanwhile.

use std::cell::Cell;
use std::fs;
use std::time::{Duration, Instant};

use bench::{Budget, Table};
use countersign_e2e::{Host, Reply};
use serde_json::{Value, json};

use crate::Run;

/// The slowest change to another session may take this many floors.
const WAITING_BUDGET: f64 = 20.0;

pub async fn measure(table: &mut Table) {
    for messages in [5000, 50_000] {
        let mut run = Run::start(|_: &Value| Reply::default().says("Noted.")).await;
        let long = run.host.long_session(messages).await;
        let empty = run.host.create_session(json!({})).await;
        let other = run.host.create_session(json!({})).await;
        let database = run.host.data_dir().join("countersign.db");
        let megabytes = fs::metadata(database).unwrap().len() >> 20;

        for (name, id) in [("an empty session", empty), ("all its messages", long)] {
            let (time, longest_wait) = delete_beside(&run.host, &id, &other).await;
            let budget = Budget::of_floors(WAITING_BUDGET);
            table.check(
                &format!("Deleting {name} from {megabytes} MB; another session's longest wait"),
                format!("{time:.0?}; {longest_wait:.0?}"),
                budget,
                longest_wait <= budget.time,
            );
        }
    }
}

/// Deletes a session, and renames the `other` one over and over until that is done.
async fn delete_beside(host: &Host, id: &str, other: &str) -> (Duration, Duration) {
    let is_done = Cell::new(false);
    let deleting = async {
        let start = Instant::now();
        host.call("session.delete", json!({"sessionId": id})).await;
        is_done.set(true);
        start.elapsed()
    };
    let renaming = async {
        let mut longest = Duration::ZERO;
        let mut count = 0;
        while !is_done.get() {
            count += 1;
            let start = Instant::now();
            let body = json!({"sessionId": other, "title": format!("Name {count}")});
            host.call("session.update", body).await;
            longest = longest.max(start.elapsed());
        }
        longest
    };
    tokio::join!(deleting, renaming)
}
