//! What a tool would destroy is kept from it, or can be brought back.

use serde_json::{Value, json};

use super::desk::{Desk, WAIT, call, edit, orders, paths, read, run, write};

#[tokio::test]
async fn write_is_refused_until_the_model_has_read_what_the_user_saved() {
    let desk = Desk::with("echo old > a.txt").await;
    let id = desk.open().await;
    desk.turn(&id, &[read("a.txt")]).await;
    desk.shell("echo mine > a.txt");

    let results = desk
        .turn(
            &id,
            &[
                write("a.txt", "new\n"),
                json!([read("a.txt"), write("a.txt", "new\n")]),
            ],
        )
        .await;
    assert_eq!(
        desk.file("a.txt"),
        "mine\n",
        "a read in the same reply has not been seen: {results:?}"
    );

    desk.turn(&id, &[write("a.txt", "new\n"), write("a.txt", "newer\n")])
        .await;
    assert_eq!(desk.file("a.txt"), "newer\n");
}

#[tokio::test]
async fn every_edit_of_one_file_lands_from_subagents_and_from_sessions() {
    let desk =
        Desk::with("for i in $(seq 0 79); do echo \"<$i>\"; done > list; seq 50000 >> list").await;
    let edits = |author: usize| -> Vec<Value> {
        (author * 10..author * 10 + 10)
            .map(|line| edit("list", &format!("<{line}>"), "done"))
            .collect()
    };
    let delegate = |author: usize| {
        call(
            "Agent",
            json!({"description": "Edit", "prompt": orders(&edits(author))}),
        )
    };
    let mut ids = vec![
        desk.session(false, &orders(&[(0..4).map(delegate).collect()]))
            .await,
    ];
    for author in 4..8 {
        ids.push(desk.session(false, &orders(&edits(author))).await);
    }

    for id in ids {
        desk.until(&id, "/status", "idle").await;
    }
    assert_eq!(desk.file("list").matches("done").count(), 80);
}

#[tokio::test]
async fn a_saved_file_keeps_its_mode_and_its_links_but_not_one_that_leads_outside() {
    let desk = Desk::with(
        "echo 1 | tee a ~/store > b; chmod 751 a; ln a twin; ln -s a link; ln ~/store package",
    )
    .await;

    desk.turn(
        &desk.open().await,
        &[edit("link", "1", "2"), edit("package", "1", "2")],
    )
    .await;

    assert_eq!(
        desk.shell("stat -c %a a; readlink link; cat a twin package ~/store"),
        "751\na\n2\n2\n2\n1\n"
    );
}

#[tokio::test]
async fn an_ignored_file_that_is_written_over_is_listed_and_restored() {
    let desk = Desk::with("echo .env > .gitignore; echo PORT=1 > .env").await;
    let id = desk.open().await;
    desk.turn(&id, &[read(".env"), write(".env", "PORT=2\n")])
        .await;
    assert_eq!(
        paths(&desk.call("session.changes", json!({"sessionId": id})).await["files"]),
        [".env"]
    );

    desk.rewind(&id).await;

    assert_eq!(desk.file(".env"), "PORT=1\n");
}

#[tokio::test]
async fn git_clean_under_a_fence_raises_a_card_and_can_be_reverted() {
    let desk =
        Desk::with("printf '.env\\n*.db\\n' > .gitignore; echo PORT=1 > .env; echo rows > dev.db")
            .await;

    let (id, session) = desk
        .execute(&["src/server.rs"], &[], &[run("git clean -fdx")])
        .await;
    assert_eq!(
        session["approvals"][0]["amendment"]["paths"],
        json!([".env", "dev.db"])
    );
    desk.decide(&id, false).await;

    assert_eq!(desk.shell("cat .env dev.db"), "PORT=1\nrows\n");
}

#[tokio::test]
async fn history_branches_and_the_stash_come_back_after_git_itself_is_removed() {
    let desk = Desk::with("echo 1 > a").await;
    desk.shell("git switch -qc idea; echo 2 > a; git commit -qam Idea; git switch -q main; echo 3 > a; git stash -q");
    let history = "git fsck --no-dangling; git log --all --format='%H %d'; git stash list; git status --short";
    let before = desk.shell(history);

    let (id, session) = desk.execute(&["a"], &[], &[run("rm -rf .git")]).await;
    assert_eq!(
        session["approvals"][0]["amendment"]["done"], true,
        "{session:#}"
    );
    desk.decide(&id, false).await;

    assert_eq!(desk.shell(history), before);
}

#[tokio::test]
async fn a_rewind_brings_back_a_deleted_branch_and_moves_nobody_elses() {
    let desk = Desk::with("true").await;
    desk.shell(
        "git switch -qc idea; git commit -q --allow-empty -m Idea; git switch -q main; git branch mine; git branch old",
    );
    let id = desk.open().await;
    desk.turn(
        &id,
        &[run(
            "git branch -D idea; git reflog expire --expire=now --all; git gc -q --prune=now",
        )],
    )
    .await;
    desk.shell("git branch -D old; git switch -q mine; git commit -q --allow-empty -m Mine");

    desk.rewind(&id).await;

    assert_eq!(
        desk.shell("git branch --format='%(refname:short) %(subject)'"),
        "idea Idea\nmain Start the shop\nmine Mine\n"
    );
}

#[tokio::test]
async fn a_rewind_of_a_moved_folder_puts_its_ignored_file_back() {
    let desk = Desk::with(
        "mkdir api; echo code > api/main.py; echo PORT=1 > api/.env; echo /api/.env > .gitignore",
    )
    .await;
    let id = desk.open().await;
    desk.turn(&id, &[run("git mv api server")]).await;

    desk.rewind(&id).await;

    assert_eq!(
        desk.shell("cat api/.env; ls"),
        "PORT=1\nAGENTS.md\napi\nsrc\n"
    );
}

#[tokio::test]
async fn reverting_the_new_name_of_a_planned_file_brings_back_the_old_one() {
    let desk = Desk::with("echo code > a.py").await;
    let (id, _) = desk.execute(&["a.py"], &[], &[run("mv a.py b.py")]).await;

    desk.decide(&id, false).await;

    assert_eq!(desk.shell("ls *.py; cat a.py"), "a.py\ncode\n");
}

#[tokio::test]
async fn what_another_session_wrote_during_a_command_survives_revert_and_rewind() {
    let desk = Desk::with("true").await;
    let (first, second) = (desk.open().await, desk.open().await);
    let terms = json!({"plan": super::desk::TWO_STEPS, "files": ["planned"]});
    desk.approve(
        &first,
        terms,
        &[run(&format!("touch planned stray; {WAIT}"))],
    )
    .await;
    desk.until_started().await;
    desk.turn(
        &second,
        &[write("written", "theirs\n"), run("echo theirs > made")],
    )
    .await;
    desk.release();

    assert_eq!(
        desk.settle(&first).await["approvals"][0]["amendment"]["paths"],
        json!(["stray"])
    );
    desk.decide(&first, false).await;
    desk.prompt(
        &second,
        &orders(&[run(&format!("echo theirs > running; {WAIT}"))]),
    )
    .await;
    desk.until_started().await;
    desk.rewind(&first).await;

    assert_eq!(desk.shell("ls"), "AGENTS.md\nmade\nrunning\nsrc\nwritten\n");
}

#[tokio::test]
async fn a_rewind_takes_the_users_later_work_only_when_told_to() {
    let desk = Desk::with("echo old | tee shared > own").await;
    let id = desk.open().await;
    desk.turn(&id, &[run("echo new | tee shared > own")]).await;
    desk.shell("echo mine >> shared");

    assert_eq!(desk.rewind(&id).await["left"], json!(["shared"]));
    assert_eq!(desk.shell("cat own shared"), "old\nnew\nmine\n");

    desk.go_back(
        &id,
        json!({"turn": desk.turns(&id).await[0], "take": ["shared"]}),
    )
    .await;
    assert_eq!(desk.shell("cat own shared"), "old\nold\n");
}

#[tokio::test]
async fn the_temporary_folder_is_the_same_with_full_access() {
    let desk = Desk::with("true").await;
    let id = desk.open().await;
    let unconfined = call(
        "Bash",
        json!({"command": "cat $TMPDIR/note", "access": "full", "reason": "To look."}),
    );
    desk.prompt(&id, &orders(&[run("echo kept > $TMPDIR/note"), unconfined]))
        .await;
    desk.settle(&id).await;

    desk.decide(&id, true).await;

    assert_eq!(desk.results()[1], "kept");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_command_that_fills_its_temporary_folder_fails_and_the_host_goes_on() {
    let mut desk = Desk::with("true").await;
    let on_a_small_disk = r#"mount -t tmpfs -o size=64m none "$HOME/data" && exec "$@""#;
    desk.host.launcher = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        on_a_small_disk,
        "sh",
    ]
    .map(String::from)
    .into();
    desk.host.restart().await;
    let id = desk.open_with(json!({"planModeEnabled": true})).await;

    let results = desk
        .turn(
            &id,
            &[run("cat /dev/zero > $TMPDIR/big"), run("echo goes on")],
        )
        .await;

    assert!(
        results[0].contains("left too little of the disk free") && results[1] == "goes on",
        "{results:?}"
    );
    desk.call("session.delete", json!({"sessionId": id})).await;
}

#[tokio::test]
async fn a_private_folder_is_private_after_a_rewind() {
    let desk = Desk::with("mkdir -m 700 keys; echo 1 > keys/a").await;
    let id = desk.open().await;
    desk.turn(&id, &[run("rm -r keys")]).await;

    desk.rewind(&id).await;

    assert_eq!(desk.shell("stat -c %a keys"), "700\n");
}

#[tokio::test]
async fn an_undo_after_another_turn_says_that_its_files_stay() {
    let desk = Desk::with("true").await;
    let id = desk.open().await;
    desk.turn(&id, &[write("first", "1")]).await;
    let rewind = desk
        .go_back(&id, json!({"turn": desk.turns(&id).await[0]}))
        .await;
    desk.turn(&id, &[write("second.txt", "2")]).await;

    let undo = json!({"sessionId": id, "undo": rewind["id"]});
    assert_eq!(
        desk.call("session.previewRewind", undo.clone()).await["staying"],
        json!(["second.txt"])
    );
    desk.go_back(&id, undo).await;
    desk.turn(&id, &[]).await;

    assert_eq!(desk.shell("cat first second.txt"), "12");
    assert!(
        desk.model
            .requests()
            .pop()
            .unwrap()
            .to_string()
            .contains("second.txt")
    );
}
