//! What an earlier release stored opens whole. `e2e/fixtures/stored-N` has a database and a browser's records, as
//! that release wrote them: a finished session, and one with a pending plan, a queued message and a draft.

use std::os::unix::fs::PermissionsExt;

use countersign_e2e::{Device, Host, Model, Reply, Scenario, in_repository};
use serde_json::{Value, json};

use crate::{APPROVED, bash};

/// Objects may have gained fields.
fn still_has(now: &Value, before: &Value) {
    match (now, before) {
        (_, Value::Object(fields)) => fields.iter().for_each(|(field, value)| still_has(&now[field], value)),
        (Value::Array(now), Value::Array(before)) if now.len() == before.len() => {
            now.iter().zip(before).for_each(|(now, before)| still_has(now, before))
        }
        _ => assert_eq!(now, before),
    }
}

#[tokio::test]
async fn a_database_and_a_browser_of_format_1_go_on_where_they_were() {
    let stored = |name: &str| std::fs::read(in_repository(&format!("e2e/fixtures/stored-1/{name}"))).unwrap();
    let [sessions, records]: [Value; 2] =
        ["sessions.json", "browser.json"].map(|name| serde_json::from_slice(&stored(name)).unwrap());
    let replies =
        [bash(APPROVED, "echo confined"), Reply::to("confined").says("Done."), Reply::to("Then").says("Later.")];
    Scenario::run(replies, async |scenario| {
        scenario.kill_host().await;
        std::fs::remove_dir_all(scenario.host.data_dir()).unwrap();
        std::fs::create_dir(scenario.host.data_dir()).unwrap();
        std::fs::write(scenario.host.data_dir().join("countersign.db"), stored("countersign.db")).unwrap();
        scenario.restart_host().await;
        for (id, before) in sessions.as_object().unwrap() {
            let now = scenario.host.call("session.get", json!({"sessionId": id})).await;
            still_has(&now, before);
            std::fs::create_dir_all(now["workspace"].as_str().unwrap()).unwrap();
        }

        let hits = scenario.host.call("session.search", json!({"query": "port 9090"})).await;
        assert!(sessions.get(hits["hits"][0]["sessionId"].as_str().unwrap()).is_some(), "{hits}");

        let tab = scenario.stranger(Device::DESKTOP).await;
        tab.goto("/").await;
        tab.sees("Sign in with a link").await;
        tab.store(&records).await;
        tab.reload().await;
        tab.role("link", "Move to port 9090 Plan").click(None).await.unwrap();
        tab.has_draft("Half a thought").await;
        tab.click("Approve and start").await;
        tab.sees("Later.").await;

        let copy = scenario.host.data_dir().join("countersign.db.before-upgrade");
        let count = "SELECT user_version, (SELECT count(*) FROM sessions) FROM pragma_user_version";
        let kept =
            rusqlite::Connection::open(&copy).unwrap().query_row(count, [], |row| Ok((row.get(0)?, row.get(1)?)));
        assert_eq!(kept.unwrap(), (1, 2));
        scenario.host.call("session.delete", json!({"sessionId": hits["hits"][0]["sessionId"]})).await;
        assert!(!copy.exists());
    })
    .await;
}

#[tokio::test]
async fn a_backup_of_a_running_host_is_private_overwrites_nothing_and_opens_whole() {
    let model = Model::start([Reply::to("Hello").says("Kept.")]).await;
    let mut host = Host::start(model.flags()).await;
    let id = host.session(false, "Hello").await;
    let before = host.until(&id, "/status", "idle").await;

    assert_eq!(host.run(&["backup", "copy.db"]).await, (true, String::new()));
    assert_eq!(host.workspace.join("copy.db").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let (has_worked, error) = host.run(&["backup", "AGENTS.md"]).await;
    assert!(!has_worked && error.contains("AGENTS.md cannot be written: File exists"), "{error}");
    assert_eq!(host.file("AGENTS.md"), "Keep functions short.\n");

    host.kill().await;
    host.shell("rm ~/data/countersign.db*; mv copy.db ~/data/countersign.db");
    host.restart().await;
    assert_eq!(host.call("session.get", json!({"sessionId": id})).await, before);
    assert_eq!(host.call("session.search", json!({"query": "kept"})).await["hits"][0]["text"], "Kept.");
}
