//! Checks that cost follows what is on screen, and not the length of the history.

use std::time::{Duration, Instant};

use bench::{Table, percentile};
use countersign_e2e::{Device, Fixture, Host, Reply, Scenario, last_word, long_reply};
use serde_json::Value;

use crate::add_short_sessions;
use crate::probe::{Probe, shows};

const RESTARTS: usize = 15;
const TYPED: &str =
    "Now round the totals once, at the very end, and say which orders would change because of it.";
/// The message to which the model streams a long reply.
const ASK_FOR_STREAM: &str = "Write at length";
const PACE: Duration = Duration::from_millis(10);

/// How much a host has stored.
struct Size {
    /// The length of the session that is opened.
    messages: usize,
    sessions: usize,
}

struct Costs {
    /// The first opening has no saved state to start from, as after an upgrade.
    first_opening: Duration,
    start_up: Duration,
    opening: Duration,
    elements: usize,
    keystroke: Duration,
    delta: Duration,
}

/// One row of the table.
struct Measure {
    name: &'static str,
    unit: &'static str,
    figure: fn(&Costs) -> f64,
}

const MEASURES: [Measure; 5] = [
    Measure {
        name: "Start-up",
        unit: "ms",
        figure: |costs| milliseconds(costs.start_up),
    },
    Measure {
        name: "Opening a session after a restart",
        unit: "ms",
        figure: |costs| milliseconds(costs.opening),
    },
    Measure {
        name: "The DOM",
        unit: "elements",
        figure: |costs| costs.elements as f64,
    },
    Measure {
        name: "A keystroke, page's CPU",
        unit: "ms",
        figure: |costs| milliseconds(costs.keystroke),
    },
    Measure {
        name: "A delta, page's and host's CPU",
        unit: "ms",
        figure: |costs| milliseconds(costs.delta),
    },
];

pub async fn measure(table: &mut Table) {
    let small = costs_at(Size {
        messages: 500,
        sessions: 100,
    })
    .await;
    let medium = costs_at(Size {
        messages: 5000,
        sessions: 100,
    })
    .await;
    let large = costs_at(Size {
        messages: 50_000,
        sessions: 100,
    })
    .await;
    compare(
        table,
        "500, 5,000 and 50,000 messages",
        &[&small, &medium, &large],
    );

    let many_sessions = costs_at(Size {
        messages: 500,
        sessions: 1000,
    })
    .await;
    compare(table, "100 and 1,000 sessions", &[&small, &many_sessions]);

    table.note(
        "Opening a session once after an upgrade: 500, 5,000 and 50,000 messages",
        format!(
            "{:.0?}, {:.0?}, {:.0?}",
            small.first_opening, medium.first_opening, large.first_opening
        ),
    );
}

/// Prints each measure at growing sizes, and checks its growth from each size to the next.
fn compare(table: &mut Table, sizes: &str, costs: &[&Costs]) {
    for measure in MEASURES {
        let figures: Vec<f64> = costs.iter().copied().map(measure.figure).collect();
        let shown: Vec<String> = figures.iter().copied().map(show_figure).collect();
        table.check_growth(
            &format!("{}: {sizes}", measure.name),
            format!("{} {}", shown.join(", "), measure.unit),
            &figures,
        );
    }
}

fn show_figure(figure: f64) -> String {
    if figure < 20.0 {
        format!("{figure:.2}")
    } else {
        format!("{figure:.0}")
    }
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

async fn costs_at(size: Size) -> Costs {
    let reply = long_reply("stream", 10);
    let deltas = reply.split(' ').count() as u32;
    let model = Fixture::by_rule(move |request: &Value| {
        if request["messages"].to_string().contains(ASK_FOR_STREAM) {
            Reply::default().says(&reply).paced(PACE).held()
        } else {
            Reply::default().says("Noted.")
        }
    });

    let mut costs = None;
    Scenario::run_in_full_chromium(model, async |scenario| {
        add_short_sessions(&scenario.host, size.sessions - 1).await;
        let id = scenario.host.long_session(size.messages).await;
        scenario.follow_host();

        let tab = scenario.sign_in(Device::DESKTOP).await;
        let probe = Probe::attach(tab, &shows(&last_word(size.messages))).await;
        probe.leave().await;
        let first_opening = probe.time_opening(&id).await;

        let mut start_ups = Vec::new();
        let mut openings = Vec::new();
        for _ in 0..RESTARTS {
            probe.leave().await;
            scenario.kill_host().await;
            let start = Instant::now();
            scenario.restart_host().await;
            start_ups.push(start.elapsed());
            openings.push(probe.time_opening(&id).await);
        }

        let elements = probe.tab.settled_elements().await;
        let keystroke = time_typing(&probe).await / TYPED.len() as u32;
        let delta = time_streaming(&probe, &scenario.host, &id).await / deltas;
        costs = Some(Costs {
            first_opening,
            start_up: percentile(&mut start_ups, 50),
            opening: percentile(&mut openings, 50),
            elements,
            keystroke,
            delta,
        });
    })
    .await;
    costs.unwrap()
}

/// Returns the page's processor time for typing a message, with a frame drawn after each letter.
async fn time_typing(probe: &Probe) -> Duration {
    probe.tab.composer().focus().await.unwrap();

    let before = probe.page_time().await;
    for letter in TYPED.chars() {
        probe.tab.type_text(&letter.to_string()).await;
        probe
            .tab
            .evaluate("new Promise(requestAnimationFrame)")
            .await;
    }
    probe.page_time().await - before
}

/// Returns the page's and the host's processor time for a reply, from its first words to its last.
async fn time_streaming(probe: &Probe, host: &Host, session_id: &str) -> Duration {
    tokio::join!(
        probe.until_streamed("stream_0"),
        host.prompt(session_id, ASK_FOR_STREAM)
    );

    let before = probe.page_time().await + host.processor_time();
    probe.until_streamed(&last_word("stream")).await;
    probe.page_time().await + host.processor_time() - before
}
