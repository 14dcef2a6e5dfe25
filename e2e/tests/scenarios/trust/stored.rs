//! Checkpoints that an earlier release stored. `e2e/fixtures/checkpoints-N.tar.gz` has its data
//! directory, the workspace as it was left, and what the API said of the session. N is the format
//! of the checkpoints.

use countersign_e2e::{Model, in_repository};
use serde_json::{Value, json};

use super::test_bed::{TWO_STEPS, TestBed, obedient, read, run, tick_both, write};
use crate::upgrade::still_has;

const WORKSPACE: &str = "/tmp/stored-checkpoints";
const START: &str = "mkdir api; echo code > api/main.py; echo old > a.txt; echo .env > .gitignore; \
    echo PORT=1 > .env";
const LISTING: &str = "find . -type f -printf '%p %m ' -exec cat {} ';' | sort";

async fn answers(bed: &TestBed, id: &str) -> Value {
    json!([
        bed.get(id).await,
        bed.call("session.changes", json!({"sessionId": id})).await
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
    let mut bed = TestBed::with("true").await;
    bed.shell(&format!(
        "rm -rf {WORKSPACE}; mkdir {WORKSPACE}; cd {WORKSPACE}; {START}; {LISTING} > ~/start.txt"
    ));
    bed.link_from(&[WORKSPACE, "--no-open"]).await;

    let id = bed.open_with(json!({"workspace": WORKSPACE})).await;
    bed.turn(
        &id,
        &[
            read("a.txt"),
            write("a.txt", "new\n"),
            run("mv api server; chmod 755 server/main.py"),
        ],
    )
    .await;
    bed.turn(&id, &[write("taken-back.txt", "mistake\n")]).await;
    bed.rewind(&id).await;
    let terms = json!({"plan": TWO_STEPS, "files": ["b.txt"], "checks": ["test -e b.txt"]});
    bed.approve(&id, terms, &[write("b.txt", "planned\n"), tick_both()])
        .await;
    bed.until(&id, "/report/complete", true).await;
    std::fs::write(
        bed.home().join("answers.json"),
        answers(&bed, &id).await.to_string(),
    )
    .unwrap();

    assert!(bed.host.run(&["backup", "copy.db"]).await.succeeded);
    bed.host.kill().await;
    bed.shell(&format!(
        "mv copy.db ~/data/countersign.db; cp -a {WORKSPACE} ~/workspace; cd
        tar --owner=0 --group=0 -czf {} answers.json start.txt workspace \
            data/countersign.db data/checkpoints",
        file.display()
    ));
}

#[tokio::test]
async fn checkpoints_of_format_1_can_be_rewound_and_their_session_stays_with_the_model_that_answered_it()
 {
    let mut bed = TestBed::with("true").await;
    let other = Model::start(obedient()).await;
    bed.host.kill().await;
    bed.shell(&format!(
        "cd; rm -rf data {WORKSPACE}; tar --no-same-owner -xpzf {}; mv workspace {WORKSPACE}",
        in_repository("e2e/fixtures/checkpoints-1.tar.gz").display()
    ));
    bed.configure(&format!(
        "[providers.lab]\nbase_url = '{}'\nmodels = ['scripted']",
        bed.model.url
    ));
    bed.host.flags = ["--base-url", &other.url, "--model", "newer"]
        .map(String::from)
        .into();
    bed.host.restart().await;
    let before: Value = serde_json::from_str(&bed.shell("cat ~/answers.json")).unwrap();
    let id = before[0]["sessionId"].as_str().unwrap();
    let listing = || bed.shell(&format!("cd {WORKSPACE}; {LISTING}"));
    let now = answers(&bed, id).await;
    still_has(&now[0], &before[0]);
    still_has(&now[1]["turns"], &before[1]["turns"]);
    let as_it_was_left = listing();

    let rewind = bed
        .go_back(
            id,
            json!({"turn": bed.turns(id).await[0], "conversation": false}),
        )
        .await;
    assert_eq!(listing(), bed.shell("cat ~/start.txt"));
    bed.go_back(id, json!({"undo": rewind["id"]})).await;
    assert_eq!(listing(), as_it_was_left);

    bed.turn(id, &[]).await;
    assert_eq!(bed.model.requests().len(), 1);
    assert_eq!(other.requests().len(), 0);
}
