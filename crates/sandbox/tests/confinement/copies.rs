//! In plan mode, a command can change a throwaway copy of the workspace.

use std::fs;

use protocol::Access::{ReadOnly, Unconfined};
use protocol::SandboxKind::{Bubblewrap, Landlock};

use crate::machine::{Machine, until};

#[tokio::test]
async fn a_project_is_built_and_committed_in_a_copy() {
    let machine = Machine::new(Bubblewrap).await;
    assert!(machine.sandbox.has_overlays() && machine.sandbox.info().has_overlays);
    let before = machine.snapshot();

    let work =
        "cargo init -q --lib --vcs none --name shop && cargo test --offline --target-dir target &&
        git commit -qam second && rm -rf .git dir && mkdir dir";
    let output = machine.run_in_copy(work).await;
    assert!(
        output.exit_code == 0 && output.text.contains("1 passed"),
        "{output:?}"
    );
    assert!(machine.snapshot() == before);
}

#[tokio::test]
async fn commands_share_a_copy_in_turn_and_a_new_one_has_only_the_users_latest_files() {
    let machine = Machine::new(Bubblewrap).await;
    let copy = machine.space.throwaway_copy().unwrap();
    let run = async |command| {
        machine
            .spawn_in(&copy, command)
            .output()
            .await
            .unwrap()
            .text
    };
    assert_eq!(run("echo built >made; rm untracked; [ -e late ]").await, "");
    fs::write(machine.workspace.join("late"), "late\n").unwrap();
    assert_eq!(
        run("cat made late; [ -e untracked ] || echo gone").await,
        "built\nlate\ngone\n"
    );

    let output = machine
        .run_in_copy("cat late untracked; [ -e made ] || echo fresh")
        .await;
    assert_eq!(output.text, "late\nnew\nfresh\n");

    drop(copy);
    let copies = machine.home.join("data/tmp/space/copies");
    until(|| fs::read_dir(&copies).unwrap().next().is_none()).await;
}

#[tokio::test]
async fn hidden_places_stay_hidden_in_a_copy_of_the_home_folder() {
    let mut machine = Machine::new(Bubblewrap).await;
    machine.workspace = machine.home.clone();
    machine
        .ok(
            Unconfined,
            "mkdir -p .config/gh && echo hunter2 >.config/gh/hosts",
        )
        .await;

    let search =
        "echo >>shop/file && echo copied; mv .config moved; ln .netrc alias; grep -rs hunter2 .";
    let output = machine.run_in_copy(search).await;
    assert!(output.text.starts_with("copied"), "{output:?}");
    assert!(!output.text.contains("hunter2"), "{output:?}");
}

#[tokio::test]
async fn a_linked_worktree_is_copied_with_its_repository() {
    let mut machine = Machine::new(Bubblewrap).await;
    machine
        .ok(
            Unconfined,
            "git worktree add -q -b linked '../odd, name: \\here'",
        )
        .await;
    let before = machine.snapshot();
    let main = std::mem::replace(
        &mut machine.workspace,
        machine.home.join("odd, name: \\here"),
    );
    machine.space = machine
        .sandbox
        .space(machine.home.join("data/odd, name: \\too"));

    let output = machine
        .run_in_copy("echo >>file && git commit -qam second && git log --format=%s")
        .await;
    assert_eq!(output.text, "second\nfirst\n");
    machine.workspace = main;
    assert!(machine.snapshot() == before);
}

#[tokio::test]
async fn a_workspace_that_cannot_be_copied_is_read_only_and_the_model_is_told() {
    let mut machine = Machine::new(Bubblewrap).await;
    // The kernel makes no overlay of a folder that has other mounts inside it.
    machine.workspace = "/sys/fs".into();
    let copy = machine.space.throwaway_copy().unwrap();
    let process = machine.spawn_in(&copy, "[ -w . ] || echo read-only");
    assert!(!process.is_in_copy());

    let text = process.output().await.unwrap().text;
    assert!(
        text.starts_with("read-only\n\n[The workspace was read-only"),
        "{text}"
    );
    machine.ok(ReadOnly, "true").await;
}

#[tokio::test]
async fn under_landlock_the_workspace_is_read_only_instead() {
    let machine = Machine::new(Landlock).await;
    assert!(!machine.sandbox.has_overlays());
    let copy = machine.space.throwaway_copy().unwrap();
    let process = machine.spawn_in(&copy, "echo >file");
    assert!(!process.is_in_copy());
    assert_ne!(process.output().await.unwrap().exit_code, 0);
}
