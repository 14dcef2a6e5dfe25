//! What the app shows of revoked devices, changed models, shared worktrees and stale reports.

use countersign_e2e::{Device, Fault, Reply, Scenario, Tab};
use serde_json::json;

use super::test_bed::{TWO_STEPS, call, obedient, orders, run, tick_both, write};
use crate::changes::choose_scope;
use crate::tour::audit;
use crate::{ASK, SCREENS, contract};

async fn sign_in_again(scenario: &Scenario, tab: &Tab, id: &str) {
    let link = scenario.host.link_from(&["pair", "--local"]).await;
    tab.page.goto("about:blank", None).await.unwrap();
    tab.network.set(Fault::None);
    tab.open_link(&link).await;
    tab.until_true("!!document.querySelector('.welcome h2')")
        .await;
    tab.goto(&format!("/session/{id}")).await;
}

#[tokio::test]
async fn what_a_revoked_phone_had_not_sent_is_dropped_and_it_says_so() {
    for is_link_opened_first in [false, true] {
        Scenario::run([contract()], async |scenario| {
            let id = scenario.host.start_planning(ASK).await;
            let phone = scenario.join(Device::PHONE, &id).await;
            phone.sees("Approve and start").await;
            phone.network.set(Fault::Down);
            phone.approve().await;
            phone.send("Then deploy it").await;
            phone.has_stored_commands(2).await;

            let device =
                scenario.host.call("device.list", json!({})).await["devices"][0]["id"].take();
            scenario
                .host
                .call("device.revoke", json!({"deviceId": device}))
                .await;

            if is_link_opened_first {
                sign_in_again(scenario, &phone, &id).await;
                phone.sees("what it had not sent was dropped").await;
                audit(&phone, "outbox-dropped").await;
            } else {
                phone.come_online().await;
                phone.sees("what it had not sent was dropped").await;
                phone.has_stored_commands(0).await;
                sign_in_again(scenario, &phone, &id).await;
            }

            phone.has_draft("Then deploy it").await;
            phone.sees("Needs your approval").await;
            phone.reload().await;
            phone.sees("Needs your approval").await;

            let answer = scenario
                .host
                .call("session.get", json!({"sessionId": id}))
                .await;
            assert_eq!(answer["plan"]["status"], "pending");
        })
        .await;
    }
}

#[tokio::test]
async fn the_card_offers_to_take_out_the_file_of_a_struck_step() {
    for (device, _) in SCREENS {
        Scenario::run([contract(), crate::done()], async |scenario| {
            let id = scenario.host.start_planning(ASK).await;
            let tab = scenario.join(device, &id).await;
            tab.click("Step 1").await;
            tab.click("Strike out").await;
            tab.sees("Only struck steps name these files").await;
            audit(&tab, "struck-file").await;

            tab.click("Take them out").await;
            tab.sees_no("Only struck steps").await;
            scenario.host.shell("sed -i s/8080/9090/ src/server.rs");
            tab.approve().await;

            let plan = scenario
                .host
                .until(&id, "/report/checks/0/outcome", "passed")
                .await["plan"]
                .take();
            assert_eq!(plan["files"], json!(["docs/port.md"]));
            assert!(!plan["markdown"].as_str().unwrap().contains("server.rs"));
        })
        .await;
    }
}

#[tokio::test]
async fn a_model_of_the_same_name_at_another_path_is_a_second_model_and_takes_no_session() {
    Scenario::run(obedient(), async |scenario| {
        scenario.host.flags.clear();
        scenario.restart_host().await;
        let tab = scenario.sign_in(Device::DESKTOP).await;
        let connect = async |path: &str| {
            tab.role("combobox", "Provider")
                .select_option("", None)
                .await
                .unwrap();
            tab.fill("Base URL", &format!("{}/{path}/v1", scenario.model.url))
                .await;
            tab.fill("Model", "scripted").await;
            tab.click("Connect").await;
            tab.sees_no("Base URL").await;
        };
        tab.click("Connect a model").await;
        connect("first").await;
        let id = scenario.host.start_session("Hello").await;
        let first = scenario.host.until(&id, "/status", "idle").await["models"]["model"].take();

        tab.click("Settings").await;
        tab.click("Connect a model").await;
        connect("second").await;

        let models = scenario.host.call("model.list", json!({})).await["models"].take();
        assert_eq!(models.as_array().unwrap().len(), 2, "{models}");
        assert_eq!(models[1]["id"], first, "{models}");
    })
    .await;
}

#[tokio::test]
async fn the_picker_says_that_a_sessions_model_is_gone() {
    Scenario::run([Reply::to("Hello").says("Hi.")], async |scenario| {
        let (tab, _) = scenario.begin("Hello").await;
        tab.sees("Hi.").await;
        *scenario.host.flags.last_mut().unwrap() = "another".to_owned();
        scenario.restart_host().await;
        tab.come_online().await;

        tab.send("Go on").await;
        tab.sees("Resume").await;
        audit(&tab, "model-gone").await;
        tab.click("Model and context").await;

        tab.until_true(
            "document.querySelector('dialog select').selectedOptions[0]\
             .text.startsWith('No longer connected')",
        )
        .await;
    })
    .await;
}

#[tokio::test]
async fn clean_up_warns_that_a_fork_shares_the_worktree_and_the_source_then_says_that_it_is_gone() {
    Scenario::run(obedient(), async |scenario| {
        scenario.host.make_repository();
        let id = scenario
            .host
            .call("session.create", json!({"worktree": true}))
            .await["sessionId"]
            .take();
        let id = id.as_str().unwrap();
        scenario
            .host
            .prompt(id, &orders(&[write("new.txt", "work")]))
            .await;
        scenario.host.until(id, "/status", "idle").await;

        let fork = scenario
            .host
            .call("session.fork", json!({"sessionId": id}))
            .await["sessionId"]
            .take();
        let source = scenario.join(Device::DESKTOP, id).await;
        let tab = scenario.join(Device::DESKTOP, fork.as_str().unwrap()).await;

        tab.click("Worktree").await;
        tab.sees("Other sessions work in this worktree: 1").await;
        audit(&tab, "worktree-shared").await;
        let body = json!({"sessionId": fork, "discard": true});
        scenario.host.call("worktree.remove", body).await;

        source
            .sees("Any commits that were not merged are on the branch")
            .await;
    })
    .await;
}

#[tokio::test]
async fn a_report_goes_out_of_date_a_database_is_named_and_a_job_is_asked_about() {
    for (device, screen) in SCREENS {
        Scenario::run(obedient(), async |scenario| {
            scenario
                .host
                .shell("echo '*.db*' > .gitignore; echo rows > dev.db");
            let terms = json!({
                "plan": TWO_STEPS,
                "files": ["a.py", "dev.db"],
                "checks": ["python3 -c 'import a'"],
            });
            let id = scenario
                .host
                .start_planning(&orders(&[call("ExitPlanMode", terms)]))
                .await;
            scenario.host.until_rehearsed(&id).await;

            let work = orders(&[
                run("echo 'port = 1' > a.py; echo more >> dev.db"),
                tick_both(),
            ]);
            let body = json!({"sessionId": id, "kind": "execute", "input": work});
            scenario.host.call("plan.decide", body).await;
            scenario.host.until(&id, "/report/complete", true).await;

            scenario.host.shell("echo 'port =' > a.py");
            let tab = scenario.join(device, &id).await;
            tab.sees("Files have changed since this report.").await;
            tab.golden_of(
                &format!("report-out-of-date-{screen}"),
                "article[aria-label=Report]",
            )
            .await;
            audit(&tab, "report-out-of-date").await;

            let job = call("Bash", json!({"command": "sleep 600", "background": true}));
            scenario.host.prompt(&id, &orders(&[job])).await;
            scenario
                .host
                .until(&id, "/jobs/0/command", "sleep 600")
                .await;
            scenario.host.until(&id, "/status", "idle").await;

            let body = json!({"sessionId": id, "enabled": true});
            scenario.host.call("session.setPlanMode", body).await;
            tab.sees("A job is still running").await;
            audit(&tab, "job-card").await;

            tab.click("End it").await;
            tab.sees("Job ended").await;
            scenario.host.until_no_command_runs().await;

            tab.click("Changes").await;
            choose_scope(&tab, "Turn 2").await;
            tab.click("Rewind…").await;
            tab.sees("A database goes back, with its journal").await;
            audit(&tab, "rewind-database").await;
        })
        .await;
    }
}
