//! The agent asks to amend its plan: files, checks and access together, on one card.

use countersign_e2e::Internet;
use serde_json::{Value, json};

use super::{OTHER, PACKAGES, UNCONFINED, assert_has, curl, of_checks};
use crate::tool_names;
use crate::trust::test_bed::{TestBed, call, run, write};

const REASON: &str = "The fix needs a new package.";

fn amend(mut arguments: Value) -> Value {
    arguments["reason"] = REASON.into();
    call("AmendPlan", arguments)
}

#[tokio::test]
async fn one_card_adds_files_checks_and_access_until_the_plan_ends() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    internet.listen("127.0.0.1:5432").await;
    let bed = TestBed::with("true").await;
    let uses = json!({"domains": [PACKAGES], "ports": [5432], "commands": []});
    let work = [
        amend(json!({"files": ["b.txt"], "checks": ["test -e b.txt"], "uses": uses})),
        write("b.txt", "new\n"),
        run(&curl(PACKAGES)),
        run(&curl("127.0.0.1:5432")),
        run(&curl(OTHER)),
    ];
    let terms = json!({"files": ["a.txt"], "checks": ["true"]});
    let id = bed.start_plan(terms, &work).await;

    let card = bed.until_card(&id, "reason", REASON).await;
    assert_eq!(card["request"]["files"], json!(["b.txt"]));
    assert_eq!(card["request"]["checks"], json!(["test -e b.txt"]));
    assert_eq!(card["request"]["uses"], uses);
    bed.allow(&id).await;
    bed.until_held(&id, OTHER).await;
    bed.deny(&id).await;

    let session = bed.finish(&id).await;
    assert_eq!(of_checks(&session, "outcome"), json!(["passed", "passed"]));
    assert_eq!(session["report"]["files"][0]["standing"], "amended");
    bed.assert_asks_for(&id, PACKAGES).await;
    assert_eq!(
        internet.visits(),
        ["packages.example.org/", "127.0.0.1:5432/"]
    );
}

#[tokio::test]
async fn a_refused_amendment_adds_nothing_and_the_model_is_told_why() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    let bed = TestBed::with("true").await;
    let request = json!({"files": ["b.txt"], "checks": ["false"], "uses": {"domains": [PACKAGES]}});
    let work = [amend(request), run(&curl(PACKAGES)), write("b.txt", "")];
    let id = bed.start_plan(json!({"files": ["a.txt"]}), &work).await;
    bed.until_card(&id, "reason", REASON).await;

    bed.answer(&id, json!({"allow": false, "reason": "No new packages."}))
        .await;

    bed.until_held(&id, PACKAGES).await;
    assert_has(&bed.results()[0], "No new packages.");
    bed.deny(&id).await;
    bed.until_card(&id, "amendment/paths/0", "b.txt").await;
    bed.deny(&id).await;
    let session = bed.finish(&id).await;
    assert_eq!(of_checks(&session, "outcome"), json!([]));
    assert_eq!(internet.visits(), [""; 0]);
}

#[tokio::test]
async fn an_amendments_command_is_granted_only_if_the_decision_repeats_it() {
    let bed = TestBed::with("true").await;
    let work = [
        amend(json!({"uses": {"commands": [UNCONFINED]}})),
        run(UNCONFINED),
    ];

    let id = bed.start_plan(json!({}), &work).await;
    bed.until_card(&id, "reason", REASON).await;
    bed.allow(&id).await;
    bed.until_card(&id, "subject", UNCONFINED).await;
    assert_eq!(bed.unconfined_runs(), 0);

    let id = bed.start_plan(json!({}), &work).await;
    bed.until_card(&id, "reason", REASON).await;
    bed.answer(&id, json!({"allow": true, "commands": [UNCONFINED]}))
        .await;
    bed.finish(&id).await;
    assert_eq!(bed.unconfined_runs(), 1);
}

#[tokio::test]
async fn a_request_to_replace_a_check_outlives_the_host() {
    let mut bed = TestBed::with("true").await;
    let work = [amend(json!({"waive": ["false"], "checks": ["true"]}))];
    let id = bed.start_plan(json!({"checks": ["false"]}), &work).await;
    bed.until_card(&id, "reason", REASON).await;

    bed.host.restart().await;
    bed.allow(&id).await;

    let session = bed.finish(&id).await;
    assert_eq!(of_checks(&session, "outcome"), json!(["waived", "passed"]));
    assert_eq!(session["report"]["complete"], true);
}

#[tokio::test]
async fn with_no_approved_plan_there_is_nothing_to_amend() {
    let bed = TestBed::with("true").await;
    let id = bed.open().await;

    let results = bed
        .turn(&id, &[amend(json!({"uses": {"domains": [PACKAGES]}}))])
        .await;

    assert!(!tool_names(&bed.model.request(1).await).contains(&"AmendPlan"));
    assert_has(&results[0], "plan");
}
