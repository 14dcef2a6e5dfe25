//! Measures the time from a notification's link to a working Approve button. The phone is slow and
//! behind a gateway, and the session is a long one among many.

use std::time::Duration;

use bench::{Budget, Table, percentile};
use countersign_e2e::{Device, Fixture, Host, Network, Reply, Scenario, Server, Tab};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::probe::Probe;
use crate::{add_short_sessions, slow_link};

/// No machine is faster than the link's four round trips. The budget for the rest is in floors.
const ROUND_TRIPS: Duration = Duration::from_millis(600);
const BUDGET: f64 = 90.0;
const OPENINGS: usize = 7;
/// The phone's processor is this many times slower than this machine's.
const CPU_SLOWDOWN: u32 = 4;
const CAN_APPROVE: &str = "[...document.querySelectorAll('button:enabled')]\
    .some((button) => button.textContent.includes('Approve and start'))";

pub async fn measure(table: &mut Table) {
    Scenario::run_in_full_chromium(Fixture::by_rule(reply), async |scenario| {
        add_short_sessions(&scenario.host, 99).await;
        let id = long_session_with_a_pending_plan(&mut scenario.host).await;

        let gateway = Server::gateway(&[]).await;
        scenario.dial(&gateway.front.url, &gateway).await;
        let phone = pair_phone_over_a_slow_link(scenario, &gateway).await;

        let probe = Probe::attach(phone, CAN_APPROVE).await;
        let mut times = Vec::new();
        for _ in 0..OPENINGS {
            probe.leave().await;
            probe
                .send(
                    "Emulation.setCPUThrottlingRate",
                    json!({"rate": CPU_SLOWDOWN}),
                )
                .await;
            times.push(probe.time_opening(&id).await);
        }

        // The button must really work.
        probe.tab.approve().await;
        probe.tab.sees("Noted.").await;

        let median = percentile(&mut times, 50);
        let slowest = percentile(&mut times, 100);
        let budget = Budget::of_floors(BUDGET);
        table.check(
            "From a link to Approve, on a phone",
            format!("{median:.2?}, at worst {slowest:.2?}"),
            format!("{ROUND_TRIPS:?} and {budget}"),
            median <= ROUND_TRIPS + budget.time,
        );
    })
    .await;
}

/// Proposes a plan of twelve steps whenever the model may, and otherwise says "Noted."
fn reply(request: &Value) -> Reply {
    if !request["tools"].to_string().contains("ExitPlanMode") {
        return Reply::default().says("Noted.");
    }

    let mut plan = String::from("# Count in cents\n\n");
    for step in 1..=12 {
        plan += &format!("{step}. Keep the prices of `src/part_{step}.rs` in cents.\n");
    }
    Reply::default().plans(&plan)
}

async fn long_session_with_a_pending_plan(host: &mut Host) -> String {
    let id = host.long_session(5000).await;
    let plan_mode = json!({"sessionId": id, "enabled": true});
    host.call("session.setPlanMode", plan_mode).await;
    host.prompt(&id, "Count in cents").await;
    host.until(&id, "/status", "waiting").await;
    id
}

async fn pair_phone_over_a_slow_link(scenario: &mut Scenario, gateway: &Server) -> Tab {
    let slow_url = watch::Sender::new(slow_link::start(&gateway.front.url).await);
    let network = Network::start(slow_url.subscribe()).await;
    let phone = scenario.new_browser_on(Device::PHONE, network).await;

    let link = scenario.host.link_from(&["pair"]).await;
    phone.open_link(&link).await;
    phone.sees("What should we build?").await;
    phone
}
