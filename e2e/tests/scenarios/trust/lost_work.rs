//! What a tool would destroy is kept from it, or can be brought back.

use serde_json::{Value, json};

use super::test_bed::{TestBed, WAIT, call, edit, orders, paths, read, run, write};

#[tokio::test]
async fn write_is_refused_until_the_model_has_read_what_the_user_saved() {
    let bed = TestBed::with("echo old > a.txt").await;
    let id = bed.open().await;
    bed.turn(&id, &[read("a.txt")]).await;
    bed.shell("echo mine > a.txt");

    let results = bed
        .turn(
            &id,
            &[
                write("a.txt", "new\n"),
                json!([read("a.txt"), write("a.txt", "new\n")]),
            ],
        )
        .await;
    assert_eq!(
        bed.file("a.txt"),
        "mine\n",
        "a read in the same reply has not been seen: {results:?}"
    );

    bed.turn(&id, &[write("a.txt", "new\n"), write("a.txt", "newer\n")])
        .await;
    assert_eq!(bed.file("a.txt"), "newer\n");
}

#[tokio::test]
async fn a_file_that_is_too_long_for_a_small_window_is_not_taken_for_read() {
    let bed = TestBed::with_flags("seq 900 > list", &["--context-window", "10000"]).await;
    let id = bed.open().await;

    let results = bed
        .turn(&id, &[read("list"), write("list", "gone\n")])
        .await;
    assert!(bed.file("list").ends_with("900\n"), "{results:?}");
    assert!(results[0].contains("[The file goes on.") && !results[0].contains("[Cut here"));
}

#[tokio::test]
async fn every_edit_of_one_file_lands_from_subagents_and_from_sessions() {
    let bed =
        TestBed::with("for i in $(seq 0 79); do echo \"<$i>\"; done > list; seq 50000 >> list")
            .await;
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
    let four_subagents: Value = (0..4).map(delegate).collect();
    let mut ids = vec![bed.start_session(&orders(&[four_subagents])).await];
    for author in 4..8 {
        ids.push(bed.start_session(&orders(&edits(author))).await);
    }

    for id in ids {
        bed.until(&id, "/status", "idle").await;
    }
    assert_eq!(bed.file("list").matches("done").count(), 80);
}

#[tokio::test]
async fn a_saved_file_keeps_its_mode_and_its_links_but_not_one_that_leads_outside() {
    let bed = TestBed::with(
        "echo 1 | tee a ~/store > b; chmod 751 a; ln a twin; ln -s a link; ln ~/store package",
    )
    .await;

    let id = bed.open().await;
    bed.turn(&id, &[edit("link", "1", "2"), edit("package", "1", "2")])
        .await;

    assert_eq!(
        bed.shell("stat -c %a a; readlink link; cat a twin package ~/store"),
        "751\na\n2\n2\n2\n1\n"
    );
}

#[tokio::test]
async fn an_ignored_file_that_is_written_over_is_listed_and_restored() {
    let bed = TestBed::with("echo .env > .gitignore; echo PORT=1 > .env").await;
    let id = bed.open().await;
    bed.turn(&id, &[read(".env"), write(".env", "PORT=2\n")])
        .await;
    assert_eq!(
        paths(&bed.call("session.changes", json!({"sessionId": id})).await["files"]),
        [".env"]
    );

    bed.rewind(&id).await;

    assert_eq!(bed.file(".env"), "PORT=1\n");
}

#[tokio::test]
async fn git_clean_under_a_fence_raises_a_card_and_can_be_reverted() {
    let bed = TestBed::with(
        "printf '.env\\n*.db\\n' > .gitignore; echo PORT=1 > .env; echo rows > dev.db",
    )
    .await;

    let (id, session) = bed
        .execute(&["src/server.rs"], &[], &[run("git clean -fdx")])
        .await;
    assert_eq!(
        session["approvals"][0]["amendment"]["paths"],
        json!([".env", "dev.db"])
    );
    bed.decide(&id, false).await;

    assert_eq!(bed.shell("cat .env dev.db"), "PORT=1\nrows\n");
}

#[tokio::test]
async fn history_branches_and_the_stash_come_back_after_git_itself_is_removed() {
    let bed = TestBed::with("echo 1 > a").await;
    bed.shell(
        "git switch -qc idea; echo 2 > a; git commit -qam Idea; git switch -q main; \
         echo 3 > a; git stash -q",
    );
    let history = "git fsck --no-dangling; git log --all --format='%H %d'; git stash list; \
        git status --short";
    let before = bed.shell(history);

    let (id, session) = bed.execute(&["a"], &[], &[run("rm -rf .git")]).await;
    assert_eq!(
        session["approvals"][0]["amendment"]["done"], true,
        "{session:#}"
    );
    bed.decide(&id, false).await;

    assert_eq!(bed.shell(history), before);
}

#[tokio::test]
async fn a_rewind_brings_back_a_deleted_branch_and_moves_nobody_elses() {
    let bed = TestBed::with("true").await;
    bed.shell(
        "git switch -qc idea; git commit -q --allow-empty -m Idea; git switch -q main; \
         git branch mine; git branch old",
    );
    let id = bed.open().await;
    bed.turn(
        &id,
        &[run(
            "git branch -D idea; git reflog expire --expire=now --all; git gc -q --prune=now",
        )],
    )
    .await;
    bed.shell("git branch -D old; git switch -q mine; git commit -q --allow-empty -m Mine");

    bed.rewind(&id).await;

    assert_eq!(
        bed.shell("git branch --format='%(refname:short) %(subject)'"),
        "idea Idea\nmain Start the shop\nmine Mine\n"
    );
}

#[tokio::test]
async fn a_rewind_of_a_moved_folder_puts_its_ignored_file_back() {
    let bed = TestBed::with(
        "mkdir api; echo code > api/main.py; echo PORT=1 > api/.env; echo /api/.env > .gitignore",
    )
    .await;
    let id = bed.open().await;
    bed.turn(&id, &[run("git mv api server")]).await;

    bed.rewind(&id).await;

    assert_eq!(
        bed.shell("cat api/.env; ls"),
        "PORT=1\nAGENTS.md\napi\nsrc\n"
    );
}

#[tokio::test]
async fn reverting_the_new_name_of_a_planned_file_brings_back_the_old_one() {
    let bed = TestBed::with("echo code > a.py").await;
    let (id, _) = bed.execute(&["a.py"], &[], &[run("mv a.py b.py")]).await;

    bed.decide(&id, false).await;

    assert_eq!(bed.shell("ls *.py; cat a.py"), "a.py\ncode\n");
}

#[tokio::test]
async fn what_another_session_wrote_during_a_command_survives_revert_and_rewind() {
    let bed = TestBed::with("true").await;
    let first = bed.open().await;
    let second = bed.open().await;
    let terms = json!({"plan": super::test_bed::TWO_STEPS, "files": ["planned"]});
    bed.approve(
        &first,
        terms,
        &[run(&format!("touch planned stray; {WAIT}"))],
    )
    .await;
    bed.until_started().await;

    bed.turn(
        &second,
        &[write("written", "theirs\n"), run("echo theirs > made")],
    )
    .await;
    bed.release();

    let session = bed.settle(&first).await;
    assert_eq!(
        session["approvals"][0]["amendment"]["paths"],
        json!(["stray"])
    );
    bed.decide(&first, false).await;
    bed.prompt(
        &second,
        &orders(&[run(&format!("echo theirs > running; {WAIT}"))]),
    )
    .await;
    bed.until_started().await;
    bed.rewind(&first).await;

    assert_eq!(bed.shell("ls"), "AGENTS.md\nmade\nrunning\nsrc\nwritten\n");
}

#[tokio::test]
async fn a_rewind_takes_the_users_later_work_only_when_told_to() {
    let bed = TestBed::with("echo old | tee shared > own").await;
    let id = bed.open().await;
    bed.turn(&id, &[run("echo new | tee shared > own")]).await;
    bed.shell("echo mine >> shared");

    assert_eq!(bed.rewind(&id).await["left"], json!(["shared"]));
    assert_eq!(bed.shell("cat own shared"), "old\nnew\nmine\n");

    bed.go_back(
        &id,
        json!({"turn": bed.turns(&id).await[0], "take": ["shared"]}),
    )
    .await;
    assert_eq!(bed.shell("cat own shared"), "old\nold\n");
}

#[tokio::test]
async fn the_temporary_folder_is_the_same_with_full_access() {
    let bed = TestBed::with("true").await;
    let id = bed.open().await;
    let unconfined = call(
        "Bash",
        json!({"command": "cat $TMPDIR/note", "access": "full", "reason": "To look."}),
    );
    bed.prompt(&id, &orders(&[run("echo kept > $TMPDIR/note"), unconfined]))
        .await;
    bed.settle(&id).await;

    bed.decide(&id, true).await;

    assert_eq!(bed.results()[1], "kept");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_command_that_fills_its_temporary_folder_fails_and_the_host_goes_on() {
    let mut bed = TestBed::with("true").await;
    let on_a_small_disk = r#"mount -t tmpfs -o size=64m none "$HOME/data" && exec "$@""#;
    bed.host.launcher = [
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
    bed.host.restart().await;
    let id = bed.open_with(json!({"planModeEnabled": true})).await;

    let results = bed
        .turn(
            &id,
            &[run("cat /dev/zero > $TMPDIR/big"), run("echo goes on")],
        )
        .await;

    assert!(
        results[0].contains("left too little of the disk free") && results[1] == "goes on",
        "{results:?}"
    );
    bed.call("session.delete", json!({"sessionId": id})).await;
}

#[tokio::test]
async fn a_private_folder_is_private_after_a_rewind() {
    let bed = TestBed::with("mkdir -m 700 keys; echo 1 > keys/a").await;
    let id = bed.open().await;
    bed.turn(&id, &[run("rm -r keys")]).await;

    bed.rewind(&id).await;

    assert_eq!(bed.shell("stat -c %a keys"), "700\n");
}

#[tokio::test]
async fn an_undo_after_another_turn_says_that_its_files_stay() {
    let bed = TestBed::with("true").await;
    let id = bed.open().await;
    bed.turn(&id, &[write("first", "1")]).await;
    let rewind = bed
        .go_back(&id, json!({"turn": bed.turns(&id).await[0]}))
        .await;
    bed.turn(&id, &[write("second.txt", "2")]).await;

    let undo = json!({"sessionId": id, "undo": rewind["id"]});
    let answer = bed.call("session.previewRewind", undo.clone()).await;
    assert_eq!(answer["staying"], json!(["second.txt"]));
    bed.go_back(&id, undo).await;
    bed.turn(&id, &[]).await;

    assert_eq!(bed.shell("cat first second.txt"), "12");
    assert!(
        bed.model
            .requests()
            .pop()
            .unwrap()
            .to_string()
            .contains("second.txt")
    );
}
