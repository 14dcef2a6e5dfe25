//! Approval and question cards, and the permissions that call for them.

use countersign_e2e::{Device, Fault, Reply, SERVER_FILE, Scenario};
use serde_json::json;

use crate::ASK;
use crate::layout::are_in_reach;

fn install(expects: &str) -> Reply {
    let arguments = json!({
        "command": "echo installed >> log",
        "access": "full",
        "reason": "It installs a system package.",
    });
    Reply::to(expects).calls("Bash", arguments)
}

fn question() -> Reply {
    let choices = json!([{"label": "9090", "description": "As you said."}, {"label": "From PORT"}]);
    Reply::to(ASK).calls(
        "AskUserQuestion",
        json!({"question": "Which **port** should it use?", "choices": choices}),
    )
}

#[tokio::test]
async fn leaving_the_sandbox_is_allowed_once_then_always_and_then_taken_back() {
    let replies = [
        install(ASK),
        install(""),
        install(""),
        Reply::to("").says("Done."),
        install("again"),
    ];
    Scenario::run(replies, async |scenario| {
        let (tab, _) = scenario.begin(ASK).await;
        tab.sees("Allow once").await;
        tab.golden("approval-command").await;
        tab.click("Allow once").await;
        tab.sees("Allowed").await;

        tab.click("Always in this workspace").await;
        tab.sees("Done.").await;
        tab.golden("approval-allowed").await;
        assert_eq!(scenario.host.file("log"), "installed\n".repeat(3));

        scenario.restart_host().await;
        tab.come_online().await;
        tab.click("Permissions: Workspace").await;
        tab.golden_of("permissions", "dialog").await;

        tab.click("Stop allowing").await;
        tab.sees_no("Stop allowing").await;
        tab.click("Close").await;
        tab.send("again").await;
        tab.sees("Allow once").await;
    })
    .await;
}

#[tokio::test]
async fn under_ask_an_edit_shows_its_diff_and_only_its_buttons_settle_it() {
    let edit = json!({"path": "src/server.rs", "old_string": "8080", "new_string": "9090"});
    let replies = [
        Reply::to(ASK).calls("Edit", edit),
        Reply::to("Use 9091.").says("Understood."),
        Reply::to("ok").says("Right."),
    ];

    Scenario::run(replies, async |scenario| {
        let tab = scenario.sign_in(Device::DESKTOP).await;
        tab.click("Permissions: Workspace").await;
        tab.page
            .locator("dialog .option")
            .first()
            .click(None)
            .await
            .unwrap();
        tab.click("Close").await;
        tab.send(ASK).await;
        tab.sees("Change this file?").await;

        tab.send("ok").await;
        tab.has_stored_commands(0).await;
        scenario
            .host
            .until(&tab.session_id().await, "/inbox/0/text", "ok")
            .await;
        tab.golden("approval-diff").await;

        tab.click("Deny").await;
        tab.fill("Why not, or what instead? (optional)", "Use 9091.")
            .await;
        tab.click("Deny").await;
        tab.sees("Right.").await;
        tab.golden("approval-denied").await;
        assert!(scenario.model.new_messages(2).await[0].starts_with("tool: The user denied this"));
        assert_eq!(scenario.host.file("src/server.rs"), SERVER_FILE);
    })
    .await;
}

#[tokio::test]
async fn an_approval_settles_once_across_devices() {
    let replies = [install(ASK), Reply::to("").says("Done.")];
    Scenario::run(replies, async |scenario| {
        let (tab, id) = scenario.begin(ASK).await;
        let device = Device {
            width: 320,
            height: 568,
            ..Device::PHONE
        };
        let phone = scenario.join(device, &id).await;
        are_in_reach(&phone, ".actions button", 3).await;

        phone.network.set(Fault::Down);
        phone.click("Allow once").await;
        phone.sees("Sending…").await;

        tab.click("Allow once").await;
        tab.sees("Done.").await;
        phone.come_online().await;
        phone.sees("already been decided").await;
        phone.sees("Done.").await;
        assert_eq!(scenario.host.file("log"), "installed\n");
    })
    .await;
}

#[tokio::test]
async fn a_question_outlives_the_host_and_the_run_goes_on_from_its_answer() {
    let replies = [
        question(),
        Reply::to("From PORT\nFall back to 9090.").says("Will do."),
    ];
    Scenario::run(replies, async |scenario| {
        let (tab, _) = scenario.begin_planning(ASK).await;
        tab.fill("Your answer", "Fall back to 9090.").await;
        tab.has_stored_drafts(1).await;
        scenario.restart_host().await;
        tab.reload().await;

        tab.role("radio", "From PORT").click(None).await.unwrap();
        tab.golden("question").await;
        tab.click("Send answer").await;
        tab.sees("Will do.").await;
        tab.golden("question-answered").await;
    })
    .await;
}

#[tokio::test]
async fn an_approval_outlives_the_host_and_its_command_runs_once() {
    let replies = [
        install(ASK).calls("Bash", json!({"command": "cat log"})),
        Reply::to("installed").says("Done."),
    ];
    Scenario::run(replies, async |scenario| {
        let (tab, id) = scenario.begin(ASK).await;
        tab.sees("Allow once").await;
        scenario.restart_host().await;
        scenario.host.until(&id, "/status", "waiting").await;
        assert_eq!(scenario.host.file("log"), "");

        tab.click("Allow once").await;
        tab.come_online().await;
        tab.sees("Done.").await;
        assert_eq!(scenario.host.file("log"), "installed\n");

        let body = json!({"sessionId": id, "allow": false});
        let again = scenario.host.try_call("approval.decide", &body).await;
        assert_eq!(again.body["code"], "already_settled");
    })
    .await;
}

#[tokio::test]
async fn the_message_box_answers_a_question_and_stop_withdraws_a_card() {
    let replies = [question(), install("The user answered:\n8443")];
    Scenario::run(replies, async |scenario| {
        let (tab, _) = scenario.begin(ASK).await;
        tab.sees("Needs your answer").await;
        tab.send("8443").await;
        tab.sees("Allow once").await;

        tab.click("Stop").await;
        tab.sees("Not decided").await;
        assert_eq!(scenario.host.file("log"), "");
    })
    .await;
}
