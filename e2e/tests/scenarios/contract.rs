//! Holding the agent to its plan: amendments, checks and the report.

use countersign_e2e::{Device, Reply, Scenario};
use serde_json::{Value, json};

use crate::{APPROVED, ASK, CHECK, SCREENS, bash, change_port, contract, slow_command};

fn write(expects: &str, path: &str) -> Reply {
    Reply::to(expects).calls("Write", json!({"path": path, "content": "9090\n"}))
}

/// Adds a call that marks a step of the plan as completed.
pub fn tick(reply: Reply, task: usize) -> Reply {
    reply.calls("TaskUpdate", json!({"id": task, "status": "completed"}))
}

/// Starts a session in plan mode, approves its plan once that has been rehearsed, and returns the
/// session's id.
pub async fn approved(scenario: &Scenario) -> String {
    let id = scenario.host.start_planning(ASK).await;
    scenario.host.until_rehearsed(&id).await;
    scenario.host.prompt(&id, "ok").await;
    id
}

/// Returns the path and the standing of each file in the report.
fn standings(session: &Value) -> Vec<(&str, &str)> {
    let mut standings = Vec::new();
    for file in session["report"]["files"].as_array().unwrap() {
        let path = file["path"].as_str().unwrap();
        let standing = file["standing"].as_str().unwrap();
        standings.push((path, standing));
    }
    standings
}

#[tokio::test]
async fn one_amendment_is_allowed_and_one_refused_and_a_failed_check_is_fixed() {
    for (device, screen) in SCREENS {
        let replies = [
            contract(),
            write(APPROVED, ".port"),
            write("Saved .port", "Makefile"),
            tick(change_port("not in the approved plan", "8080", "9091"), 1),
            Reply::to("").says("Done."),
            tick(change_port("a check failed", "9091", "9090"), 2),
            Reply::to("").says("Fixed."),
        ];
        Scenario::run(replies, async |scenario| {
            let id = approved(scenario).await;
            let tab = scenario.join(device, &id).await;
            tab.sees("Change a file that is not in the plan?").await;
            tab.golden(&format!("amendment-{screen}")).await;
            assert_eq!(scenario.host.file(".port"), "");

            tab.click("Allow").await;
            tab.sees("Makefile").await;
            tab.click("Refuse").await;
            tab.fill("Why not, or what instead? (optional)", "No make here.")
                .await;
            tab.click("Refuse").await;

            let session = scenario
                .host
                .until(&id, "/report/checks/0/outcome", "passed")
                .await;
            assert_eq!(
                standings(&session),
                [(".port", "amended"), ("src/server.rs", "planned")]
            );
            assert_eq!(
                [scenario.host.file(".port"), scenario.host.file("Makefile")],
                ["9090\n", ""]
            );
            assert!(
                scenario
                    .model
                    .new_messages(6)
                    .await
                    .concat()
                    .contains(&format!("failed check: {CHECK}"))
            );
            tab.sees("host’s own records").await;
            tab.golden(&format!("report-{screen}")).await;
        })
        .await;
    }
}

#[tokio::test]
async fn the_report_shows_a_failed_check_and_an_unplanned_file_whatever_the_model_claims() {
    let claim = |expects: &str| {
        Reply::to(expects).says("All checks pass, and I changed only the planned files.")
    };
    let unplanned_work = bash(
        APPROVED,
        "echo secret > extra.txt; echo extra.txt > .gitignore",
    );
    let replies = [
        contract(),
        tick(tick(unplanned_work, 1), 2),
        claim(""),
        claim("a check failed"),
    ];

    Scenario::run(replies, async |scenario| {
        scenario.host.configure("amendments = 'Notice'");
        scenario.restart_host().await;
        let id = approved(scenario).await;
        let check =
            json!({"command": CHECK, "outcome": "failed", "exitCode": 1, "before": "failed"});
        let session = scenario.host.until(&id, "/report/checks/0", check).await;
        assert_eq!(
            standings(&session),
            [(".gitignore", "unplanned"), ("extra.txt", "unplanned")]
        );
        assert_eq!(session["status"], json!("idle"));
        assert_eq!(
            session["report"]["untouched"],
            json!(["src/server.rs", "docs/port.md"])
        );

        let tab = scenario.join(Device::DESKTOP, &id).await;
        tab.sees("Changed outside the plan: .gitignore, extra.txt")
            .await;
        tab.golden_of("report-false-claim", "article[aria-label=Report]")
            .await;
    })
    .await;
}

#[tokio::test]
async fn what_the_user_saved_during_a_command_is_reverted_only_after_a_preview_and_can_come_back() {
    for (device, screen) in SCREENS {
        let work = "sed -i s/8080/9090/ src/server.rs; mkdir out; touch out/ignored started; \
            until [ -e out/go ]; do sleep 0.02; done";
        let replies = [
            contract(),
            bash(APPROVED, work),
            Reply::to("put back as they were").says("Done."),
        ];

        Scenario::run(replies, async |scenario| {
            scenario
                .host
                .shell("echo out > .gitignore; echo old > '我的 notes.txt'");
            let id = approved(scenario).await;
            scenario.host.until_file_exists("started").await;

            scenario
                .host
                .shell("echo mine > '我的 notes.txt'; touch out/go");
            scenario
                .host
                .until(
                    &id,
                    "/approvals/0/amendment",
                    json!({"paths": ["started", "我的 notes.txt"], "done": true}),
                )
                .await;
            scenario.restart_host().await;
            scenario.host.shell("echo more >> '我的 notes.txt'");

            let tab = scenario.join(device, &id).await;
            tab.click("Revert…").await;
            tab.click_selector("[role=checkbox]:has-text('marked files')")
                .await;
            tab.sees("+ mine").await;
            tab.golden_of(&format!("amendment-revert-{screen}"), ".card.ask")
                .await;

            tab.click("Revert").await;
            scenario
                .host
                .until(&id, "/report/checks/0/outcome", "passed")
                .await;
            assert_eq!(
                scenario.host.shell("cat 我的*; ls -d out/* s*"),
                "old\nout/go\nout/ignored\nsrc\n"
            );

            tab.click("Undo…").await;
            tab.click("Undo").await;
            tab.sees("Undid the rewind. Files restored: 2.").await;
            assert_eq!(scenario.host.file("我的 notes.txt"), "mine\nmore\n");
        })
        .await;
    }
}

#[tokio::test]
async fn a_link_does_not_lead_a_file_tool_past_the_fence_and_a_job_is_watched_too() {
    let job = json!({
        "command": "until [ -e docs/port.md ] && [ ! -L docs/port.md ]; \
            do sleep 0.02; done; touch late",
        "background": true,
    });
    let replies = [
        contract(),
        write(APPROVED, "docs/port.md"),
        change_port("denied", "8080", "9090").calls("Bash", job),
        Reply::to("").says("Done.").held(),
    ];

    Scenario::run(replies, async |scenario| {
        scenario
            .host
            .shell("mkdir docs; touch other; ln -s ../other docs/port.md");
        let id = approved(scenario).await;
        scenario
            .host
            .until(
                &id,
                "/approvals/0/amendment",
                json!({"paths": ["other"], "done": false}),
            )
            .await;

        let body = json!({"sessionId": id, "allow": false});
        scenario.host.call("approval.decide", body).await;
        scenario.model.request(4).await;
        scenario.host.shell("rm docs/port.md; touch docs/port.md");
        scenario.host.until(&id, "/jobs", json!([])).await;
        scenario.model.release();

        scenario
            .host
            .until(&id, "/approvals/0/amendment/paths", json!(["late"]))
            .await;
        let body = json!({"sessionId": id, "allow": true});
        scenario.host.call("approval.decide", body).await;
        scenario
            .host
            .until(&id, "/report/files/0/standing", "amended")
            .await;
    })
    .await;
}

#[tokio::test]
async fn a_run_that_ends_with_steps_open_offers_continue() {
    let replies = [
        contract(),
        tick(change_port(APPROVED, "8080", "9090"), 1),
        Reply::to("").says("Done."),
        tick(slow_command("2. [pending]"), 2),
    ];
    Scenario::run(replies, async |scenario| {
        let id = approved(scenario).await;
        let tab = scenario.join(Device::DESKTOP, &id).await;
        tab.sees("The run ended with 1 step open.").await;
        tab.click("Continue").await;
        tab.sees("Step 2 of 2").await;

        tab.send("/todos").await;
        tab.golden_of("todos", "dialog").await;
        scenario.model.request(4).await;
    })
    .await;
}
