//! What someone who is new to the app meets on a phone.

use countersign_e2e::{Device, Reply, Scenario};
use serde_json::json;

use crate::phone_review::{
    comment_on, scripted, starts_at_top, ten_files_and_a_failure, until_reported,
};
use crate::review::comment_on_step;
use crate::{ASK, bash, plan, tool_names};

#[tokio::test]
async fn plan_mode_is_one_tap_away_and_settings_offer_no_enter_key() {
    Scenario::run([plan()], async |scenario| {
        let phone = scenario.sign_in(Device::PHONE).await;
        phone.click("Plan").await;
        phone.send(ASK).await;
        assert!(!tool_names(&scenario.model.request(1).await).contains(&"Edit"));
        phone.sees("Approve and start").await;

        phone.click("Show sessions").await;
        phone.click("Settings").await;
        phone.sees("combobox \"Theme\"").await;
        phone.sees_no("combobox \"Enter").await;
    })
    .await;
}

#[tokio::test]
async fn after_stop_one_tap_asks_the_agent_to_go_on() {
    let replies = [
        Reply::to(ASK).says("Half a thou").held(),
        Reply::to("Go on from where you were stopped.").says("The rest."),
    ];
    Scenario::run(replies, async |scenario| {
        let phone = scenario.sign_in(Device::PHONE).await;
        phone.send(ASK).await;
        phone.sees("Half a thou").await;
        phone.click("Stop").await;
        phone.click("Go on").await;
        phone.sees("The rest.").await;
        phone.sees_no("button \"Go on\"").await;
    })
    .await;
}

#[tokio::test]
async fn the_bar_sends_a_comment_on_a_plan_whose_buttons_are_out_of_sight() {
    let steps: String = (1..=40).map(|n| format!("{n}. Do part {n}\n")).collect();
    let terms = json!({"plan": format!("# A long plan\n\n{steps}"), "files": ["src/**"]});
    let replies = [
        Reply::to(ASK).calls("ExitPlanMode", terms),
        Reply::to("Not this part.").says("Which one, then?"),
    ];
    Scenario::run(replies, async |scenario| {
        let id = scenario.host.start_planning(ASK).await;
        let phone = scenario.join(Device::PHONE, &id).await;
        comment_on_step(&phone, 2, "Not this part.").await;
        phone.click("Send comments").await;
        phone.sees("Which one, then?").await;
    })
    .await;
}

#[tokio::test]
async fn the_notes_of_a_refused_approval_go_with_the_next() {
    let replies = [
        plan(),
        Reply::to("Use double quotes.").says("Noted.").held(),
    ];
    Scenario::run(replies, async |scenario| {
        let (tab, _) = scenario.begin_planning(ASK).await;
        let domains = "Domains that it may use, and ports as 127.0.0.1:5432, one to a line";
        tab.pick("More", "Edit the plan").await;
        tab.fill(domains, "https://docs.example.test/api").await;
        tab.click("Done").await;
        tab.pick("More", "Approve with notes").await;
        tab.type_text("Use double quotes.").await;
        tab.click("Approve and start").await;
        tab.sees("alert").await;

        tab.until_true("document.querySelector('#open-plan .actions textarea')?.value === 'Use double quotes.'")
            .await;
        tab.has_draft("").await;
        tab.press_key("Escape").await;
        tab.pick("More", "Edit the plan").await;
        tab.click("Discard edits").await;
        tab.pick("More", "Approve with notes").await;
        tab.click("Approve and start").await;
        tab.sees("Noted.").await;
    })
    .await;
}

#[tokio::test]
async fn the_commit_form_names_a_failed_check_and_an_unsent_comment() {
    Scenario::run(scripted(ten_files_and_a_failure()), async |scenario| {
        let (phone, _) = until_reported(scenario, Device::PHONE).await;
        phone.click("Review 10 files").await;
        comment_on(&phone, "README.md", "Mention PORT.").await;
        phone.has_stored_drafts(1).await;
        phone.reload().await;

        phone.click("Commit").await;
        phone.sees("A check or the last run failed.").await;
        phone.sees("Your comment on a line has not been sent").await;
    })
    .await;
}

#[tokio::test]
async fn a_message_that_was_begun_before_a_question_can_still_be_queued() {
    let question = json!({"question": "Drop the old port?"});
    let replies = [
        Reply::to(ASK).calls("AskUserQuestion", question).held(),
        Reply::to("No.").says("Kept."),
        Reply::to("Yes, and update the changelog").says("Updated."),
    ];
    Scenario::run(replies, async |scenario| {
        let phone = scenario.sign_in(Device::PHONE).await;
        phone.send(ASK).await;
        scenario.model.request(1).await;
        phone.fill("Message", "Yes, and update the changelog").await;
        scenario.model.release();
        phone.sees("Drop the old port?").await;

        phone.click("Queue").await;
        phone.has_draft("").await;
        phone.send("No.").await;
        phone.sees("Updated.").await;
    })
    .await;
}

#[tokio::test]
async fn a_comment_that_is_being_typed_outlasts_the_agents_next_edit() {
    let replies = [
        bash(ASK, "echo one > notes.txt"),
        bash("", "printf 'a\\nb\\none\\n' > notes.txt").held(),
        Reply::to("").says("Done."),
    ];
    Scenario::run(replies, async |scenario| {
        let id = scenario.host.start_session(ASK).await;
        let phone = scenario.join(Device::PHONE, &id).await;
        phone.click("Changes").await;
        comment_on(&phone, "notes.txt", "Rename this ").await;
        scenario.model.release();
        phone
            .until_true("document.querySelector('.transcript').textContent.includes('Done.')")
            .await;

        phone.type_text("to uno").await;
        phone
            .until_true("document.activeElement.value === 'Rename this to uno'")
            .await;
    })
    .await;
}

#[tokio::test]
async fn a_commit_takes_a_file_whose_mode_the_agent_changed() {
    let replies = [
        bash(ASK, "chmod +x src/server.rs"),
        Reply::to("").says("Done."),
    ];
    Scenario::run(replies, async |scenario| {
        let host = &scenario.host;
        host.make_repository();
        host.shell("git config user.name Test && git config user.email test@example.test");
        let id = host.start_session(ASK).await;
        host.until(&id, "/status", "idle").await;

        host.call(
            "worktree.commit",
            json!({"sessionId": id, "message": "Run it"}),
        )
        .await;
        host.until(&id, "/status", "idle").await;
        assert!(
            host.shell("git ls-tree HEAD src/server.rs")
                .starts_with("100755")
        );
    })
    .await;
}

#[tokio::test]
async fn the_model_is_told_which_step_was_struck_out() {
    let replies = [
        plan(),
        Reply::to("The user struck out these steps")
            .says("Noted.")
            .held(),
    ];
    Scenario::run(replies, async |scenario| {
        let (tab, _) = scenario.begin_planning(ASK).await;
        tab.click("Step 2").await;
        tab.click("Strike out").await;
        tab.approve().await;
        tab.sees("Noted.").await;
    })
    .await;
}

#[tokio::test]
async fn copy_on_a_command_that_ends_a_reply_is_not_covered_by_fork() {
    let reply = Reply::to(ASK).says("Run this:\n\n```sh\nnpm test\n```");
    Scenario::run([reply], async |scenario| {
        let id = scenario.host.start_session(ASK).await;
        scenario.host.until(&id, "/status", "idle").await;
        let phone = scenario.join(Device::PHONE, &id).await;
        phone.click_selector(".reply p").await;
        phone.button("Copy").tap(None).await.unwrap();
        phone.sees("Copied").await;
    })
    .await;
}

#[tokio::test]
async fn what_the_user_broke_while_the_plan_waited_is_not_blamed_on_the_work() {
    let terms = json!({"plan": "# Wait\n\n1. Wait", "checks": ["test ! -e broken"]});
    let replies = [
        Reply::to(ASK).calls("ExitPlanMode", terms),
        Reply::to("").calls("TaskUpdate", json!({"id": 1, "status": "completed"})),
        Reply::to("").says("Done."),
        Reply::to("a check failed").says("That file is not mine."),
    ];
    Scenario::run(replies, async |scenario| {
        let host = &scenario.host;
        let id = host.start_planning(ASK).await;
        host.until_rehearsed(&id).await;
        host.shell("touch broken");
        host.prompt(&id, "ok").await;
        let session = host.until(&id, "/status", "idle").await;
        assert_eq!(session["report"]["checks"][0]["before"], json!(null));
        assert_eq!(session["report"]["checks"][0]["outcome"], "failed");
    })
    .await;
}

#[tokio::test]
async fn a_long_approval_opens_at_its_question() {
    let command = "echo line\n".repeat(60);
    let call = json!({"command": command, "access": "full", "reason": "To print."});
    Scenario::run([Reply::to(ASK).calls("Bash", call)], async |scenario| {
        let id = scenario.host.start_session(ASK).await;
        let phone = scenario.join(Device::PHONE, &id).await;
        starts_at_top(&phone, ".card.ask").await;
    })
    .await;
}
