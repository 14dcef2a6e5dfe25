//! Bad links, closed tabs and full disks.

use countersign_e2e::{Device, Fault, Reply, Scenario};
use serde_json::json;

use crate::session_management::noted;
use crate::{APPROVED, ASK, PLAN};

fn hello() -> Reply {
    Reply::to(ASK).says("Hello.")
}

#[tokio::test]
async fn a_lost_request_and_a_lost_acknowledgement_each_arrive_once() {
    let replies = [
        hello(),
        Reply::to("lost request").says("One."),
        Reply::to("lost answer").says("Two."),
    ];
    Scenario::run(replies, async |scenario| {
        let (tab, id) = scenario.begin(ASK).await;
        tab.sees("Hello.").await;
        for (fault, text, reply) in [
            (Fault::Silent, "lost request", "One."),
            (Fault::AnswersLost, "lost answer", "Two."),
        ] {
            tab.network.set(fault);
            tab.send(text).await;
            tab.sees("Saved on this device").await;
            if fault == Fault::AnswersLost {
                scenario.host.until(&id, "/transcript/5/text", reply).await;
            }
            tab.network.set(Fault::Down);
            tab.reload().await;
            tab.sees(text).await;

            tab.come_online().await;
            tab.sees(reply).await;
            tab.has_stored_commands(0).await;
        }
        tab.golden("arrived-once").await;
    })
    .await;
}

#[tokio::test]
async fn a_link_that_goes_silent_is_noticed_and_recovers_unaided() {
    let replies = [hello(), Reply::to("still there?").says("Yes.")];
    Scenario::run(replies, async |scenario| {
        let (tab, _) = scenario.begin(ASK).await;
        tab.sees("Hello.").await;
        tab.network.set(Fault::Silent);
        tab.send("still there?").await;
        tab.sees("Host unreachable").await;
        tab.golden("offline").await;

        tab.network.set(Fault::None);
        tab.sees("Yes.").await;
        tab.golden("back-online").await;
    })
    .await;
}

#[tokio::test]
async fn a_frozen_page_catches_up_when_it_wakes() {
    let replies = [hello().held(), Reply::to("more").says("Finished.")];
    Scenario::run(replies, async |scenario| {
        let (tab, id) = scenario.begin(ASK).await;
        tab.sees("Hello.").await;
        tab.devtools("Page.setWebLifecycleState", json!({"state": "frozen"}))
            .await;
        tab.network.set(Fault::Down);
        scenario.host.prompt(&id, "more").await;
        scenario.model.release();
        scenario.host.until(&id, "/status", "idle").await;

        tab.network.set(Fault::None);
        tab.devtools("Page.setWebLifecycleState", json!({"state": "active"}))
            .await;
        tab.sees("Finished.").await;
        tab.golden("caught-up").await;
    })
    .await;
}

#[tokio::test]
async fn drafts_and_the_outbox_survive_two_tabs_and_a_closed_one() {
    let replies = [
        hello(),
        Reply::to("from one").says("One."),
        Reply::to("from two").says("Two."),
    ];
    Scenario::run(replies, async |scenario| {
        let (one, id) = scenario.begin(ASK).await;
        let two = scenario.open_another_tab(&one, &id).await;
        two.sees("Hello.").await;
        one.network.set(Fault::Down);
        one.send("from one").await;
        two.sees("from one").await;
        two.has_draft("").await;

        two.send("from two").await;
        one.sees("from two").await;
        one.has_draft("").await;
        one.fill("Message", "half a thought").await;
        two.has_draft("half a thought").await;
        one.page.close().await.unwrap();

        let three = scenario.open_another_tab(&two, &id).await;
        three.has_draft("half a thought").await;
        for tab in [&two, &three] {
            tab.come_online().await;
        }
        three.sees("Two.").await;

        three.goto("/").await;
        three.has_draft("").await;
    })
    .await;
}

#[tokio::test]
async fn a_refused_message_comes_back_to_the_composer_with_the_cause() {
    let replies = [hello().held(), Reply::to("row").says("Next.").held()];
    Scenario::run(replies, async |scenario| {
        let (tab, id) = scenario.begin(ASK).await;
        tab.sees("Hello.").await;
        tab.send("  ").await;
        tab.sees("The message is empty").await;

        for _ in 0..200 {
            scenario.host.prompt(&id, "row").await;
        }
        tab.send("one too many").await;
        tab.sees("The queue is full").await;
        tab.has_draft("one too many").await;

        tab.network.set(Fault::Down);
        tab.compose_and_press("too late", "Control+Enter").await;
        scenario.model.release();
        scenario.model.request(2).await;
        tab.come_online().await;
        tab.sees("had already ended").await;
        tab.has_stored_drafts(1).await;

        tab.reload().await;
        tab.has_draft("too late").await;
    })
    .await;
}

#[tokio::test]
async fn with_browser_storage_full_nothing_is_sent_and_the_text_stays() {
    Scenario::run([hello()], async |scenario| {
        let id = scenario.host.start_session(ASK).await;
        let tab = scenario.new_browser(Device::DESKTOP).await;
        tab.devtools(
            "Storage.overrideQuotaForOrigin",
            json!({"origin": tab.network.url, "quotaSize": 600_000}),
        )
        .await;
        tab.open_link(&scenario.host.printed_link).await;
        tab.sees("Connected").await;

        tab.goto(&format!("/session/{id}")).await;
        tab.sees("Hello.").await;

        let mut random = fastrand::Rng::with_seed(1);
        let mut text = String::new();
        for index in 0..1_000_000 {
            let character = if index % 50 == 25 {
                ' '
            } else {
                random.alphanumeric()
            };
            text.push(character);
        }

        tab.send(&text).await;
        tab.sees("This browser could not save that").await;
        tab.has_draft(&text).await;
    })
    .await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn with_the_hosts_disk_full_nothing_is_acknowledged_and_nothing_is_lost() {
    let replies = [hello().held(), Reply::to("keep me").says("Kept.")];
    Scenario::run(replies, async |scenario| {
        let (tab, id) = scenario.begin(ASK).await;
        tab.sees("Hello.").await;
        scenario.host.set_disk_full(true);
        scenario.model.release();
        tab.sees("The host cannot write to its disk").await;

        tab.send("keep me").await;
        tab.sees("The host could not save that").await;
        tab.has_draft("keep me").await;
        let body = json!({"sessionId": id, "text": "no"});
        assert_eq!(
            scenario.host.try_call("session.prompt", &body).await.status,
            507
        );

        scenario.host.set_disk_full(false);
        tab.sees_no("The host cannot write to its disk").await;
        tab.composer().press("Enter", None).await.unwrap();
        tab.sees("Kept.").await;
        scenario
            .host
            .until(&id, "/transcript/1/text", "Hello.")
            .await;
    })
    .await;
}

#[tokio::test]
async fn unsent_feedback_and_edits_survive_a_reload_and_a_decision_made_elsewhere() {
    let replies = [
        hello().plans(PLAN).held(),
        Reply::to(APPROVED).says("Started.").held(),
    ];
    Scenario::run(replies, async |scenario| {
        let (tab, id) = scenario.begin_planning(ASK).await;
        scenario.host.prompt(&id, "a row").await;
        tab.click("More").await;
        tab.click("Edit").await;
        tab.fill("Edit the queued text", "half an edit").await;
        scenario.model.release();
        tab.click("Refine").await;
        tab.fill("What should change?", "half a thought").await;
        tab.has_stored_drafts(2).await;

        tab.reload().await;
        tab.sees("half a thought").await;
        tab.sees("half an edit").await;

        let body = json!({"sessionId": id, "kind": "execute"});
        scenario.host.call("plan.decide", body).await;
        tab.has_draft("half a thought").await;
        tab.sees("Started.").await;
    })
    .await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_first_message_comes_back_if_its_session_cannot_be_created() {
    Scenario::run([hello()], async |scenario| {
        let tab = scenario.sign_in(Device::DESKTOP).await;
        scenario.host.set_disk_full(true);
        tab.send(ASK).await;
        tab.sees("The host could not save that").await;
        tab.sees("What should we build?").await;
        tab.has_draft(ASK).await;

        scenario.host.set_disk_full(false);
        tab.click("Send").await;
        tab.sees("Hello.").await;
    })
    .await;
}

/// This script keeps the storage busy until `window.isFree` is set.
const HOLD_STORAGE: &str = "new Promise((held) => {
    indexedDB.open('countersign').onsuccess = ({target}) => {
        const store = target.result.transaction('records', 'readwrite').objectStore('records');
        const hold = () => {
            held(true);
            if (!window.isFree) store.get('').onsuccess = hold;
        };
        store.get('').onsuccess = hold;
    };
})";

/// This script drops the page's short timers, as if the page were too busy to run them.
const DROP_SHORT_TIMERS: &str = "window.usualTimeout = setTimeout.bind(window);
    window.setTimeout = (action, wait) => (wait < 100 ? 0 : usualTimeout(action, wait)); true";

#[tokio::test]
async fn while_storage_is_slow_a_sent_message_still_leaves_the_box_before_the_next_key() {
    Scenario::run(noted(), async |scenario| {
        let (tab, _) = scenario.begin("First").await;
        tab.sees("Noted.").await;
        tab.until_true("!document.querySelector('.spinner')").await;
        tab.evaluate(HOLD_STORAGE).await;

        tab.send("Second").await;
        tab.has_draft("").await;
        tab.sees("Second").await;

        tab.evaluate(DROP_SHORT_TIMERS).await;
        tab.send("Third").await;
        tab.type_text("next").await;
        tab.has_draft("next").await;
        assert_eq!(scenario.model.requests().len(), 1);

        tab.evaluate("window.setTimeout = usualTimeout; window.isFree = true")
            .await;
        assert_eq!(scenario.model.new_messages(2).await, ["user: Second"]);
        assert_eq!(scenario.model.new_messages(3).await, ["user: Third"]);
        tab.has_stored_commands(0).await;
        tab.reload().await;
        tab.has_draft("next").await;
    })
    .await;
}
