//! Measures the page while a long reply streams, and both ends while nothing happens.

use std::time::Duration;

use bench::{Budget, Table};
use countersign_e2e::{Device, Host, Reply, Scenario, last_word, long_reply};

use crate::probe::Probe;

/// This many sections make a reply of 60 KB.
const SECTIONS: usize = 100;
const PACE: Duration = Duration::from_millis(1);
/// Browsers report a task that takes longer than this as a long task.
const LONG_TASK: &str = "50 ms";
/// The budgets are in floors.
const TASK_BUDGET: f64 = 5.0;
/// This is long enough for several heartbeats.
const IDLE_TIME: Duration = Duration::from_secs(30);
const IDLE_BUDGET: f64 = 15.0;

const WATCH_LONG_TASKS: &str = "window.tasks = []; \
    new PerformanceObserver((list) => tasks.push(...list.getEntries()\
    .map((task) => task.duration)))\
    .observe({ type: 'longtask' })";

pub async fn measure(table: &mut Table) {
    let reply = Reply::to("Write")
        .says(&long_reply("stream", SECTIONS))
        .paced(PACE);
    Scenario::run_in_full_chromium([reply], async |scenario| {
        let id = scenario.host.long_session(500).await;
        scenario.follow_host();
        let tab = scenario.join(Device::DESKTOP, &id).await;
        let probe = Probe::attach(tab, "true").await;
        probe.tab.settled_elements().await;

        measure_long_tasks(table, &probe, &scenario.host, &id).await;
        measure_idling(table, &probe, &scenario.host).await;
    })
    .await;
}

async fn measure_long_tasks(table: &mut Table, probe: &Probe, host: &Host, session_id: &str) {
    probe.tab.evaluate(WATCH_LONG_TASKS).await;
    let last = last_word("stream");
    tokio::join!(
        probe.until_streamed(&last),
        host.prompt(session_id, "Write")
    );
    probe
        .tab
        .until_true("!document.querySelector('.spinner')")
        .await;
    probe.tab.settled_elements().await;

    let tasks = probe.tab.evaluate("tasks.map(Math.round)").await;
    let budget = Budget::of_floors(TASK_BUDGET);
    let mut lengths = tasks.as_array().unwrap().iter();
    let is_met =
        lengths.all(|length| Duration::from_millis(length.as_u64().unwrap()) <= budget.time);
    table.check(
        &format!("Tasks over {LONG_TASK} while 60 KB stream"),
        format!("{tasks} ms"),
        budget,
        is_met,
    );
}

async fn measure_idling(table: &mut Table, probe: &Probe, host: &Host) {
    let host_before = host.processor_time();
    let page_before = probe.page_time().await;
    tokio::time::sleep(IDLE_TIME).await;
    let host_after = host.processor_time();
    let page_after = probe.page_time().await;

    check_idle(table, "An idle host", host_after - host_before);
    check_idle(table, "An idle page", page_after - page_before);
}

fn check_idle(table: &mut Table, measure: &str, processor_time: Duration) {
    let percent = 100.0 * processor_time.div_duration_f64(IDLE_TIME);
    let budget = Budget::of_floors(IDLE_BUDGET);
    table.check(
        measure,
        format!("{processor_time:.0?} in {IDLE_TIME:?}, or {percent:.2}% of a core"),
        budget,
        processor_time <= budget.time,
    );
}
