//! Real packet loss and dying servers between a phone and a host that takes no inbound connection.

use std::time::Duration;

use countersign_e2e::{Fixture, Namespace, Network, Reply, Scenario, Server, Tab, eventually};
use serde_json::Value;
use tokio::sync::watch;

use crate::{APPROVED, PLAN, bash};

fn model(request: &Value) -> Reply {
    match request["messages"].as_array().unwrap().last().unwrap()["content"]
        .as_str()
        .unwrap()
    {
        last if last.contains(APPROVED) => bash("", "echo ran >> log"),
        last if last.contains("Change it") => Reply::default().plans(PLAN),
        last if last.contains("Still there?") => Reply::default().says("Still here."),
        _ => Reply::default().says("Done."),
    }
}

/// Moves the host to its own machine, from where it dials `gateway`. Gives the URL that it dials.
async fn move_host(
    scenario: &mut Scenario,
    machine: &Namespace,
    gateway: &Server,
    address: watch::Receiver<String>,
) -> String {
    let model = Network::start_on(
        Namespace::OUTSIDE,
        watch::channel(scenario.model.url.clone()).1,
    )
    .await;
    let front = Network::start_on(Namespace::OUTSIDE, address).await;
    scenario.host.flags = ["--base-url", &model.url, "--model", "scripted"]
        .map(str::to_owned)
        .to_vec();
    scenario.host.launcher = machine.launcher();
    scenario.dial(&front.url, gateway).await;
    front.url
}

async fn get_plan(phone: &Tab) {
    phone.goto("/").await;
    phone.sees("What should we build?").await;
    phone.send("/plan Change it").await;
    phone.sees("Needs your approval").await;
}

async fn has_run(scenario: &Scenario, times: usize) {
    eventually(async || {
        Some(scenario.host.file("log"))
            .filter(|log| log.lines().count() != times)
            .map_or(Ok(()), Err)
    })
    .await;
}

async fn ends(scenario: &Scenario, phone: &Tab, executions: usize) {
    phone.sees("Done.").await;
    phone.has_stored(0).await;
    assert_eq!(scenario.host.file("log"), "ran\n".repeat(executions));
}

#[tokio::test]
async fn m7_loss_a_partition_and_a_killed_gateway_each_end_with_one_execution() {
    let Some(machine) = Namespace::enter().await else {
        return;
    };
    Scenario::run(Fixture::by_rule(model), async |scenario| {
        let mut gateway = Server::gateway(&[]).await;
        let url = move_host(scenario, &machine, &gateway, gateway.url.subscribe()).await;
        let (phone, all, some) = (
            scenario.pair_phone(&gateway, &[]).await,
            Some((url.as_str(), 100)),
            Some((url.as_str(), 15)),
        );

        machine.filter(some, some).await;
        get_plan(&phone).await;
        phone.click("Approve and start").await;
        ends(scenario, &phone, 1).await;

        machine.filter(None, None).await;
        get_plan(&phone).await;
        machine.filter(all, all).await;
        let minute = tokio::time::sleep(Duration::from_secs(60));
        phone.click("Approve and start").await;
        phone.send("Still there?").await;
        phone.sees("Host unreachable").await;
        minute.await;
        phone.sees("Approving…").await;
        phone.sees("Saved on this device").await;
        has_run(scenario, 1).await;
        machine.filter(None, None).await;
        phone.sees("Still here.").await;
        ends(scenario, &phone, 2).await;

        // The approval arrives, and its receipt dies with the gateway.
        get_plan(&phone).await;
        machine.filter(all, None).await;
        phone.click("Approve and start").await;
        has_run(scenario, 3).await;
        gateway.restart().await;
        phone.has_stored(1).await;
        machine.filter(None, None).await;
        ends(scenario, &phone, 3).await;
    })
    .await;
}

#[tokio::test]
async fn with_two_gateways_on_nats_killing_nats_or_either_gateway_loses_nothing() {
    let Some(machine) = Namespace::enter().await else {
        return;
    };
    Scenario::run(Fixture::by_rule(model), async |scenario| {
        let mut nats = Server::nats().await;
        let (mut near, mut far) = (
            Server::gateway_on(&nats).await,
            Server::gateway_on(&nats).await,
        );
        // A load balancer.
        let (balancer, address) = watch::channel(far.front.url.clone());
        let url = move_host(scenario, &machine, &far, address).await;
        let phone = scenario.pair_phone(&near, &[]).await;

        for (round, victim) in (1..).zip(["NATS", "the phone's gateway", "the host's gateway"]) {
            get_plan(&phone).await;
            machine.filter(Some((&url, 100)), None).await;
            phone.click("Approve and start").await;
            has_run(scenario, round).await;
            match victim {
                "NATS" => nats.kill().await,
                "the phone's gateway" => near.kill().await,
                _ => {
                    balancer.send_replace(near.front.url.clone());
                    far.kill().await;
                }
            }
            phone.has_stored(1).await;
            machine.filter(None, None).await;
            match victim {
                "NATS" => nats.restart().await,
                "the phone's gateway" => near.restart().await,
                _ => near.reports("countersign_hosts 1").await,
            }
            ends(scenario, &phone, round).await;
        }
    })
    .await;
}
