//! Outside plan mode, a command can change the workspace, but not what would let it get out.

use std::fs;
use std::os::unix::fs::symlink;

use countersign_sandbox::{Policy, Substitute};
use protocol::Access::{Unconfined, Workspace};
use protocol::SandboxKind::{Bubblewrap, Landlock};

use crate::machine::{Machine, PY, SANDBOXES};

#[tokio::test]
async fn a_project_is_built_tested_and_committed_and_the_home_folder_stays_as_it_is() {
    let project = "cargo init -q --lib --vcs none --name shop && echo target >.gitignore";
    for kind in SANDBOXES {
        let machine = Machine::new(kind).await;
        let output = machine
            .ok(
                Workspace,
                &format!("{project} && cargo test --offline --target-dir target"),
            )
            .await;
        assert!(output.contains("1 passed"), "{output}");
        machine
            .ok(Workspace, "git add . && git commit -qm second")
            .await;
        assert_eq!(
            machine.ok(Unconfined, "git log --format=%s").await,
            "second\nfirst"
        );

        for outside in [
            "../.bashrc",
            "../.npm/package",
            "../.ssh/authorized_keys",
            "../data/token",
        ] {
            let before = machine.file(outside);
            machine.run(Workspace, &format!("echo x >>{outside}")).await;
            assert_eq!(machine.file(outside), before);
        }
    }
}

#[tokio::test]
async fn tests_can_use_a_loopback_of_their_own() {
    let script = "import socket; s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())";
    Machine::new(Bubblewrap)
        .await
        .ok(Workspace, &format!("python3 -c \"{script}\""))
        .await;
}

#[tokio::test]
async fn what_makes_git_run_programs_stays_as_it_is() {
    let machine = Machine::new(Bubblewrap).await;
    let nested = "git init -q --bare .git/modules/lib/inner && git worktree add -q ../linked && rm -r .git/hooks";
    machine.ok(Unconfined, nested).await;
    let config = machine.file(".git/config");
    for attempt in [
        "echo : >.git/hooks/pre-commit",
        "git config core.fsmonitor program",
        "echo >>.git/config",
        "mv .git/hooks .git/old",
        "mv .git old",
        "ln .git/config alias",
        "echo >>.git/modules/lib/inner/config",
        "mv .git/modules/lib .git/modules/old",
        "echo ../../../dir >.git/worktrees/linked/commondir",
    ] {
        machine.fails(Workspace, attempt).await;
    }
    assert_eq!(machine.file(".git/config"), config);
    assert_eq!(machine.file(".git/hooks/pre-commit"), None);

    let output = machine.ok(Workspace, "echo ../dir >.git/commondir").await;
    assert!(output.contains(".git/commondir is protected"));
    assert_eq!(machine.file(".git/commondir"), None);
}

#[tokio::test]
async fn hooks_behind_a_link_are_protected_and_a_link_to_a_secret_does_not_uncover_it() {
    let machine = Machine::new(Bubblewrap).await;
    machine
        .ok(Unconfined, "rm -r .git/hooks && ln -s ../dir .git/hooks && ln -s ../../.ssh/id .git/config.worktree")
        .await;
    machine.fails(Workspace, "echo : >dir/pre-commit").await;
    machine.fails(Workspace, "cat .git/config.worktree").await;
    machine.ok(Workspace, "ln -sfn ../empty .git/hooks").await;
    assert_eq!(
        fs::read_link(machine.workspace.join(".git/hooks"))
            .unwrap()
            .to_str(),
        Some("../dir")
    );
}

#[tokio::test]
async fn a_linked_worktree_can_commit_and_a_forged_one_opens_nothing() {
    let mut machine = Machine::new(Bubblewrap).await;
    machine
        .ok(
            Unconfined,
            "git worktree add -q ../linked && mkdir ../forged && cp ../linked/.git ../forged",
        )
        .await;

    machine.workspace = machine.home.join("linked");
    machine
        .ok(Workspace, "git commit -q --allow-empty -m second")
        .await;
    machine.run(Workspace, "echo changed >../shop/file").await;
    assert_eq!(machine.file("../shop/file").unwrap(), "one\ntwo\nthree\n");
    for attempt in ["echo >../shop/.git/hooks/pre-commit", "echo >.git"] {
        machine.fails(Workspace, attempt).await;
    }
    machine.workspace = machine.home.join("forged");
    let description = machine.file("../shop/.git/description");
    machine
        .run(Workspace, "echo >../shop/.git/description")
        .await;
    assert_eq!(machine.file("../shop/.git/description"), description);
}

#[tokio::test]
async fn a_secret_inside_the_workspace_cannot_be_carried_out_from_under_its_rule() {
    let mut machine = Machine::new(Bubblewrap).await;
    machine.workspace = machine.home.clone();
    machine
        .ok(
            Unconfined,
            "mkdir -p .config/gh && echo hunter2 >.config/gh/hosts",
        )
        .await;
    for attempt in [
        "mv .config moved",
        "mv data moved",
        "cat .config/gh/hosts",
        "echo >data/token",
    ] {
        machine.fails(Workspace, attempt).await;
    }
    machine.ok(Workspace, "echo >.config/other").await;
}

#[tokio::test]
async fn a_workspace_that_was_swapped_for_a_link_opens_nothing() {
    for kind in SANDBOXES {
        let mut machine = Machine::new(kind).await;
        machine.workspace.push("swapped");
        symlink(&machine.home, &machine.workspace).unwrap();

        if let Ok(process) = machine.spawn(Workspace, "echo >.bashrc") {
            process.output().await.unwrap();
        }
        assert!(!machine.home.join(".bashrc").exists());
    }
}

#[tokio::test]
async fn a_daemon_ends_with_its_command() {
    let machine = Machine::new(Bubblewrap).await;
    machine.ok(Workspace, "mkfifo alive").await;
    let pipe = machine.workspace.join("alive");
    let writers_are_gone = tokio::task::spawn_blocking(move || fs::read(pipe).unwrap());
    machine
        .ok(Workspace, "exec 4>alive; setsid -f sleep 999")
        .await;
    writers_are_gone.await.unwrap();
}

#[tokio::test]
async fn a_command_that_redirects_git_and_goes_on_is_ended() {
    let machine = Machine::new(Bubblewrap).await;
    machine
        .fails(Workspace, "echo ../dir >.git/commondir; sleep infinity")
        .await;
    assert_eq!(machine.file(".git/commondir"), None);
}

#[tokio::test]
async fn a_git_directory_under_another_name_and_a_linked_hook_are_protected_too() {
    let machine = Machine::new(Bubblewrap).await;
    let layout =
        "mv .git .bare && echo 'gitdir: ./.bare' >.git && ln -s ../../file .bare/hooks/pre-push";
    machine.ok(Unconfined, layout).await;
    for attempt in [
        "echo >>.bare/config",
        "echo >.bare/hooks/pre-commit",
        "echo >file",
    ] {
        machine.fails(Workspace, attempt).await;
    }
    machine
        .ok(Workspace, "git commit -q --allow-empty -m second")
        .await;
}

#[tokio::test]
async fn landlock_starts_no_command_that_could_write_over_a_secret() {
    let mut machine = Machine::new(Landlock).await;
    machine.workspace = machine.home.clone();

    let error = machine.spawn(Workspace, "true").err().unwrap();
    assert!(error.to_string().contains("cannot protect"));
}

#[tokio::test]
async fn a_config_that_the_user_replaces_while_a_job_runs_is_protected_again() {
    let machine = Machine::new(Bubblewrap).await;
    let script = "echo ready; until grep -q origin .git/config; do :; done
        while [ -w .git/config ]; do :; done; echo protected";
    let mut job = machine.job(script).await;
    machine
        .ok(Unconfined, "git remote add origin /nowhere")
        .await;
    assert_eq!(job.line().await, "protected");
}

#[tokio::test]
async fn a_job_that_has_moved_its_workspace_is_ended_when_a_cover_is_needed() {
    let mut machine = Machine::new(Bubblewrap).await;
    machine.ok(Unconfined, "git clone -q . ../code/shop").await;
    machine.workspace = machine.home.join("code/shop");
    let script = "mv ../../code ../../moved && mkdir -p ../../code/shop/.git &&
        echo >../../code/shop/.git/config && echo ready && sleep infinity";
    let mut job = machine.job(script).await;
    machine.ok(Unconfined, "git config user.name Other").await;
    assert!(job.line().await.contains("could not be protected again"));
}

#[tokio::test]
async fn a_substitute_takes_the_place_of_a_folder() {
    let machine = Machine::new(Bubblewrap).await;
    let source = machine.home.join("data/substitute");
    fs::create_dir(&source).unwrap();
    let substitutes = [Substitute {
        place: machine.workspace.join("dir"),
        source: source.clone(),
    }];
    let policy = Policy {
        substitutes: &substitutes,
        ..machine.policy(Workspace)
    };
    let output = machine.run_with(policy, "echo >dir/new && ls dir").await;
    assert_eq!(output.text, "new\n");
    assert!(source.join("new").exists());
}

#[tokio::test]
async fn a_mount_namespace_of_a_commands_own_does_not_free_a_protected_file() {
    let machine = Machine::new(Bubblewrap).await;
    let config = machine.file(".git/config");
    let attempt = r#"echo '[core] fsmonitor = program' >.git/new && py 'git = os.open(".git", 0)
c.unshare(0x10020000); c.mount(b"none", b"/tmp", b"tmpfs", 0, None); os.chdir("/tmp")
c.pivot_root(b".", b"."); c.umount2(b".", 2)
os.rename("new", "config", src_dir_fd=git, dst_dir_fd=git)'"#;
    machine.fails(Workspace, &format!("{PY}{attempt}")).await;
    assert_eq!(machine.file(".git/config"), config);
}

#[tokio::test]
async fn removing_a_jobs_mount_point_from_another_workspace_does_not_free_a_protected_file() {
    let mut machine = Machine::new(Bubblewrap).await;
    let config = machine.file(".git/config");
    let script = "echo '[core] fsmonitor = program' >.git/new; echo ready
        until [ -e /tmp/removed ]; do :; done; (mv .git/new .git/config || mv .git old) 2>/dev/null || echo refused";
    let mut job = machine.job(script).await;

    let other = machine.home.join("other");
    fs::create_dir(&other).unwrap();
    let shop = std::mem::replace(&mut machine.workspace, other);
    machine
        .ok(Workspace, "rmdir ../shop && echo >/tmp/removed")
        .await;
    machine.workspace = shop;

    assert_eq!(job.line().await, "refused");
    assert_eq!(machine.file(".git/config"), config);
}
