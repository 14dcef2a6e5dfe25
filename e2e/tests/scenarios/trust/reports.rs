//! A report says only what the host saw.

use countersign_e2e::{Host, Model, Reply};
use serde_json::{Value, json};

use super::test_bed::{TWO_STEPS, TestBed, call, orders, paths, run, tick_both, write};
use crate::{ASK, PLAN, bash};

fn step_titles(session: &Value) -> Vec<&str> {
    session["report"]["steps"]
        .as_array()
        .unwrap()
        .iter()
        .map(|step| step["title"].as_str().unwrap())
        .collect()
}

/// Approves a plan as a script does, and returns the exit code and the standard error.
async fn approve_by_script(bed: &TestBed, terms: Value, work: &[Value]) -> (Option<i32>, String) {
    let id = bed
        .start_planning(&orders(&[call("ExitPlanMode", terms)]))
        .await;
    bed.settle(&id).await;
    let output = bed
        .cli_command(&["approve", &id, "--notes", &orders(work)])
        .output()
        .await
        .unwrap();
    (
        output.status.code(),
        String::from_utf8_lossy(&output.stderr).into_owned(),
    )
}

#[tokio::test]
async fn a_plan_that_was_not_carried_out_is_not_complete_however_it_lists_its_steps() {
    let plans = [
        (
            "# Work\n\n- [ ] Add it\n- [ ] Test it",
            vec!["Add it", "Test it"],
        ),
        (
            "# Work\n## Implementation\n1. a\n2. b\n3. c\n## Verification steps\n1. x\n2. y",
            vec!["a", "b", "c"],
        ),
        ("# Work\n\nAdd it, and test it.", vec!["Work"]),
    ];
    let bed = TestBed::with("true").await;

    for (plan, steps) in plans {
        let id = bed.open().await;
        bed.approve(&id, json!({"plan": plan}), &[]).await;

        let session = bed.settle(&id).await;

        assert_eq!(step_titles(&session), steps);
        assert_eq!(session["report"]["complete"], json!(false));
    }
}

#[tokio::test]
async fn a_planned_file_that_git_ignores_is_reported_as_changed() {
    let bed = TestBed::with(
        "printf 'Cargo.lock\\ndist\\n' > .gitignore; mkdir dist; \
         echo 1 | tee Cargo.lock > dist/app.js",
    )
    .await;

    let (_, session) = bed
        .execute(
            &["Cargo.lock", "dist/app.js"],
            &[],
            &[run("echo 2 | tee Cargo.lock > dist/app.js")],
        )
        .await;

    let report = &session["report"];
    assert_eq!(paths(&report["files"]), vec!["Cargo.lock", "dist/app.js"]);
    assert_eq!(report["untouched"], json!([]));
}

#[tokio::test]
async fn the_fence_holds_in_a_workspace_that_the_plan_makes_larger_than_checkpoints_hold() {
    let bed = TestBed::with("echo 1 > a.txt").await;
    let build = run("mkdir made; for i in $(seq 70); do truncate -s 16M made/$i; done");

    let (id, session) = bed
        .execute(
            &["a.txt", "made/"],
            &[],
            &[build, run("echo 2 | tee a.txt > stray")],
        )
        .await;

    assert_eq!(
        session["approvals"][0]["amendment"]["paths"],
        json!(["stray"]),
        "{:#}",
        session["report"]
    );
    let report = bed.decide(&id, false).await["report"].take();
    assert_eq!(report["untouched"], json!([]));
    assert_eq!(report["files"][0]["path"], json!("a.txt"));
}

#[tokio::test]
async fn after_a_backup_is_restored_the_fence_still_holds_and_the_report_says_unknown() {
    let mut bed = TestBed::with("echo 1 > a.txt").await;
    let work = [
        run("echo 2 > a.txt"),
        write("asked", ""),
        run("touch stray"),
    ];
    let (id, _) = bed.execute(&["a.txt"], &[], &work).await;
    bed.host.kill().await;
    bed.shell("rm -r ~/data/checkpoints");
    bed.host.restart().await;

    let session = bed.decide(&id, true).await;
    assert_eq!(
        session["approvals"][0]["amendment"]["paths"],
        json!(["stray"])
    );
    let output = bed.cli_command(&["approve", &id]).output().await.unwrap();

    let report = bed.get(&id).await["report"].take();
    assert!(
        report["unknown"].is_string()
            && report["complete"] == false
            && report["untouched"] == json!([]),
        "{report:#}"
    );
    assert!(
        output.status.code() == Some(4)
            && String::from_utf8_lossy(&output.stderr).contains("unknown"),
        "{output:?}"
    );
}

#[tokio::test]
async fn a_check_is_run_again_when_a_later_one_changes_what_it_tested() {
    let bed = TestBed::with("true").await;
    let terms = json!({
        "plan": TWO_STEPS,
        "files": ["a.txt"],
        "checks": ["grep good a.txt", "echo bad > a.txt"],
    });

    let (code, printed) =
        approve_by_script(&bed, terms, &[write("a.txt", "good"), tick_both()]).await;

    assert!(
        code == Some(4) && printed.contains("failed: grep good a.txt"),
        "{code:?} {printed}"
    );
}

#[tokio::test]
async fn a_report_is_out_of_date_once_anybody_changes_what_was_checked() {
    for later in ["user", "session", "message", "rewind"] {
        let bed = TestBed::with("true").await;
        let other = bed.open().await;
        bed.turn(&other, &[write("base.txt", "good")]).await;
        let (id, session) = bed
            .execute(&["a.txt"], &["grep good base.txt"], &[write("a.txt", "")])
            .await;
        assert_eq!(session["report"]["complete"], json!(true));
        assert_eq!(session["report"]["outOfDate"], json!(false));

        match later {
            "user" => {
                bed.shell("echo bad > base.txt");
            }
            "session" => {
                bed.turn(&other, &[run("echo bad > base.txt")]).await;
            }
            "message" => {
                bed.turn(&id, &[run("echo bad > base.txt")]).await;
            }
            _ => {
                bed.rewind(&other).await;
            }
        }

        let report = bed
            .until(&id, "/report/checks/0/outcome", "outOfDate")
            .await["report"]
            .take();
        assert_eq!(report["complete"], json!(false), "{later}");
        assert_eq!(report["outOfDate"], json!(true), "{later}");
    }
}

/// This script leaves behind the caches that Python's tools do.
const LITTER: &str = "python3 -c 'import shop'; mkdir -p .ruff_cache .pytest_cache; \
    echo '*' > .ruff_cache/.gitignore
    echo 'Signature: 8a477f597d28d172789f06886806bc55' > \
        .pytest_cache/CACHEDIR.TAG; date +%N > .pytest_cache/last";

#[tokio::test]
async fn litter_raises_no_card_is_named_in_the_report_and_goes_with_a_rewind() {
    let bed = TestBed::with("echo 'port = 1' > shop.py").await;
    let work = [run(&format!("echo 'port = 2' > shop.py; {LITTER}"))];

    let (id, session) = bed
        .execute(&["shop.py"], &[LITTER, &format!("{LITTER}; false")], &work)
        .await;

    let report = &session["report"];
    assert_eq!(session["status"], json!("idle"));
    assert_eq!(paths(&report["files"]), vec!["shop.py"]);
    assert_eq!(
        [
            &report["checks"][0]["outcome"],
            &report["checks"][1]["outcome"]
        ],
        ["passed", "failed"]
    );
    assert_eq!(
        report["litter"],
        json!([".pytest_cache", ".ruff_cache", "__pycache__"])
    );

    bed.rewind(&id).await;
    assert_eq!(bed.shell("git status --short --ignored"), "");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn litter_hides_no_other_change_and_makes_no_check_pass() {
    let bed = TestBed::with("mkdir lib; echo 1 > lib/a").await;
    let plant = run("mkdir fake; echo '*' > fake/.gitignore; touch fake/ok");
    let (_, session) = bed
        .execute(&["planned"], &["test -e fake/ok"], &[plant])
        .await;
    assert_eq!(session["report"]["checks"][0]["outcome"], "failed");

    let (_, session) = bed
        .execute(
            &["planned"],
            &[],
            &[run("echo '*' > lib/.gitignore; echo 2 | tee lib/a > lib/b")],
        )
        .await;
    assert_eq!(
        session["approvals"][0]["amendment"]["paths"],
        json!(["lib/.gitignore", "lib/a", "lib/b"])
    );
}

#[tokio::test]
async fn with_no_fence_a_file_is_only_changed_and_latin_1_has_its_lines() {
    let bed = TestBed::with("printf 'caf\\351\\nold\\n' > menu.txt").await;

    let (_, session) = bed
        .execute(
            &[],
            &[],
            &[run("printf 'caf\\351\\nth\\351\\nnew\\n' > menu.txt")],
        )
        .await;

    let file = &session["report"]["files"][0];
    assert_eq!(
        json!([file["standing"], file["added"], file["removed"]]),
        json!(["changed", 2, 1])
    );
}

#[tokio::test]
async fn the_model_gets_the_reason_for_which_a_check_was_denied() {
    let bed = TestBed::with("true").await;
    let id = bed.open_with(json!({"permissions": "ask"})).await;
    bed.approve(
        &id,
        json!({"plan": TWO_STEPS, "checks": ["make deploy"]}),
        &[tick_both()],
    )
    .await;
    bed.until(&id, "/approvals/0/subject", "make deploy").await;

    let body = json!({"sessionId": id, "allow": false, "reason": "That is production."});
    bed.call("approval.decide", body).await;

    assert_eq!(
        bed.settle(&id).await["report"]["checks"][0]["outcome"],
        "denied"
    );
    assert!(bed.sent().contains("That is production."));
}

fn chunk(delta: Value, finish_reason: Option<&str>) -> Value {
    json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})
}

#[tokio::test]
async fn a_stream_that_ends_in_an_error_is_tried_again_and_its_half_plan_is_no_card() {
    let cases = [
        "error",
        "MALFORMED_FUNCTION_CALL",
        "insufficient_system_resource",
    ]
    .map(async |reason| {
        let half = [
            chunk(
                json!({"content": "The plan:\n1. Drop the table\n2. Then"}),
                None,
            ),
            chunk(json!({}), Some(reason)),
        ];

        let model = Model::start([Reply::to(ASK).streams(half), Reply::to(ASK).plans(PLAN)]).await;
        let host = Host::start(model.flags()).await;

        let id = host.start_planning(ASK).await;
        let session = host.until(&id, "/plan/status", "pending").await;

        assert_eq!(session["plan"]["markdown"], PLAN, "{reason}");
    });
    futures::future::join_all(cases).await;
}

#[tokio::test]
async fn a_reply_of_only_reasoning_or_with_a_call_as_text_is_asked_for_again_and_then_fails() {
    let thought = [
        chunk(json!({"reasoning_content": "Next I edit it."}), None),
        chunk(json!({}), Some("stop")),
    ];
    let as_text = r#"<tool_call>{"name": "Bash", "arguments": {"command": "ls"}}</tool_call>"#;

    for reply in [Reply::to("").streams(thought), Reply::to("").says(as_text)] {
        let model = Model::start([bash(ASK, "true"), reply.clone(), reply.clone(), reply]).await;
        let host = Host::start(model.flags()).await;

        let id = host.start_session(ASK).await;
        host.until(&id, "/outcome", "failed").await;

        model.verify();
        assert!(
            model
                .request(3)
                .await
                .to_string()
                .contains("Your last reply had")
        );
    }
}
