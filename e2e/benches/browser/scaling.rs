//! Cost must follow what is on screen, not the history.

use std::time::{Duration, Instant};

use bench::{Table, percentile};
use countersign_e2e::{Device, Fixture, Reply, Scenario, last_word, long_reply};
use serde_json::Value;

use crate::probe::{Probe, host_time, shows};

const GROWTH: f64 = 1.5;
const STARTS: usize = 15;
const TYPED: &str =
    "Now round the totals once, at the very end, and say which orders would change because of it.";
const STREAM: &str = "Write at length";
const PACE: Duration = Duration::from_millis(10);

/// Each with its unit, in the order of [`Costs`].
const MEASURES: [(&str, &str); 5] = [
    ("Start-up", "ms"),
    ("Opening a session after a restart", "ms"),
    ("The DOM", "elements"),
    ("A keystroke, page's CPU", "ms"),
    ("A delta, page's and host's CPU", "ms"),
];

type Costs = [f64; MEASURES.len()];

pub async fn measure(table: &mut Table) {
    let (small, first_open) = costs(500, 100).await;
    let (medium, large) = (costs(5000, 100).await, costs(50_000, 100).await);
    compare(
        table,
        "500, 5,000 and 50,000 messages",
        &[small, medium.0, large.0],
    );
    compare(
        table,
        "100 and 1,000 sessions",
        &[small, costs(500, 1000).await.0],
    );
    let first_opens = format!("{first_open:.0?}, {:.0?}, {:.0?}", medium.1, large.1);
    table.note(
        "Opening a session once after an upgrade: 500, 5,000 and 50,000 messages",
        first_opens,
    );
}

fn compare(table: &mut Table, sizes: &str, steps: &[Costs]) {
    for (index, (measure, unit)) in MEASURES.into_iter().enumerate() {
        let figures: Vec<f64> = steps.iter().map(|costs| costs[index]).collect();
        let shown = figures
            .iter()
            .map(|figure| format!("{figure:.*}", if *figure < 20.0 { 2 } else { 0 }));
        let result = format!("{} {unit}", shown.collect::<Vec<String>>().join(", "));
        let is_met = figures.windows(2).all(|pair| pair[1] <= pair[0] * GROWTH);
        table.check(
            &format!("{measure}: {sizes}"),
            result,
            format!("{GROWTH}× a step"),
            is_met,
        );
    }
}

/// With the time of the first opening, for which no state has been saved.
async fn costs(messages: usize, sessions: usize) -> (Costs, Duration) {
    let reply = long_reply("stream", 10);
    let deltas = reply.split(' ').count() as u32;
    let model = Fixture::by_rule(move |request: &Value| {
        match request["messages"].to_string().contains(STREAM) {
            true => Reply::default().says(&reply).paced(PACE).held(),
            false => Reply::default().says("Noted."),
        }
    });
    let mut result = Default::default();
    Scenario::run_in_full_chromium(model, async |scenario| {
        for number in 1..sessions {
            let id = scenario
                .host
                .session(false, &format!("Session {number}"))
                .await;
            scenario.host.until(&id, "/status", "idle").await;
        }
        let id = scenario.host.long_session(messages).await;
        scenario.follow_host();
        let probe = Probe::attach(
            scenario.sign_in(Device::DESKTOP).await,
            &shows(&last_word(messages)),
        )
        .await;
        probe.leave().await;
        let first_open = probe.open(&id).await;

        let (mut starts, mut opens) = (Vec::new(), Vec::new());
        for _ in 0..STARTS {
            probe.leave().await;
            scenario.kill_host().await;
            let started = Instant::now();
            scenario.restart_host().await;
            starts.push(started.elapsed());
            opens.push(probe.open(&id).await);
        }
        let elements = probe.tab.settled_elements().await;

        probe.tab.composer().focus().await.unwrap();
        let before = probe.page_time().await;
        for letter in TYPED.chars() {
            probe.tab.write(&letter.to_string()).await;
            probe
                .tab
                .evaluate("new Promise(requestAnimationFrame)")
                .await;
        }
        let keystroke = (probe.page_time().await - before) / TYPED.len() as u32;

        tokio::join!(
            probe.streamed("stream_0"),
            scenario.host.prompt(&id, STREAM)
        );
        let before = probe.page_time().await + host_time(&scenario.host);
        probe.streamed(&last_word("stream")).await;
        let delta = (probe.page_time().await + host_time(&scenario.host) - before) / deltas;

        let [start, open, keystroke, delta] = [
            percentile(&mut starts, 50),
            percentile(&mut opens, 50),
            keystroke,
            delta,
        ]
        .map(|time| time.as_secs_f64() * 1000.0);
        result = ([start, open, elements as f64, keystroke, delta], first_open);
    })
    .await;
    result
}
