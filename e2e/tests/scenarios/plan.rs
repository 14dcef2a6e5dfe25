//! The plan card, and the four decisions.

use countersign_e2e::{Device, Fault, Reply, SERVER_FILE, Scenario};
use serde_json::{Value, json};

use crate::{APPROVED, ASK, PLAN, SECOND_PLAN, done, plan, tool_names};

fn task(id: u32, status: &str) -> Value {
    json!({"id": id, "status": status})
}

#[tokio::test]
async fn a_change_is_planned_approved_by_button_and_carried_out() {
    let edit = json!({"path": "src/server.rs", "old_string": "8080", "new_string": "9090"});
    let replies = [
        Reply::to(ASK)
            .says("Let me look.")
            .calls("Glob", json!({"pattern": "*.rs"}))
            .calls("Read", json!({"path": "src/server.rs"})),
        Reply::to("127.0.0.1:8080").calls("Edit", edit.clone()),
        Reply::to("Refused: plan mode is on").plans(PLAN),
        Reply::to(APPROVED)
            .calls("Edit", edit)
            .calls("TaskUpdate", task(1, "completed"))
            .calls("TaskUpdate", task(2, "in_progress")),
        Reply::to("Saved src/server.rs")
            .says("Now the check.")
            .calls("Bash", json!({"command": "grep -c 9090 src/server.rs"}))
            .held(),
        Reply::to("1").calls("TaskUpdate", task(2, "completed")),
        Reply::to("Task 2 is completed").says("The server now listens on **9090**."),
    ];

    Scenario::run(replies, async |scenario| {
        let tab = scenario.sign_in(Device::DESKTOP).await;
        tab.golden("new-session").await;
        tab.click("Add").await;
        tab.click("Plan mode").await;
        tab.role("textbox", "Message")
            .fill(ASK, None)
            .await
            .unwrap();
        tab.click("Send").await;
        tab.sees("Needs your approval").await;
        tab.golden("plan-pending").await;
        tab.golden_of("plan-pending-list", "nav .groups").await;
        assert_eq!(scenario.host.file("src/server.rs"), SERVER_FILE);

        tab.approve().await;
        tab.sees("Now the check.").await;
        tab.golden("plan-executing").await;
        scenario.model.release();
        tab.sees("now listens").await;

        tab.unfold("Edited").await;
        tab.unfold("grep -c").await;
        tab.golden("plan-done").await;
        assert_eq!(
            scenario.host.file("src/server.rs"),
            SERVER_FILE.replace("8080", "9090")
        );

        let planning = scenario.model.request(1).await;
        let executing = scenario.model.request(4).await;
        assert_eq!(
            tool_names(&planning),
            [
                "Read",
                "Glob",
                "Grep",
                "Bash",
                "WebFetch",
                "ReadOutput",
                "AskUserQuestion",
                "Agent",
                "ExitPlanMode"
            ]
        );
        assert_eq!(
            tool_names(&executing).join(" "),
            "Read Glob Grep Write Edit Bash JobOutput JobEnd WebFetch ReadOutput \
             AskUserQuestion Agent TaskCreate TaskUpdate AmendPlan McpManager"
        );

        let system_prompt = |request: &Value| request["messages"][0]["content"].to_string();
        let planning = system_prompt(&planning);
        let executing = system_prompt(&executing);
        assert!(planning.contains("# Plan mode") && !executing.contains("# Plan mode"));
        assert!(
            planning.contains("Keep functions short.")
                && executing.contains("Keep functions short.")
        );

        let [result] = &scenario.model.new_messages(4).await[..] else {
            panic!("one result")
        };
        assert!(result.starts_with("tool: The user approved") && result.contains(PLAN));
    })
    .await;
}

#[tokio::test]
async fn ok_approves_and_stays_out_of_the_conversation() {
    Scenario::run([plan(), done()], async |scenario| {
        let (tab, _) = scenario.begin_planning(ASK).await;
        tab.sees("Needs your approval").await;
        tab.send("OK!").await;
        tab.sees("Done.").await;
        tab.golden("plan-approved").await;
        assert!(!scenario.model.request(2).await.to_string().contains("OK!"));
    })
    .await;
}

#[tokio::test]
async fn the_api_approves_and_the_card_settles() {
    Scenario::run([plan(), done()], async |scenario| {
        let (tab, id) = scenario.begin_planning(ASK).await;
        tab.sees("Needs your approval").await;
        let body = json!({"sessionId": id, "kind": "execute"});
        scenario.host.call("plan.decide", body).await;
        tab.sees("Done.").await;
        tab.golden("plan-approved-by-script").await;
    })
    .await;
}

#[tokio::test]
async fn in_chinese_a_phrase_approves() {
    let replies = [
        Reply::to("改用 9090 端口")
            .plans("# 改用 9090 端口\n\n1. 修改 `src/server.rs`。\n2. 运行测试。"),
        Reply::to(APPROVED).says("已完成。"),
    ];
    Scenario::run(replies, async |scenario| {
        let device = Device {
            locale: "zh-CN",
            ..Device::DESKTOP
        };
        let tab = scenario.sign_in(device).await;
        tab.send("/plan 改用 9090 端口").await;
        tab.sees("等待你批准").await;
        tab.golden("chinese-pending").await;

        tab.send("同意").await;
        tab.sees("已完成。").await;
        tab.golden("chinese-approved").await;
    })
    .await;
}

#[tokio::test]
async fn feedback_by_button_or_by_typing_brings_a_new_revision() {
    let replies = [
        plan(),
        Reply::to("Use a variable").plans(SECOND_PLAN),
        Reply::to("ok but not the tests").plans(PLAN),
        done(),
    ];
    Scenario::run(replies, async |scenario| {
        let (tab, _) = scenario.begin_planning(ASK).await;
        tab.click("Refine").await;
        tab.fill("What should change?", "Use a variable").await;
        tab.golden("plan-refining").await;

        tab.click("Send feedback").await;
        tab.sees("Revision 2").await;
        tab.golden("plan-revision-2").await;

        tab.send("ok but not the tests").await;
        tab.sees("Revision 3").await;
        tab.click("More").await;
        tab.click("Approve with notes").await;
        tab.fill("Notes for the agent", "Mind the comments").await;
        tab.approve().await;
        tab.sees("Done.").await;
        let last = scenario.model.request(4).await.to_string();
        assert_eq!(
            [
                "Use a variable",
                "ok but not",
                "Mind the comments",
                APPROVED
            ]
            .map(|text| last.matches(text).count()),
            [1; 4]
        );
    })
    .await;
}

#[tokio::test]
async fn another_plan_runs_nothing() {
    let replies = [
        plan(),
        Reply::to("Propose a different approach").plans(SECOND_PLAN),
    ];
    Scenario::run(replies, async |scenario| {
        let (tab, _) = scenario.begin_planning(ASK).await;
        tab.click("Another plan").await;
        tab.click("Ask for another plan").await;
        tab.sees("Revision 2").await;
        tab.golden("plan-rejected").await;
    })
    .await;
}

#[tokio::test]
async fn exit_by_menu_or_escape_starts_no_turn() {
    let replies = [
        plan(),
        plan(),
        Reply::to("Never carry out that plan").says("Hello."),
    ];
    Scenario::run(replies, async |scenario| {
        let (by_menu, _) = scenario.begin_planning(ASK).await;
        by_menu.click("More").await;
        by_menu.click("Exit plan mode").await;
        by_menu.click("Abandon the plan").await;
        by_menu.sees("abandoned").await;
        by_menu.golden("plan-abandoned").await;

        let (by_key, _) = scenario.begin_planning(ASK).await;
        by_key
            .role("article", "Plan")
            .press("Escape", None)
            .await
            .unwrap();
        by_key.click("Abandon the plan").await;
        by_key.sees("abandoned").await;
        by_key.golden("plan-abandoned").await;

        by_key.send("hi").await;
        by_key.sees("Hello.").await;
    })
    .await;
}

#[tokio::test]
async fn closing_the_pill_sets_the_plan_aside_and_a_new_plan_replaces_it() {
    let replies = [
        plan(),
        Reply::to("not approved yet").says("Okay what?"),
        Reply::to("again").plans(SECOND_PLAN),
    ];
    Scenario::run(replies, async |scenario| {
        let (tab, _) = scenario.begin_planning(ASK).await;
        tab.sees("Needs your approval").await;
        tab.click("Plan").await;
        tab.send("ok").await;
        tab.sees("Okay what?").await;
        tab.golden("plan-set-aside").await;
        assert_eq!(scenario.model.new_messages(2).await[1], "user: ok");

        tab.send("/plan again").await;
        tab.sees("Revision 2").await;
        tab.golden("plan-superseded").await;
    })
    .await;
}

#[tokio::test]
async fn after_a_question_the_button_still_approves() {
    let replies = [
        plan(),
        Reply::to("why step 2?").says("It proves the change."),
        done(),
    ];
    Scenario::run(replies, async |scenario| {
        let (tab, _) = scenario.begin_planning(ASK).await;
        tab.sees("Needs your approval").await;
        tab.send("why step 2?").await;
        tab.sees("Set aside").await;
        tab.golden("plan-offered-again").await;

        tab.approve().await;
        tab.sees("Done.").await;
    })
    .await;
}

#[tokio::test]
async fn a_plain_reply_can_be_used_as_the_plan() {
    let replies = [Reply::to(ASK).says("I would change the port."), done()];
    Scenario::run(replies, async |scenario| {
        let (tab, _) = scenario.begin_planning(ASK).await;
        tab.click("Use as plan").await;
        tab.approve().await;
        tab.sees("Done.").await;
        tab.golden("plan-from-reply").await;
    })
    .await;
}

/// This script lets the hello, the handshake with its subscription, and a ping through. It holds
/// what follows until the test calls `release()`.
const HOLD_COMMANDS: &str = "
    const send = WebSocket.prototype.send, held = [];
    let allowed = 3;
    WebSocket.prototype.send = function (data) { const copy = data.slice(); \
        allowed-- > 0 ? send.call(this, copy) : held.push(() => send.call(this, copy)); };
    window.release = () => { allowed = Infinity; held.forEach((later) => later()); };";

#[tokio::test]
async fn a_reload_keeps_a_pending_card_and_a_decision_that_is_on_its_way() {
    Scenario::run([plan(), done()], async |scenario| {
        let (tab, id) = scenario.begin_planning(ASK).await;
        tab.sees("Needs your approval").await;
        tab.reload().await;
        tab.sees("Needs your approval").await;
        tab.golden("plan-waiting").await;

        tab.network.set(Fault::Down);
        tab.approve().await;
        tab.sees("Approving…").await;
        tab.has_stored_commands(1).await;

        tab.reload().await;
        tab.sees("Try now").await;
        tab.golden("plan-approving-offline").await;

        tab.page.add_init_script(HOLD_COMMANDS).await.unwrap();
        tab.page.goto("about:blank", None).await.unwrap();
        tab.network.set(Fault::None);
        tab.goto(&format!("/session/{id}")).await;
        tab.sees("Move to port 9090").await;
        tab.golden("plan-approving").await;
        scenario.host.until(&id, "/plan/status", "pending").await;

        tab.evaluate("release()").await;
        tab.sees("Done.").await;
        tab.golden("plan-approved").await;
    })
    .await;
}

#[tokio::test]
async fn two_browsers_approve_at_once_and_it_runs_once() {
    Scenario::run([plan(), done()], async |scenario| {
        let (desktop, id) = scenario.begin_planning(ASK).await;
        desktop.sees("Needs your approval").await;
        let latecomer = scenario.join(Device::DESKTOP, &id).await;
        latecomer.golden("plan-waiting").await;

        for tab in [&desktop, &latecomer] {
            tab.network.set(Fault::Down);
            tab.approve().await;
        }
        for tab in [&desktop, &latecomer] {
            tab.come_online().await;
        }

        for tab in [&desktop, &latecomer] {
            tab.sees("Done.").await;
            tab.has_stored_commands(0).await;
            tab.golden_of("plan-approved-transcript", ".transcript")
                .await;
        }
    })
    .await;
}

#[tokio::test]
async fn a_phone_that_was_offline_cannot_approve_an_older_revision() {
    let replies = [plan(), Reply::to("Use a variable").plans(SECOND_PLAN)];
    Scenario::run(replies, async |scenario| {
        let id = scenario.host.start_planning(ASK).await;
        let phone = scenario.join(Device::PHONE, &id).await;
        phone.sees("Needs your approval").await;
        phone.network.set(Fault::Down);
        scenario.host.prompt(&id, "Use a variable").await;
        scenario.host.until(&id, "/plan/revision", 2).await;

        phone.approve().await;
        phone.come_online().await;
        phone.sees("already been decided").await;
        phone.golden("phone-stale-approval").await;
        scenario.host.until(&id, "/plan/status", "pending").await;
    })
    .await;
}

#[tokio::test]
async fn a_new_phones_message_leaves_plan_mode_on_every_screen() {
    let replies = [
        Reply::to(ASK).says("Which file?"),
        Reply::to("The server").says("Thanks."),
    ];
    Scenario::run(replies, async |scenario| {
        let (desktop, id) = scenario.begin_planning(ASK).await;
        desktop.sees("Which file?").await;
        let phone = scenario.join(Device::PHONE, &id).await;
        phone.send("The server").await;
        for tab in [&desktop, &phone] {
            tab.sees("Thanks.").await;
            tab.sees("button \"Plan\"").await;
        }
        assert!(tool_names(&scenario.model.request(2).await).contains(&"ExitPlanMode"));
    })
    .await;
}

#[tokio::test]
async fn a_plan_and_the_sign_in_survive_a_killed_host() {
    Scenario::run([plan(), done()], async |scenario| {
        let (tab, _) = scenario.begin_planning(ASK).await;
        tab.sees("Needs your approval").await;
        scenario.restart_host().await;
        tab.reload().await;
        tab.approve().await;
        tab.sees("Done.").await;
        assert!(scenario.model.new_messages(2).await[0].starts_with("tool: The user approved"));
    })
    .await;
}
