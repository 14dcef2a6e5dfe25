//! What a planning command can do in its throwaway copy, and what the model is told of its sandbox.

use countersign_e2e::Internet;
use serde_json::json;

use super::{PACKAGES, assert_has, assert_lacks, curl, curl_by_tunnel};
use crate::confinement::FINGERPRINT;
use crate::trust::test_bed::{TestBed, orders, run};

#[tokio::test]
async fn a_planner_builds_in_a_copy_and_each_command_sees_the_users_latest_files() {
    let bed = TestBed::with("echo 'print(\"port 8080\")' > shop.py").await;
    let before = bed.shell(FINGERPRINT);
    let id = bed.open_with(json!({"planModeEnabled": true})).await;
    let build = "sed -i s/8080/9090/ shop.py && python3 -m compileall -q . && \
        git commit -qam Try && python3 shop.py && rm -rf .git src";

    let results = bed.turn(&id, &[run(build), run("cat shop.py; ls")]).await;

    assert!(results[0].starts_with("port 9090"), "{results:#?}");
    assert_eq!(results[1], "print(\"port 8080\")\nAGENTS.md\nshop.py\nsrc");
    assert_eq!(bed.shell(FINGERPRINT), before);

    // Editors save a file by renaming a new one over it.
    bed.shell("echo saved > new; mv new shop.py; echo added > src/added");
    let results = bed.turn(&id, &[run("cat shop.py src/added")]).await;
    assert_eq!(results, ["saved\nadded"]);
}

#[tokio::test]
async fn a_planner_has_no_network_and_no_card_whatever_the_last_plan_was_granted() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    internet.listen("127.0.0.1:5432").await;
    let bed = TestBed::with("true").await;
    let terms = json!({"uses": {"domains": [PACKAGES], "ports": [5432]}});
    let id = bed
        .start_plan(terms, &[run("touch .git/started; sleep 600")])
        .await;
    bed.until_started().await;
    bed.call("session.stop", json!({"sessionId": id})).await;
    bed.settle(&id).await;

    let attempts = [run(&curl_by_tunnel(PACKAGES)), run(&curl("127.0.0.1:5432"))];
    let body = json!({"sessionId": id, "text": orders(&attempts), "planModeEnabled": true});
    bed.call("session.prompt", body).await;
    bed.finish(&id).await;

    assert_eq!(internet.visits(), [""; 0]);
    assert_has(&bed.results()[0], "uses");
}

#[tokio::test]
async fn the_planner_is_told_whether_it_has_a_copy() {
    let mut bed = TestBed::with("true").await;
    let attempt = [run("touch built && echo Built.")];

    let id = bed.open_with(json!({"planModeEnabled": true})).await;
    assert_has(&bed.turn(&id, &attempt).await[0], "Built.");
    assert_has(&bed.system_prompt(), "thrown away");

    bed.configure("[sandbox]\nuse = 'landlock'");
    bed.host.restart().await;
    let id = bed.open_with(json!({"planModeEnabled": true})).await;
    assert_has(&bed.turn(&id, &attempt).await[0], "read-only");
    assert_lacks(&bed.system_prompt(), "thrown away");

    let id = bed.propose(json!({"checks": ["touch built"]})).await;
    assert_eq!(bed.until_rehearsed(&id).await, json!(["noCopy"]));
    assert_eq!(bed.shell("git status --short"), "");
}

#[tokio::test]
async fn a_plain_failure_gets_no_hint_and_a_refusal_gets_one_that_names_it() {
    let bed = TestBed::with("true").await;
    for is_planning in [false, true] {
        let id = bed.open_with(json!({"planModeEnabled": is_planning})).await;
        let commands = [
            run("echo 'error: 1 test failed'; exit 1"),
            run("cat no-such-file"),
            run("echo 'curl: (6) Could not resolve host: example.org'"),
            run("touch /usr/lib/planted"),
        ];

        let results = bed.turn(&id, &commands).await;

        for plain in &results[..3] {
            for word in ["sandbox", "proxy", "network", "Plan mode"] {
                assert_lacks(plain, word);
            }
        }
        let (_, hint) = results[3].split_once('\n').unwrap();
        assert_has(hint, "/usr/lib/planted");
    }
}
