//! Git's effects survive a crash, and a worktree is not removed with work in it.

use countersign_e2e::{ApiResponse, eventually, require};
use serde_json::{Value, json};

use super::test_bed::{TestBed, write};

/// Returns a script for git to run. The first time that it runs, it waits until it is killed.
fn stall(bed: &TestBed) -> String {
    let mark = bed.workspace.join(".git/started");
    format!("[ -e {0} ] || {{ touch {0}; sleep 600; }}", mark.display())
}

/// Kills the host while git is stalled in this call, and sends the call again.
async fn interrupt_and_resend(bed: &mut TestBed, name: &str, body: &Value) -> Value {
    tokio::select! {
        answer = bed.try_call(name, body) => panic!("git did not stall: {answer:?}"),
        () = bed.until_started() => {}
    }
    bed.host.restart().await;
    bed.call(name, body.clone()).await
}

async fn folder_of(bed: &TestBed, id: &str) -> String {
    bed.get(id).await["workspace"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn new_files_keep_a_worktree_whatever_git_is_set_to_show() {
    let bed = TestBed::with("echo .env > .gitignore").await;
    bed.shell("git config status.showUntrackedFiles no");
    for name in ["new.txt", ".env"] {
        let id = bed.open_with(json!({"worktree": true})).await;
        bed.turn(&id, &[write(name, "work")]).await;
        let folder = folder_of(&bed, &id).await;

        let ApiResponse {
            status,
            body: refusal,
        } = bed
            .try_call("session.delete", &json!({"sessionId": id}))
            .await;

        assert!(
            status == 400 && refusal.to_string().contains(name),
            "{refusal}"
        );
        assert_eq!(bed.shell(&format!("cat {folder}/{name}")), "work");
    }
}

#[tokio::test]
async fn a_worktree_is_whole_though_the_host_was_killed_while_making_it() {
    let mut bed =
        TestBed::with("touch a m z; echo 'm filter=slow' > .gitattributes; echo 1 > m").await;
    bed.shell(&format!(
        "git config filter.slow.smudge '{}; cat'",
        stall(&bed)
    ));

    let created = interrupt_and_resend(
        &mut bed,
        "session.create",
        &json!({"worktree": true, "requestId": "once"}),
    )
    .await;

    let folder = folder_of(&bed, created["sessionId"].as_str().unwrap()).await;
    assert_eq!(
        bed.shell(&format!(
            "cd {folder}; git status --short; ls; git worktree list | wc -l"
        )),
        "AGENTS.md\na\nm\nsrc\nz\n2\n"
    );
}

#[tokio::test]
async fn one_commit_is_made_and_reported_though_the_host_was_killed_while_making_it() {
    let stalls = [
        "echo '* filter=slow' > .git/info/attributes; git config filter.slow.clean 'STALL; cat'",
        "printf '#!/bin/sh\\nSTALL\\n' > .git/hooks/post-commit; chmod +x .git/hooks/post-commit",
    ];
    for set_up in stalls {
        let mut bed = TestBed::with("true").await;
        let id = bed.open_with(json!({"worktree": true})).await;
        bed.turn(&id, &[write("new.txt", "work")]).await;
        bed.shell(&set_up.replace("STALL", &stall(&bed)));

        let commit = json!({"sessionId": id, "message": "Add it", "requestId": "once"});
        interrupt_and_resend(&mut bed, "worktree.commit", &commit).await;

        let folder = folder_of(&bed, &id).await;
        assert_eq!(
            bed.shell(&format!(
                "cd {folder}; git status --short; git log --format=%s"
            )),
            "Add it\nStart the shop\n"
        );
    }
}

#[tokio::test]
async fn a_session_learns_that_its_fork_has_removed_their_worktree() {
    let bed = TestBed::with("true").await;
    let id = bed.open_with(json!({"worktree": true})).await;
    bed.turn(&id, &[write("new.txt", "work")]).await;
    let fork = bed.call("session.fork", json!({"sessionId": id})).await["sessionId"].take();

    let body = json!({"sessionId": fork, "discard": true});
    bed.call("worktree.remove", body).await;

    eventually(async || {
        let worktree = bed.get(&id).await["worktree"].take();
        require(worktree["removed"] == true, worktree.to_string())
    })
    .await;
}
