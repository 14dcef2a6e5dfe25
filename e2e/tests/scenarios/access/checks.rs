//! A plan's checks: rehearsed while it waits, sent back when they fail, and waived by the user.

use countersign_e2e::{Host, Internet, Model, Reply, eventually, require};
use serde_json::{Value, json};

use super::{PACKAGES, UNCONFINED, curl, of_checks};
use crate::trust::test_bed::{TestBed, WAIT, run, write};
use crate::{APPROVED, ASK, bash, change_port, contract};

/// The model is told this when it is sent back to a check.
const SENT_BACK: &str = "a check failed";

#[tokio::test]
async fn the_report_tells_a_check_that_already_failed_from_one_that_the_work_broke() {
    let bed = TestBed::with("touch kept removed").await;
    let checks = ["kept", "removed", "added", "missing"].map(|file| format!("test -e {file}"));
    let id = bed.propose(json!({"checks": checks})).await;
    let before = json!(["passed", "passed", "failed", "failed"]);
    assert_eq!(bed.until_rehearsed(&id).await, before);

    bed.launch(&id, &[run("mv removed added")]).await;

    let session = bed.finish(&id).await;
    assert_eq!(of_checks(&session, "before"), before);
    assert_eq!(
        of_checks(&session, "outcome"),
        json!(["passed", "failed", "passed", "failed"])
    );
}

#[tokio::test]
async fn rehearsed_checks_build_on_each_other_and_change_nothing() {
    let bed = TestBed::with("true").await;
    let checks = ["touch built && rm AGENTS.md", "test -e built"];

    let id = bed.propose(json!({"checks": checks})).await;

    assert_eq!(bed.until_rehearsed(&id).await, json!(["passed", "passed"]));
    assert_eq!(bed.shell("git status --short"), "");
    assert_eq!(bed.model.requests().len(), 1);
}

#[tokio::test]
async fn a_check_that_needs_the_plans_access_gets_none_before_the_approval() {
    let Some(internet) = Internet::enter().await else {
        return;
    };
    internet.listen("127.0.0.1:5432").await;
    let bed = TestBed::with("true").await;
    let uses = json!({"domains": [PACKAGES], "ports": [5432], "commands": [UNCONFINED]});
    let checks = json!([curl(PACKAGES), curl("127.0.0.1:5432"), UNCONFINED, "true"]);
    let id = bed.propose(json!({"uses": uses, "checks": checks})).await;

    assert_eq!(
        bed.until_rehearsed(&id).await,
        json!(["needsAccess", "needsAccess", "needsAccess", "passed"])
    );
    assert_eq!(bed.get(&id).await["approvals"], json!([]));
    assert_eq!(internet.visits(), [""; 0]);
    assert_eq!(bed.unconfined_runs(), 0);

    bed.launch_with_uses(&id, uses, &[]).await;
    let session = bed.finish(&id).await;
    assert_eq!(session["report"]["complete"], true);
    assert_eq!(
        of_checks(&session, "before"),
        json!([null, null, null, "passed"])
    );
}

#[tokio::test]
async fn an_install_that_is_cut_off_does_not_spoil_the_next_rehearsal() {
    let Some(_internet) = Internet::enter().await else {
        return;
    };
    let bed = TestBed::with("touch installed").await;
    let install = format!("rm installed; {} && touch installed", curl(PACKAGES));
    let terms = json!({"uses": {"domains": [PACKAGES]}, "checks": [install, "test -e installed"]});

    let id = bed.propose(terms).await;

    assert_eq!(
        bed.until_rehearsed(&id).await,
        json!(["needsAccess", "passed"])
    );
}

#[tokio::test]
async fn a_failure_that_is_not_the_projects_own_is_not_said_to_fail_today() {
    let bed = TestBed::with("echo 1 > ~/settings").await;
    let checks = ["cat ~/settings", "tool-to-be-installed"];

    let id = bed.propose(json!({"checks": checks})).await;
    assert_eq!(
        bed.until_rehearsed(&id).await,
        json!(["needsAccess", "failed"])
    );

    // A plan that downloads something may be about to install the missing program.
    let id = bed
        .propose(json!({"checks": checks, "uses": {"domains": [PACKAGES]}}))
        .await;
    assert_eq!(
        bed.until_rehearsed(&id).await,
        json!(["needsAccess", "needsAccess"])
    );
}

/// This check hangs unless the plan's work has been done.
const HANGS: &str = "test -e done || sleep 600";

async fn until_a_rehearsal_hangs(bed: &TestBed) {
    let is_sleeping = |process: &std::path::PathBuf| {
        let command = std::fs::read_to_string(process.join("cmdline"));
        command.is_ok_and(|command| command.starts_with("sleep"))
    };
    eventually(async || {
        let is_hanging = bed.commands_running().iter().any(is_sleeping);
        require(is_hanging, "no rehearsal hangs")
    })
    .await;
}

#[tokio::test]
async fn approval_drops_an_unfinished_rehearsal_and_ends_its_process() {
    let bed = TestBed::with("true").await;
    let id = bed.propose(json!({"checks": ["true", HANGS]})).await;
    bed.until(&id, "/plan/rehearsals/0/outcome", "passed").await;
    until_a_rehearsal_hangs(&bed).await;

    bed.launch(&id, &[write("done", "")]).await;

    let session = bed.finish(&id).await;
    assert_eq!(session["report"]["complete"], true);
    assert_eq!(of_checks(&session, "before"), json!(["passed", null]));
    bed.until_no_command_runs().await;
}

#[tokio::test]
async fn a_rehearsal_ends_with_its_plan_and_with_its_session() {
    let bed = TestBed::with("true").await;
    for ending in ["plan.decide", "session.delete"] {
        let id = bed.propose(json!({"checks": [HANGS]})).await;
        until_a_rehearsal_hangs(&bed).await;

        bed.call(ending, json!({"sessionId": id, "kind": "abandon"}))
            .await;

        bed.until_no_command_runs().await;
    }
}

#[tokio::test]
async fn a_rehearsal_that_a_crash_caught_does_not_stay_pending() {
    let mut bed = TestBed::with("true").await;
    let id = bed.propose(json!({"checks": [HANGS]})).await;
    until_a_rehearsal_hangs(&bed).await;

    bed.host.kill().await;
    bed.until_no_command_runs().await;
    bed.shell("touch done");
    bed.host.restart().await;

    bed.until_rehearsed(&id).await;
}

#[tokio::test]
async fn a_failure_goes_back_once_and_again_only_after_a_change() {
    let replies = [
        contract(),
        Reply::to(APPROVED).says("Done."),
        change_port(SENT_BACK, "8080", "9091"),
        Reply::to("Saved").says("Fixed."),
        bash(SENT_BACK, "cat src/server.rs"),
        Reply::to("9091").says("I cannot fix that."),
    ];
    let model = Model::start(replies).await;
    let host = Host::start(model.flags()).await;
    let id = host.start_planning(ASK).await;
    host.until(&id, "/plan/status", "pending").await;

    host.prompt(&id, "ok").await;

    host.until(&id, "/report/checks/0/outcome", "failed").await;
    model.verify();
}

fn waiver(id: &str, command: &str) -> Value {
    json!({"sessionId": id, "command": command})
}

#[tokio::test]
async fn waiving_the_failed_check_of_a_report_completes_it_for_good() {
    let mut bed = TestBed::with("true").await;
    let id = bed
        .start_plan(json!({"checks": ["true", "false"]}), &[])
        .await;
    assert_eq!(bed.finish(&id).await["report"]["complete"], false);
    assert_eq!(bed.times_told(SENT_BACK), 1);

    let response = bed.try_call("check.waive", &waiver(&id, "fals")).await;
    assert_eq!(response.body["code"], "not_found");
    bed.call("check.waive", waiver(&id, "false")).await;
    bed.host.restart().await;

    let session = bed.get(&id).await;
    assert_eq!(of_checks(&session, "outcome"), json!(["passed", "waived"]));
    assert_eq!(session["report"]["complete"], true);
}

#[tokio::test]
async fn a_check_that_is_waived_during_the_run_is_neither_run_nor_sent_back() {
    let bed = TestBed::with("true").await;
    let check = "touch .git/checked; false";
    let work = [run(WAIT), write("a.txt", "")];
    let id = bed.start_plan(json!({"checks": [check]}), &work).await;
    bed.until_started().await;

    bed.call("check.waive", waiver(&id, check)).await;
    bed.release();

    let session = bed.finish(&id).await;
    assert_eq!(of_checks(&session, "outcome"), json!(["waived"]));
    assert_eq!(bed.times_told(SENT_BACK), 0);
    assert!(!bed.workspace.join(".git/checked").exists());
}
