//! Checkpoints that an earlier release stored. `e2e/fixtures/checkpoints-N.tar.gz` has its data directory, the workspace
//! as it was left, and what the API said of the session. N is the format of the checkpoints.

use countersign_e2e::{Model, in_repository};
use serde_json::{Value, json};

use super::desk::{Desk, TWO_STEPS, obedient, read, run, tick_both, write};
use crate::upgrade::still_has;

const WORKSPACE: &str = "/tmp/stored-checkpoints";
const START: &str = "mkdir api; echo code > api/main.py; echo old > a.txt; echo .env > .gitignore; echo PORT=1 > .env";
const LISTING: &str = "find . -type f -printf '%p %m ' -exec cat {} ';' | sort";

async fn answers(desk: &Desk, id: &str) -> Value {
    json!([
        desk.get(id).await,
        desk.call("session.changes", json!({"sessionId": id})).await
    ])
}

#[tokio::test]
#[ignore = "writes the fixture of a new format, whose number is COUNTERSIGN_FORMAT"]
async fn store_these_checkpoints() {
    let file = in_repository(&format!(
        "e2e/fixtures/checkpoints-{}.tar.gz",
        std::env::var("COUNTERSIGN_FORMAT").unwrap()
    ));
    assert!(!file.exists(), "a format's fixture is never written again");
    let mut desk = Desk::with("true").await;
    desk.shell(&format!(
        "rm -rf {WORKSPACE}; mkdir {WORKSPACE}; cd {WORKSPACE}; {START}; {LISTING} > ~/start.txt"
    ));
    desk.link_from(&[WORKSPACE, "--no-open"]).await;
    let id = desk.open_with(json!({"workspace": WORKSPACE})).await;
    desk.turn(
        &id,
        &[
            read("a.txt"),
            write("a.txt", "new\n"),
            run("mv api server; chmod 755 server/main.py"),
        ],
    )
    .await;
    desk.turn(&id, &[write("taken-back.txt", "mistake\n")])
        .await;
    desk.rewind(&id).await;
    let terms = json!({"plan": TWO_STEPS, "files": ["b.txt"], "checks": ["test -e b.txt"]});
    desk.approve(&id, terms, &[write("b.txt", "planned\n"), tick_both()])
        .await;
    desk.until(&id, "/report/complete", true).await;
    std::fs::write(
        desk.home().join("answers.json"),
        answers(&desk, &id).await.to_string(),
    )
    .unwrap();

    assert!(desk.host.run(&["backup", "copy.db"]).await.0);
    desk.host.kill().await;
    desk.shell(&format!(
        "mv copy.db ~/data/countersign.db; cp -a {WORKSPACE} ~/workspace; cd
        tar --owner=0 --group=0 -czf {} answers.json start.txt workspace data/countersign.db data/checkpoints",
        file.display()
    ));
}

#[tokio::test]
async fn checkpoints_of_format_1_can_be_rewound_and_their_session_stays_with_the_model_that_answered_it()
 {
    let (mut desk, other) = (Desk::with("true").await, Model::start(obedient()).await);
    desk.host.kill().await;
    desk.shell(&format!(
        "cd; rm -rf data {WORKSPACE}; tar --no-same-owner -xpzf {}; mv workspace {WORKSPACE}",
        in_repository("e2e/fixtures/checkpoints-1.tar.gz").display()
    ));
    desk.configure(&format!(
        "[providers.lab]\nbase_url = '{}'\nmodels = ['scripted']",
        desk.model.url
    ));
    desk.host.flags = ["--base-url", &other.url, "--model", "newer"]
        .map(String::from)
        .into();
    desk.host.restart().await;
    let before: Value = serde_json::from_str(&desk.shell("cat ~/answers.json")).unwrap();
    let (id, listing) = (before[0]["sessionId"].as_str().unwrap(), || {
        desk.shell(&format!("cd {WORKSPACE}; {LISTING}"))
    });
    let now = answers(&desk, id).await;
    still_has(&now[0], &before[0]);
    still_has(&now[1]["turns"], &before[1]["turns"]);
    let as_it_was_left = listing();

    let rewind = desk
        .go_back(
            id,
            json!({"turn": desk.turns(id).await[0], "conversation": false}),
        )
        .await;
    assert_eq!(listing(), desk.shell("cat ~/start.txt"));
    desk.go_back(id, json!({"undo": rewind["id"]})).await;
    assert_eq!(listing(), as_it_was_left);

    desk.turn(id, &[]).await;
    assert_eq!(
        (desk.model.requests().len(), other.requests().len()),
        (1, 0)
    );
}
