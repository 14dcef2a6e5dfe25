//! Git's effects survive a crash, and a worktree is not removed with work in it.

use countersign_e2e::eventually;
use serde_json::{Value, json};

use super::desk::{Desk, write};

/// A script for git to run. The first time, it waits until it is killed.
fn stall(desk: &Desk) -> String {
    let mark = desk.workspace.join(".git/started");
    format!("[ -e {0} ] || {{ touch {0}; sleep 600; }}", mark.display())
}

/// Kills the host while git is stalled in this call, and sends the call again.
async fn interrupt_and_resend(desk: &mut Desk, name: &str, body: &Value) -> Value {
    tokio::select! {
        answer = desk.try_call(name, body) => panic!("git did not stall: {answer:?}"),
        () = desk.until_started() => {}
    }
    desk.host.restart().await;
    desk.call(name, body.clone()).await
}

async fn folder_of(desk: &Desk, id: &str) -> String {
    desk.get(id).await["workspace"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn new_files_keep_a_worktree_whatever_git_is_set_to_show() {
    let desk = Desk::with("echo .env > .gitignore").await;
    desk.shell("git config status.showUntrackedFiles no");
    for name in ["new.txt", ".env"] {
        let id = desk.open_with(json!({"worktree": true})).await;
        desk.turn(&id, &[write(name, "work")]).await;
        let folder = folder_of(&desk, &id).await;

        let (status, refusal) = desk
            .try_call("session.delete", &json!({"sessionId": id}))
            .await;

        assert!(
            status == 400 && refusal.to_string().contains(name),
            "{refusal}"
        );
        assert_eq!(desk.shell(&format!("cat {folder}/{name}")), "work");
    }
}

#[tokio::test]
async fn a_worktree_is_whole_though_the_host_was_killed_while_making_it() {
    let mut desk =
        Desk::with("touch a m z; echo 'm filter=slow' > .gitattributes; echo 1 > m").await;
    desk.shell(&format!(
        "git config filter.slow.smudge '{}; cat'",
        stall(&desk)
    ));

    let created = interrupt_and_resend(
        &mut desk,
        "session.create",
        &json!({"worktree": true, "requestId": "once"}),
    )
    .await;

    let folder = folder_of(&desk, created["sessionId"].as_str().unwrap()).await;
    assert_eq!(
        desk.shell(&format!(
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
        let mut desk = Desk::with("true").await;
        let id = desk.open_with(json!({"worktree": true})).await;
        desk.turn(&id, &[write("new.txt", "work")]).await;
        desk.shell(&set_up.replace("STALL", &stall(&desk)));

        let commit = json!({"sessionId": id, "message": "Add it", "requestId": "once"});
        interrupt_and_resend(&mut desk, "worktree.commit", &commit).await;

        let folder = folder_of(&desk, &id).await;
        assert_eq!(
            desk.shell(&format!(
                "cd {folder}; git status --short; git log --format=%s"
            )),
            "Add it\nStart the shop\n"
        );
    }
}

#[tokio::test]
async fn a_session_learns_that_its_fork_has_removed_their_worktree() {
    let desk = Desk::with("true").await;
    let id = desk.open_with(json!({"worktree": true})).await;
    desk.turn(&id, &[write("new.txt", "work")]).await;
    let fork = desk.call("session.fork", json!({"sessionId": id})).await["sessionId"].take();

    desk.call(
        "worktree.remove",
        json!({"sessionId": fork, "discard": true}),
    )
    .await;

    eventually(async || {
        let worktree = desk.get(&id).await["worktree"].take();
        if worktree["removed"] == true {
            Ok(())
        } else {
            Err(worktree.to_string())
        }
    })
    .await;
}
