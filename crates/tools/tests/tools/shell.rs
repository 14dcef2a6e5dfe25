//! Bash and its jobs.

use serde_json::json;

use crate::bench::Bench;

#[tokio::test]
async fn a_command_reports_both_streams_and_its_exit_code_and_gets_no_secret() {
    let bench = Bench::new(&[]);
    let command = "echo out; echo err >&2; cat; echo \"[$CARGO_PKG_NAME]\"; wait; exit 3";
    assert_eq!(
        bench.error("Bash", json!({"command": command})).await,
        "out\nerr\n[]\n[Exit code 3.]"
    );
}

#[tokio::test]
async fn endless_output_and_endless_commands_are_ended() {
    let bench = Bench::new(&[]);
    let output = bench.error("Bash", json!({"command": "yes"})).await;
    assert!(
        output.len() < 31_000
            && output.contains("bytes omitted")
            && output.ends_with("Filter it.]")
    );

    let gone = bench.writers_are_gone().await;
    let output = bench
        .error(
            "Bash",
            json!({"command": "exec 4>alive; sleep 999 & sleep 999", "timeout_seconds": 1}),
        )
        .await;
    assert_eq!(
        output,
        "[Ended after 1 seconds.]\n[Raise timeout_seconds, or use background.]"
    );
    gone.await.unwrap();
}

#[tokio::test]
async fn what_a_command_leaves_running_ends_with_it() {
    let bench = Bench::new(&[]);
    let gone = bench.writers_are_gone().await;
    assert_eq!(
        bench
            .ok(
                "Bash",
                json!({"command": "exec 4>alive; sleep 999 & echo done"})
            )
            .await,
        "done"
    );
    gone.await.unwrap();
}

#[tokio::test]
async fn a_job_can_be_read_awaited_and_ended() {
    let bench = Bench::new(&[]);
    bench
        .ok(
            "Bash",
            json!({"command": "echo built; exit 2", "background": true}),
        )
        .await;
    assert_eq!(
        bench.context.jobs.ending("1.0").await,
        "exited with code 2. Its last output:\nbuilt"
    );
    assert_eq!(
        bench.ok("JobOutput", json!({"job_id": "1.0"})).await,
        "built\n[The job exited with code 2.]"
    );
    assert!(
        bench
            .error("JobOutput", json!({"job_id": "7"}))
            .await
            .contains("no job 7")
    );

    let bench = Bench::new(&[]);
    bench
        .ok("Bash", json!({"command": "sleep 999", "background": true}))
        .await;
    assert_eq!(
        bench.ok("JobOutput", json!({"job_id": "1.0"})).await,
        "[The job is still running.]"
    );
    assert_eq!(
        bench.ok("JobEnd", json!({"job_id": "1.0"})).await,
        "[The job was ended.]"
    );
}

#[tokio::test]
async fn git_opens_no_editor() {
    let bench = Bench::new(&[("a", b"1\n")]);
    bench
        .sh(
            "git init -qb main; git config user.name A; git config user.email a@example.test
            git config core.editor false; git config sequence.editor false
            git add a; git commit -qm One; git checkout -qb side; echo 2 > a; git commit -qam Two
            git checkout -q main; echo 3 > a; git commit -qam Three; git checkout -q side
            git rebase main; echo 4 > a; git add a",
        )
        .await;
    bench
        .sh("git rebase --continue && git rebase -i main")
        .await;
    assert_eq!(bench.sh("git log --format=%s").await, "Two\nThree\nOne");
}
