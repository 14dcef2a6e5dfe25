//! From a notification's link to a working Approve button: a phone, a gateway, a long session and many others.

use std::time::Duration;

use bench::{Table, percentile};
use countersign_e2e::{Device, Fixture, Network, Reply, Scenario, Server};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::probe::Probe;
use crate::slow_link;

const BUDGET: Duration = Duration::from_millis(1500);
const OPENINGS: usize = 7;
const CAN_APPROVE: &str = "[...document.querySelectorAll('button:enabled')].some((button) => button.textContent.includes('Approve and start'))";

fn reply(request: &Value) -> Reply {
    let steps: String = (1..=12)
        .map(|step| format!("{step}. Keep the prices of `src/part_{step}.rs` in cents.\n"))
        .collect();
    match request["tools"].to_string().contains("ExitPlanMode") {
        true => Reply::default().plans(&format!("# Count in cents\n\n{steps}")),
        false => Reply::default().says("Noted."),
    }
}

pub async fn measure(table: &mut Table) {
    Scenario::run_in_full_chromium(Fixture::by_rule(reply), async |scenario| {
        for number in 1..100 {
            let id = scenario
                .host
                .session(false, &format!("Session {number}"))
                .await;
            scenario.host.until(&id, "/status", "idle").await;
        }
        let id = scenario.host.long_session(5000).await;
        scenario
            .host
            .call(
                "session.setPlanMode",
                json!({"sessionId": id, "enabled": true}),
            )
            .await;
        scenario.host.prompt(&id, "Count in cents").await;
        scenario.host.until(&id, "/status", "waiting").await;
        let gateway = Server::gateway(&[]).await;
        scenario.dial(&gateway.front.url, &gateway).await;

        let link = watch::channel(slow_link::to(&gateway.front.url).await).1;
        let phone = scenario
            .stranger_at(Device::PHONE, Network::start(link).await)
            .await;
        phone
            .goto(
                scenario
                    .host
                    .link_from(&["pair"])
                    .await
                    .split_once('#')
                    .unwrap()
                    .1,
            )
            .await;
        phone.sees("What should we build?").await;
        let probe = Probe::attach(phone, CAN_APPROVE).await;
        let mut times = Vec::new();
        for _ in 0..OPENINGS {
            probe.leave().await;
            probe
                .send("Emulation.setCPUThrottlingRate", json!({"rate": 4}))
                .await;
            times.push(probe.open(&id).await);
        }
        probe.tab.click("Approve and start").await;
        probe.tab.sees("Noted.").await;

        let (median, slowest) = (percentile(&mut times, 50), percentile(&mut times, 100));
        let result = format!("{median:.2?}, at worst {slowest:.2?}");
        table.check(
            "From a link to Approve, on a phone",
            result,
            format!("{BUDGET:?}"),
            median <= BUDGET,
        );
    })
    .await;
}
