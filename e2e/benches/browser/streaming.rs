//! The page while a long reply streams, and both ends when nothing happens.

use std::time::Duration;

use bench::Table;
use countersign_e2e::{Device, Reply, Scenario, last_word, long_reply};

use crate::probe::{Probe, host_time};

/// 60 KB.
const SECTIONS: usize = 100;
const PACE: Duration = Duration::from_millis(1);
/// What browsers report as a long task.
const LONG_TASK: &str = "50 ms";
/// Several heartbeats.
const REST: Duration = Duration::from_secs(30);
const IDLE_PERCENT: f64 = 0.5;

const WATCH_TASKS: &str = "window.tasks = [];
    new PerformanceObserver((list) => tasks.push(...list.getEntries().map((task) => task.duration))).observe({ type: 'longtask' })";

pub async fn measure(table: &mut Table) {
    Scenario::run_in_full_chromium(
        [Reply::to("Write")
            .says(&long_reply("stream", SECTIONS))
            .paced(PACE)],
        async |scenario| {
            let id = scenario.host.long_session(500).await;
            scenario.follow_host();
            let probe = Probe::attach(scenario.join(Device::DESKTOP, &id).await, "true").await;
            probe.tab.settled_elements().await;

            probe.tab.evaluate(WATCH_TASKS).await;
            let last = last_word("stream");
            tokio::join!(probe.streamed(&last), scenario.host.prompt(&id, "Write"));
            probe.tab.holds("!document.querySelector('.spinner')").await;
            probe.tab.settled_elements().await;
            let tasks = probe.tab.evaluate("tasks.map(Math.round)").await;
            let is_met = tasks.as_array().unwrap().is_empty();
            let result = if is_met {
                "None".to_owned()
            } else {
                format!("{tasks} ms")
            };
            table.check(
                &format!("Tasks over {LONG_TASK} while 60 KB stream"),
                result,
                "None",
                is_met,
            );

            let before = [host_time(&scenario.host), probe.page_time().await];
            tokio::time::sleep(REST).await;
            let after = [host_time(&scenario.host), probe.page_time().await];
            for (index, name) in ["host", "page"].into_iter().enumerate() {
                let percent = 100.0 * (after[index] - before[index]).div_duration_f64(REST);
                let (result, budget) = (
                    format!("{percent:.2}% of a core"),
                    format!("{IDLE_PERCENT}%"),
                );
                table.check(
                    &format!("An idle {name}"),
                    result,
                    budget,
                    percent <= IDLE_PERCENT,
                );
            }
        },
    )
    .await;
}
