//! A plan's access and a connection's card, from the terminal.

use countersign_e2e::Internet;
use serde_json::json;

use super::{OTHER, PACKAGES, assert_has, curl, finishing};
use crate::trust::test_bed::{TestBed, run};

#[tokio::test]
async fn a_script_is_told_of_a_held_connection_and_allows_it_for_the_plan() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    let bed = TestBed::with("true").await;
    let terms = json!({"uses": {"domains": [PACKAGES]}, "checks": [curl(OTHER)]});
    let id = bed.propose(terms).await;
    let notes = finishing(&[run(&curl(PACKAGES)), run(&curl(OTHER))]);

    let mut approve = bed.cli_command(&["approve", &id, "--notes", &notes]);
    let waiting = approve.output().await.unwrap();
    assert_eq!(waiting.status.code(), Some(3), "{waiting:?}");
    bed.until_held(&id, OTHER).await;

    let finished = bed.run(&["approve", &id, "--for-plan"]).await;

    assert!(finished.succeeded, "{finished:?}");
    assert_has(
        &finished.printed,
        &format!("contacted: {PACKAGES}, {OTHER}"),
    );
    assert_eq!(internet.visits().len(), 3);
}

#[tokio::test]
async fn a_script_that_is_its_own_host_and_has_nobody_to_ask_refuses_the_connection() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    let mut bed = TestBed::with("true").await;
    let terms = json!({"uses": {"domains": [PACKAGES]}, "checks": ["false"]});
    let id = bed.propose(terms).await;
    bed.until_rehearsed(&id).await;
    bed.host.kill().await;
    let notes = finishing(&[run(&curl(OTHER)), run(&curl(PACKAGES))]);

    let mut approve = bed.cli_command(&["approve", &id, "--notes", &notes]);
    let output = approve.args(&bed.flags).output().await.unwrap();

    let report = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(4), "{report}");
    assert_has(&report, &format!("refused: {OTHER}"));
    assert_has(&report, "failed: false (already failing)");
    assert_eq!(internet.visits(), ["packages.example.org/"]);
}
