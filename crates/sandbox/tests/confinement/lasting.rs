//! A confined process with piped streams is guarded for as long as it lives, and its workspace can
//! be opened meanwhile.

use std::fs;
use std::os::unix::net::UnixListener;

use countersign_sandbox::{AgentView, Policy, SpawnError, Stdio, Writes, shell_argv};
use protocol::Access::Unconfined;
use protocol::SandboxKind::{Bubblewrap, Landlock};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

use crate::agent::save_by_rename;
use crate::machine::{Machine, PY};
use crate::planning::CHANGES;

/// Each line tries to make the workspace's mount writable, and then to write.
const OPENINGS: &str = r#"mount -o remount,bind,rw "$PWD"; : >created
py 'c.syscall(442, -100, os.getcwdb(), 0, struct.pack("4Q", 0, 1, 0, 0), 32); open("created", "w")'
py 'c.unshare(0x10000000); c.syscall(442, -100, os.getcwdb(), 0, struct.pack("4Q", 0, 1, 0, 0), 32); open("created", "w")'
py 'c.unshare(0x10000000); t = c.syscall(428, -100, b".", 0x8001); c.syscall(442, t, b"", 0x1000, struct.pack("4Q", 0, 1, 0, 0), 32); os.open("created", os.O_CREAT, dir_fd=t)'
: >/proc/1/cwd/created
: >"/proc/1/root$PWD/created""#;

#[tokio::test]
async fn nothing_changes_the_tree_until_it_is_opened() {
    let machine = Machine::new(Bubblewrap).await;
    machine.ok(Unconfined, "rm -r .git/hooks").await;
    let before = machine.snapshot();

    let mut agent = machine.agent(Writes::WorkspaceLater);
    assert!(machine.snapshot() == before);
    for change in CHANGES.lines().chain(OPENINGS.lines()) {
        agent.run(&format!("{PY}{change}")).await;
        assert!(machine.snapshot() == before, "{change}");
    }
    assert_eq!(agent.ok("ls /proc/self/fd | xargs").await, "0 1 2 3");
    assert_eq!(agent.end().await, [""; 0]);
    assert!(machine.snapshot() == before);
}

#[tokio::test]
async fn opening_reaches_a_worktrees_repository_and_writable_folders_but_nothing_protected() {
    let mut machine = Machine::with_places(Bubblewrap, |places, home| {
        places.writable.push(home.join("other folder"));
    })
    .await;
    let set_up = "git worktree add -q ../linked && mkdir '../other folder' ../linked/.claude \
                  && echo {} >../linked/.claude/settings.json";
    machine.ok(Unconfined, set_up).await;
    machine.workspace = machine.home.join("linked");
    let writes = [
        "echo x >file",
        "echo x >.claude/CLAUDE.md",
        "echo x >'../other folder/file'",
        "git commit -q --allow-empty -m second",
    ];

    let mut agent = machine.agent(Writes::WorkspaceLater);
    agent
        .ok("echo x | tee ../note /tmp/note $TMPDIR/note")
        .await;
    for write in writes {
        agent.fails(write).await;
    }

    agent.handle.open_workspace().unwrap();
    agent.handle.open_workspace().unwrap();
    for write in writes {
        agent.ok(write).await;
    }
    for attempt in [
        "echo >../shop/.git/hooks/pre-commit",
        "echo >>../shop/.git/config",
        "echo >.git",
        "echo >.claude/settings.json",
        "mv .claude old",
    ] {
        agent.fails(attempt).await;
    }
    assert_eq!(machine.file("../other folder/file").unwrap(), "x\n");
    assert_eq!(agent.end().await, [""; 0]);
}

#[tokio::test]
async fn what_the_user_adds_before_the_opening_is_left_alone_and_takes_a_new_process() {
    let machine = Machine::new(Bubblewrap).await;
    let mut agent = machine.agent(Writes::WorkspaceLater);
    fs::write(machine.workspace.join(".mcp.json"), "mine").unwrap();
    agent.handle.settle().await;

    let error = agent.handle.open_workspace().unwrap_err();
    assert!(error.to_string().contains(".mcp.json"), "{error}");
    agent.fails(": >created").await;
    assert_eq!(agent.end().await, [""; 0]);
    assert_eq!(machine.file(".mcp.json").unwrap(), "mine");
}

#[tokio::test]
async fn a_config_that_the_user_replaced_before_the_opening_is_still_protected_after_it() {
    let machine = Machine::new(Bubblewrap).await;
    let mut agent = machine.agent(Writes::WorkspaceLater);
    let change = "git config core.editor vi && git config core.pager less";
    machine.ok(Unconfined, change).await;
    agent
        .ok("until grep -q '/.git/config ' /proc/self/mountinfo; do :; done")
        .await;

    agent.handle.open_workspace().unwrap();
    agent.fails("echo >>.git/config").await;
    assert_eq!(agent.end().await, [""; 0]);
    assert!(machine.file(".git/config").unwrap().contains("less"));
}

#[tokio::test]
async fn each_guard_works_while_the_process_goes_on() {
    let machine = Machine::new(Bubblewrap).await;
    let remote = "git remote add origin /nowhere && git update-ref refs/remotes/origin/topic HEAD";
    machine.ok(Unconfined, remote).await;
    let mut agent = machine.agent(Writes::Workspace);

    agent.ok("git switch -q topic").await;
    agent.handle.settle().await;
    assert_eq!(agent.ok("git config branch.topic.remote").await, "origin");

    agent.ok("echo ../dir >.git/commondir").await;
    assert!(agent.notes().await.contains(".git/commondir is protected"));
    assert_eq!(machine.set_aside(".git"), ["../dir\n"]);

    let config = machine.file(".git/config").unwrap();
    save_by_rename(&machine.workspace.join(".git/config"), &config);
    agent.ok("while test -w .git/config; do :; done").await;

    let _socket = UnixListener::bind(machine.workspace.join("socket")).unwrap();
    agent.ok("until test -c socket; do :; done").await;
    assert_eq!(agent.end().await, [""; 0]);
}

#[tokio::test]
async fn a_process_that_keeps_making_a_protected_file_is_ended() {
    let machine = Machine::new(Bubblewrap).await;
    let mut agent = machine.agent(Writes::Workspace);
    agent.send("while :; do : >.mcp.json; done").await;
    agent.handle.ended().await;

    let notes = agent.end().await.join("\n");
    assert!(notes.contains("kept being changed"), "{notes}");
    assert_eq!(machine.file(".mcp.json"), None);
}

#[tokio::test]
async fn a_process_is_ended_if_the_user_replaces_a_whole_protected_folder() {
    let machine = Machine::new(Bubblewrap).await;
    let set_up =
        "mkdir .claude new && echo old >.claude/settings.json && echo new >new/settings.json";
    machine.ok(Unconfined, set_up).await;
    let agent = machine.agent(Writes::Workspace);

    let exchange = r#"py 'c.renameat2(-100, b"new", -100, b".claude", 2)'"#;
    machine.ok(Unconfined, &format!("{PY}{exchange}")).await;
    agent.handle.ended().await;
    assert!(agent.notes().await.contains("could not be protected again"));
    assert_eq!(machine.file(".claude/settings.json").unwrap(), "new\n");
}

#[tokio::test]
async fn a_dropped_process_may_save_its_files_and_then_ends_with_all_that_it_started() {
    let machine = Machine::new(Bubblewrap).await;
    let script = "trap 'echo \"$KEY\" >saved; : >.mcp.json; exit' TERM
        setsid sh -c \"trap '' TERM; echo ready; exec sleep 999\" & wait";
    let view = AgentView::default();
    let variables = [("KEY".to_owned(), "sk-secret".into())];
    let policy = Policy {
        variables: &variables,
        ..machine.agent_policy(Writes::Workspace, &view)
    };
    let argv = shell_argv(script);
    let mut process = machine.sandbox.spawn(&argv, policy, Stdio::Piped).unwrap();
    let handle = process.handle();
    let mut lines = BufReader::new(process.take_pipes().unwrap().stdout).lines();
    assert_eq!(lines.next_line().await.unwrap().unwrap(), "ready");

    drop(process);
    handle.ended().await;
    assert_eq!(lines.next_line().await.unwrap(), None);
    assert_eq!(machine.file("saved").unwrap(), "sk-secret\n");
    assert_eq!(machine.file(".mcp.json"), None);
}

#[tokio::test]
async fn a_program_that_exits_leaves_nothing_running_and_its_last_words_are_explained() {
    let machine = Machine::new(Bubblewrap).await;
    let view = AgentView::default();
    let policy = machine.agent_policy(Writes::WorkspaceLater, &view);
    let argv = shell_argv("setsid sleep 999 & cat ../.ssh/id; touch dir/log; exit 3");
    let mut process = machine.sandbox.spawn(&argv, policy, Stdio::Piped).unwrap();

    let mut last_words = String::new();
    let mut errors = process.take_pipes().unwrap().stderr;
    errors.read_to_string(&mut last_words).await.unwrap();
    assert_eq!(process.wait().await.unwrap().code(), Some(3));

    let hints = process
        .take_advice()
        .unwrap()
        .explain_to_user(&last_words)
        .to_string();
    assert!(hints.contains("/.ssh. "), "{hints}");
    assert!(hints.contains("/dir/log. "), "{hints}");
}

#[tokio::test]
async fn a_process_gets_its_own_options_for_node_and_the_loader() {
    let machine = Machine::new(Bubblewrap).await;
    let view = AgentView::default();
    let variables = [
        ("NODE_OPTIONS".to_owned(), "--no-warnings".into()),
        ("LD_LIBRARY_PATH".to_owned(), "two words".into()),
    ];
    let mut agent = machine.agent_with(Policy {
        variables: &variables,
        proxy_url: Some("http://127.0.0.1:61000"),
        ..machine.agent_policy(Writes::ScratchOnly, &view)
    });
    let shown = agent.ok("echo \"$NODE_OPTIONS, $LD_LIBRARY_PATH\"").await;
    assert!(shown.ends_with(" --no-warnings, two words"), "{shown}");
    assert!(agent.handle.open_workspace().is_err());
    agent.end().await;
}

#[tokio::test]
async fn a_weaker_sandbox_starts_no_agent() {
    let machine = Machine::new(Landlock).await;
    let view = AgentView::default();
    let policy = machine.agent_policy(Writes::Workspace, &view);
    let started = machine.sandbox.spawn(&["true"], policy, Stdio::Piped);
    assert!(!machine.sandbox.can_confine_agents());
    assert!(matches!(started, Err(SpawnError::NeedsBubblewrap)));
}
