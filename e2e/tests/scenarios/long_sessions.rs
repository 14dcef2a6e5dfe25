//! A page holds only the end of a long session, and must work as if it held all of it.

use countersign_e2e::{
    Device, Fault, Fixture, Host, Model, Reply, Scenario, last_word, long_reply,
};
use serde_json::json;

#[tokio::test]
async fn the_task_bar_and_the_up_arrow_reach_past_what_is_loaded() {
    let replies = [
        Reply::to("Begin").calls("TaskCreate", json!({"title": "Count in cents"})),
        Reply::to("Created task")
            .says(&long_reply(1, 30))
            .calls("Read", json!({"path": "AGENTS.md"})),
        Reply::to("Keep functions short")
            .says("Still going.")
            .held(),
    ];
    Scenario::run(replies, async |scenario| {
        let id = scenario.host.start_session("Begin the work").await;
        scenario.model.request(3).await;
        let tab = scenario.join(Device::DESKTOP, &id).await;
        tab.until_true(
            "document.querySelector('.dock .task-title')?.textContent.trim() === 'Count in cents'",
        )
        .await;
        assert_eq!(
            tab.evaluate("document.querySelectorAll('.message, .checklist').length")
                .await,
            0
        );

        tab.compose_and_press("", "ArrowUp").await;
        tab.has_draft("Begin the work").await;
    })
    .await;
}

#[tokio::test]
async fn a_page_that_has_missed_much_gets_only_the_end() {
    let model = Fixture::by_rule(|request| {
        let messages = request["messages"].as_array().unwrap().len();
        Reply::default().says(&long_reply(messages, 10))
    });
    Scenario::run(model, async |scenario| {
        let (tab, id) = scenario.begin("Begin").await;
        tab.settled_elements().await;
        tab.network.set(Fault::Down);
        tab.sees_no("Connected").await;

        for _ in 0..25 {
            scenario.host.prompt(&id, "More").await;
        }
        scenario.host.until(&id, "/status", "idle").await;

        let request = scenario.model.request(26).await;
        let last = last_word(request["messages"].as_array().unwrap().len());
        tab.come_online().await;
        tab.until_true(&format!("document.body.textContent.includes('{last}')"))
            .await;
        assert_eq!(
            tab.evaluate("document.querySelectorAll('.reply').length")
                .await,
            2
        );

        let session = scenario
            .host
            .call("session.get", json!({"sessionId": id}))
            .await;
        assert_eq!(
            session["transcript"].as_array().unwrap().len(),
            52,
            "a script still gets a whole page"
        );
    })
    .await;
}

#[tokio::test]
async fn after_a_restart_a_rewind_still_hides_what_is_megabytes_before_it() {
    let model = Model::start(Fixture::by_rule(|_| {
        Reply::default().says(&"a".repeat(600_000))
    }))
    .await;
    let mut host = Host::start(model.flags_with("--context-window=9000000")).await;
    let id = host.start_session("Kept").await;
    for _ in 0..3 {
        host.prompt(&id, "Taken back").await;
    }
    host.until(&id, "/status", "idle").await;

    let timeline = host.call("session.changes", json!({"sessionId": id})).await;
    let body = json!({"sessionId": id, "turn": timeline["turns"][1]["turn"], "conversation": true});
    host.call("session.rewind", body).await;

    host.restart().await;
    host.prompt(&id, "Go on").await;
    let request = model.request(5).await.to_string();
    assert!(request.contains("Kept") && !request.contains("Taken back"));
}
