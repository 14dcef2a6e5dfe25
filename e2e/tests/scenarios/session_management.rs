//! Keeping sessions: their titles and marks, forks, editing a message, search, and deleting.

use countersign_e2e::{Device, Fixture, Host, Model, Reply, SERVER_FILE, Scenario, Tab};
use serde_json::json;

use crate::{ASK, bash, change_port, slow_command};

/// Presses one of the buttons that show when a message is pointed at.
pub async fn use_row_button(tab: &Tab, text: &str, button: &str) {
    let row = tab.page.locator(format!(
        ".transcript > :is(.message, .reply):has-text({text:?})"
    ));
    row.hover(None).await.unwrap();
    row.locator(format!("[aria-label={button:?}]"))
        .click(None)
        .await
        .unwrap();
}

/// Returns a model that answers "Noted." to everything.
pub fn noted() -> Fixture {
    Fixture::by_rule(|_| Reply::default().says("Noted."))
}

#[tokio::test]
async fn sessions_are_renamed_pinned_archived_and_marked_unread_on_every_device() {
    Scenario::run(noted(), async |scenario| {
        let (tab, first) = scenario.begin("## Fix  the login\nIt fails.").await;
        tab.sees("heading \"Fix the login\"").await;
        tab.pick("Session menu", "Rename").await;
        tab.fill("Title", "<img src=x onerror=alert(1)> 登录").await;
        tab.press_key("Enter").await;
        tab.pick("Session menu", "Pin").await;
        tab.sees("Pinned").await;

        let second = scenario.host.start_session("Second").await;
        let third = scenario.host.start_session("Third").await;
        scenario.host.until(&third, "/status", "idle").await;
        let body = json!({"sessionId": third, "archived": true});
        scenario.host.call("session.update", body).await;
        scenario.host.until(&second, "/status", "idle").await;

        scenario.restart_host().await;
        tab.come_online().await;
        tab.sees("Connected").await;
        tab.sees("Show archived").await;

        tab.evaluate("document.styleSheets[0].insertRule('.session > :first-child > small { display: none }')")
            .await;
        tab.golden_of("session-list", "nav").await;

        let phone = scenario.join(Device::PHONE, &second).await;
        tab.sees_no("Unread").await;
        phone.pick("Session menu", "Archive").await;
        phone
            .until_true("document.querySelector('header .pill')?.textContent === 'Archived'")
            .await;
        phone
            .until_true(
                "[...document.querySelectorAll('.heading > :is(h1, .place, .pill)')]
                    .map((part) => part.getBoundingClientRect())
                    .filter(({ height, bottom }) => height > 0 && bottom <= 52).length === 3",
            )
            .await;
        tab.sees_no("Second").await;

        tab.click("Show archived").await;
        tab.sees("Unread Third").await;
        phone.send("Once more").await;
        tab.sees("Earlier").await;

        let body = json!({"sessionId": first, "title": " \n"});
        let blank = scenario.host.try_call("session.update", &body).await;
        assert_eq!(blank.status, 400);
        assert_eq!(blank.body["code"], json!("invalid"));
    })
    .await;
}

#[tokio::test]
async fn deleting_a_session_ends_its_work_and_leaves_no_byte_of_it() {
    let replies = [
        Reply::to("Keep").says("Kept."),
        bash("quetzalcoatl", "echo xochiquetzal | tee $TMPDIR/note"),
        slow_command("xochiquetzal"),
    ];
    Scenario::run(replies, async |scenario| {
        let kept = scenario.host.start_session("Keep this one").await;
        scenario.host.until(&kept, "/status", "idle").await;
        let id = scenario.host.create_session(json!({})).await;

        // The file says "huitzilopochtli".
        let file = json!({"name": "a.txt", "base64": "aHVpdHppbG9wb2NodGxp"});
        let prompt = json!({
            "sessionId": id,
            "text": "About quetzalcoatl",
            "attachments": [file],
            "requestId": "once",
        });
        scenario.host.call("session.prompt", prompt.clone()).await;
        let tab = scenario.join(Device::DESKTOP, &id).await;
        let phone = scenario.join(Device::PHONE, &id).await;
        tab.sees("until [ -e go ]").await;

        tab.fill("Message", "A draft").await;
        tab.has_stored_drafts(1).await;
        let traces = format!(
            "grep -rlaE 'quetzal|huitzilo' '{}' | wc -l",
            scenario.host.data_dir().display()
        );
        assert_ne!(scenario.host.shell(&traces).trim(), "0");

        tab.pick("Session menu", "Delete").await;
        tab.golden_of("delete", "dialog").await;
        tab.click("Delete").await;
        tab.has_stored_drafts(0).await;
        tab.sees_no("quetzalcoatl").await;
        phone.sees("alert").await;
        phone.sees_no("quetzalcoatl").await;
        scenario.host.until_no_command_runs().await;
        assert_eq!(scenario.host.shell(&traces).trim(), "0");

        scenario.restart_host().await;
        scenario.host.call("session.prompt", prompt).await;
        let response = scenario
            .host
            .try_call("session.get", &json!({"sessionId": id}))
            .await;
        assert_eq!(response.status, 404);

        let answer = scenario
            .host
            .call("session.search", json!({"query": "keep"}))
            .await;
        assert_eq!(answer["hits"][0]["sessionId"], json!(kept));
        scenario
            .host
            .call("session.delete", json!({"sessionId": kept}))
            .await;
        assert_eq!(
            std::fs::read_dir(scenario.host.data_dir().join("checkpoints"))
                .unwrap()
                .count(),
            0
        );
    })
    .await;
}

#[tokio::test]
async fn a_fork_has_the_conversation_up_to_its_message_and_none_of_the_work() {
    let replies = [
        Reply::to("One").says("First."),
        slow_command("Two").says("Second."),
        Reply::to("Two, changed").says("Other."),
        Reply::to("On").says("Yes."),
    ];
    Scenario::run(replies, async |scenario| {
        let (tab, source) = scenario.begin("One").await;
        tab.sees("First.").await;
        tab.send("Two").await;
        tab.sees("until [ -e go ]").await;
        scenario.host.prompt(&source, "Queued").await;

        use_row_button(&tab, "Two", "Fork from here").await;
        tab.sees("heading \"One (fork)\"").await;
        tab.has_draft("Two").await;
        tab.send("Two, changed").await;
        tab.sees("Other.").await;
        let request = scenario.model.request(3).await;
        let after_system_prompt = &request["messages"].as_array().unwrap()[1..];
        let texts: Vec<String> = after_system_prompt
            .iter()
            .map(|message| message["content"].to_string())
            .collect();
        assert!(
            texts.len() == 3 && texts[0].contains("One") && texts[1].contains("First."),
            "{texts:?}"
        );

        tab.goto(&format!("/session/{source}")).await;
        use_row_button(&tab, "Second.", "Fork from here").await;
        tab.sees("heading \"One (fork)\"").await;
        scenario.restart_host().await;
        tab.come_online().await;
        tab.send("On").await;
        tab.sees("Yes.").await;
        tab.golden("fork").await;
        assert_eq!(
            scenario.model.new_messages(4).await,
            ["tool: Not run: the turn ended first.", "user: On"]
        );
        scenario
            .host
            .until(&source, "/inbox/0/text", "Queued")
            .await;
    })
    .await;
}

#[tokio::test]
async fn an_edited_message_takes_the_place_of_the_old_one_and_of_all_that_followed() {
    let replies = [
        change_port(ASK, "8080", "9090"),
        Reply::to("").says("Changed."),
        Reply::to("port 7070").says("Understood."),
    ];
    Scenario::run(replies, async |scenario| {
        let (tab, _) = scenario.begin(ASK).await;
        tab.sees("Changed.").await;
        use_row_button(&tab, ASK, "Edit and resend").await;
        tab.click("Rewind").await;
        tab.has_draft(ASK).await;
        tab.until_true("document.activeElement.matches('.composer textarea')")
            .await;
        tab.sees("Undo").await;

        tab.send("Serve on port 7070").await;
        tab.sees("Understood.").await;

        let request = scenario.model.request(3).await;
        assert!(!request["messages"].to_string().contains("9090"));
        assert_eq!(scenario.host.file("src/server.rs"), SERVER_FILE);
        let answer = scenario
            .host
            .call("session.search", json!({"query": "9090"}))
            .await;
        assert_eq!(answer, json!({"hits": []}));
    })
    .await;
}

#[tokio::test]
async fn a_search_in_chinese_jumps_to_a_hit_pages_back_without_loading_what_lies_between() {
    Scenario::run(noted(), async |scenario| {
        let id = scenario.host.start_session("Message 0").await;
        for number in 1..160 {
            let text = if number == 3 {
                "给<b>接口</b>加上限流器".to_owned()
            } else {
                format!("Message {number}")
            };
            scenario.host.prompt(&id, &text).await;
        }
        scenario.host.until(&id, "/status", "idle").await;

        let tab = scenario.sign_in(Device::DESKTOP).await;
        tab.click("Search").await;
        tab.type_text("\"限流\" (").await;
        tab.sees("option \"Message 0 给<b>接口</b>加上限流器").await;
        tab.press_key("Enter").await;

        let is_in_sight = "((box) => box.top > 50 && box.bottom < 500)\
            (document.querySelector('#hit + .message')?.getBoundingClientRect() ?? {})";
        tab.until_true(&format!(
            "{is_in_sight} && document.querySelector('#hit + .message p')\
            .textContent.includes('限流器')"
        ))
        .await;
        tab.sees("Message 159").await;
        tab.sees_no("Message 60\n").await;

        while tab.evaluate("!!document.querySelector('.older')").await == true {
            let rows = tab
                .evaluate("document.querySelectorAll('.message').length")
                .await;
            tab.click("Show later messages").await;
            tab.until_true(&format!(
                "document.querySelectorAll('.message').length > {rows}"
            ))
            .await;
        }
        assert_eq!(
            tab.evaluate("document.querySelectorAll('.message').length")
                .await,
            json!(160)
        );
    })
    .await;
}

#[tokio::test]
async fn a_fork_is_made_once_and_does_not_bring_looser_permissions_back() {
    let model = Model::start([Reply::to("One").says("First.")]).await;
    let host = Host::start(model.flags()).await;
    let id = host.create_session(json!({"permissions": "full"})).await;
    host.prompt(&id, "One").await;
    let before = host.until(&id, "/transcript/1/text", "First.").await["sequence"].clone();

    let body = json!({"sessionId": id, "permissions": "ask"});
    host.call("session.setPermissions", body).await;

    let request = json!({"sessionId": id, "before": before, "requestId": "fork"});
    let fork = host.call("session.fork", request.clone()).await;
    assert_eq!(host.call("session.fork", request).await, fork);
    assert_eq!(host.call("session.get", fork).await["permissions"], "ask");

    for (body, status) in [
        (json!({"sessionId": id, "before": 1}), 404),
        (json!({"sessionId": id, "before": 999}), 404),
        (json!({"sessionId": "none"}), 404),
    ] {
        assert_eq!(
            host.try_call("session.fork", &body).await.status,
            status,
            "{body}"
        );
    }

    let answer = host.call("session.list", json!({})).await;
    assert_eq!(answer["sessions"].as_array().unwrap().len(), 2);
}
