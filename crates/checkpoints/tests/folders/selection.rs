//! Which changes a Revert or a Rewind takes back.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use countersign_checkpoints::{Like, Request, Selection};

use crate::project::{Project, paths};

#[derive(Default)]
struct Wish<'a> {
    /// With none, every path is meant.
    only: Option<&'a str>,
    foreign: HashMap<PathBuf, String>,
    taken: &'a [&'a str],
    is_previewed: bool,
}

fn take_back(project: &Project, target: &str, wish: Wish) -> Selection {
    let request = Request {
        now: &project.take_like(Like::Target(target)),
        target,
        is_meant: &|change| wish.only.is_none_or(|only| change.path == Path::new(only)),
        is_kept: &|_| false,
        is_taken: &|path| wish.taken.iter().any(|taken| path == Path::new(taken)),
        foreign: &wish.foreign,
        is_own: &|path| path != Path::new("new"),
        is_previewed: wish.is_previewed,
    };
    let selection = project.checkpoints.select(&request).unwrap();
    assert!(
        project
            .checkpoints
            .restore(&selection.changes)
            .unwrap()
            .failures
            .is_empty()
    );
    selection
}

#[test]
fn a_rename_goes_back_as_one_thing_even_if_the_file_was_edited_too() {
    for edit in ["true", "echo 21 >> b.py"] {
        let project = Project::repository("seq 20 > a.py");
        let start = project.take();
        project.sh(&format!("mv a.py b.py && {edit}"));

        take_back(
            &project,
            &start,
            Wish {
                only: Some("b.py"),
                ..Wish::default()
            },
        );

        assert_eq!(project.sh("ls; tail -1 a.py"), "a.py\n20\n");
    }
}

#[test]
fn a_file_goes_back_only_as_far_as_somebody_elses_last_change_unless_it_is_taken() {
    let project = Project::repository("echo start | tee shared > own");
    let start = project.take();
    project.sh("echo theirs | tee shared > new");
    let theirs = project.take();
    project.sh("echo ours | tee -a shared >> own");
    let foreign: HashMap<_, _> = ["shared", "new"]
        .map(|path| (path.into(), theirs.clone()))
        .into();

    let selection = take_back(
        &project,
        &start,
        Wish {
            foreign: foreign.clone(),
            ..Wish::default()
        },
    );
    assert_eq!(paths(&selection.foreign), ["new", "shared"]);
    assert_eq!(project.sh("cat new own shared"), "theirs\nstart\ntheirs\n");

    take_back(
        &project,
        &start,
        Wish {
            foreign,
            taken: &["shared"],
            ..Wish::default()
        },
    );
    assert_eq!(project.sh("cat new own shared"), "theirs\nstart\nstart\n");
}

#[test]
fn a_deleted_file_comes_back_though_somebody_else_has_made_one_like_it() {
    let project = Project::repository("seq 20 > old");
    let start = project.take();
    project.sh("rm old && seq 21 > new");

    take_back(
        &project,
        &start,
        Wish {
            foreign: [("new".into(), project.take())].into(),
            ..Wish::default()
        },
    );

    assert_eq!(project.sh("ls"), "new\nold\n");
}

#[test]
fn a_database_goes_back_only_with_its_journal_and_after_a_preview() {
    let project = Project::repository("echo 'dev.db*' > .gitignore && echo old > dev.db");
    let start = project.take();
    project.sh("echo new | tee dev.db > dev.db-wal");

    let unseen = take_back(&project, &start, Wish::default());
    assert_eq!(paths(&unseen.unnamed), ["dev.db", "dev.db-wal"]);
    assert_eq!(project.sh("cat dev.db*"), "new\nnew\n");

    take_back(
        &project,
        &start,
        Wish {
            only: Some("dev.db"),
            is_previewed: true,
            ..Wish::default()
        },
    );
    assert_eq!(project.sh("cat dev.db*"), "old\n");
}
