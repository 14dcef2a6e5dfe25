//! A command finds what is in the user's package caches, and can add to them, but the real ones
//! never change.

use std::fs;
use std::path::Path;

use protocol::Access::{ReadOnly, Unconfined, Workspace};
use protocol::SandboxKind::{Bubblewrap, Landlock};

use crate::machine::Machine;

/// Makes a machine with a cache that the config names, which has one package.
async fn machine_with_cache(readable: Option<&Path>) -> Machine {
    let machine = Machine::with_places(Bubblewrap, |places, home| {
        places.caches = vec![home.join("packages")];
        places.readable.extend(readable.map(|path| home.join(path)));
    });
    let machine = machine.await;
    machine
        .ok(Unconfined, "mkdir ../packages && echo old >../packages/old")
        .await;
    machine
}

#[tokio::test]
async fn writes_to_a_cache_are_kept_in_the_space() {
    for readable in [None, Some(Path::new("/")), Some(Path::new(""))] {
        let machine = machine_with_cache(readable).await;
        machine
            .ok(
                ReadOnly,
                "cd ../packages && echo more >>old && echo new >new",
            )
            .await;
        machine.space.refresh();
        assert_eq!(
            machine.ok(Workspace, "cat ../packages/* | xargs").await,
            "new old more"
        );
        assert_eq!(machine.ok(Unconfined, "cat ../packages/*").await, "old");
        machine
            .fails(Workspace, "cat ../.ssh/id || cat ../data/token")
            .await;
    }
}

#[tokio::test]
async fn a_job_and_a_command_have_one_view_of_a_cache_even_across_a_refresh() {
    let machine = machine_with_cache(None).await;
    let wait = "cd ../packages; [ -e new ] || echo ready; until [ -s new ]; do :; done; cat new";
    let mut job = machine.job(wait).await;
    machine.space.refresh();
    machine.ok(Workspace, "echo new >../packages/new").await;
    assert_eq!(job.line().await, "new");
}

#[tokio::test]
async fn what_the_user_adds_to_a_cache_is_there_after_a_refresh() {
    let machine = machine_with_cache(None).await;
    machine.fails(Workspace, "cat ../packages/late").await;
    fs::write(machine.home.join("packages/late"), "late").unwrap();
    machine.space.refresh();
    assert_eq!(machine.ok(Workspace, "cat ../packages/late").await, "late");
}

#[tokio::test]
async fn with_no_overlays_variables_move_the_caches_into_the_space() {
    let machine = Machine::new(Landlock).await;
    let write = r#"for folder in "$npm_config_cache" "$CARGO_HOME" "$GOCACHE" "$XDG_CACHE_HOME"; do
        echo x >"${folder:?}/package" || exit; done"#;
    machine.ok(Workspace, write).await;
    assert_eq!(
        machine.ok(Workspace, "cat $npm_config_cache/package").await,
        "x"
    );
    assert_eq!(machine.file("../.npm/package"), None);
}
