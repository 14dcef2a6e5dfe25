//! What a checkpoint holds, what it only watches, and what it leaves out.

use std::path::{Path, PathBuf};

use countersign_checkpoints::{Form, Like, Limits, Scope, Weight};

use crate::project::Project;

/// How much a change to each of these files matters. What git ignores matters less.
fn weights<const N: usize>(project: &Project, names: [&str; N]) -> [Weight; N] {
    let before = project.take();
    project.sh(&format!("echo more | tee -a {}", names.join(" ")));
    let changes = project
        .checkpoints
        .changes(&before, &project.take())
        .unwrap();
    names.map(|name| {
        changes
            .iter()
            .find(|change| change.path == Path::new(name))
            .unwrap()
            .weight
    })
}

#[test]
fn carriage_returns_end_the_lines_of_a_gitignore_that_has_no_line_feed() {
    let project = Project::new(Limits::default());
    project.sh("touch mine Icon && printf '# Private\\rmine\\r' > .gitignore");
    assert_eq!(
        weights(&project, ["mine", "Icon"]),
        [Weight::Ignored, Weight::Work]
    );
    project.sh("printf 'Icon\\r\\r\\nmine\\n' > .gitignore");
    assert_eq!(
        weights(&project, ["mine", "Icon"]),
        [Weight::Ignored, Weight::Work]
    );
}

#[test]
fn the_repository_around_a_workspace_has_a_say_unless_it_ignores_all_of_it() {
    let project = Project::new(Limits::default());
    project.sh("git init -q .. && echo /project/mine > ../.gitignore && touch mine a");
    assert_eq!(
        weights(&project, ["mine", "a"]),
        [Weight::Ignored, Weight::Work]
    );
    project.sh("echo '*' > ../.gitignore");
    assert_eq!(
        weights(&project, ["mine", "a"]),
        [Weight::Work, Weight::Work]
    );
}

#[test]
fn ignoring_a_file_does_not_hide_its_change_from_a_baseline() {
    let project = Project::repository("mkdir src && echo 1 > src/a");
    let baseline = project.take();
    project.sh("echo src > .gitignore && echo b > .git/info/exclude && echo 2 | tee src/a > b");

    let changes = project
        .checkpoints
        .changes(&baseline, &project.take_like(Like::Baseline(&baseline)))
        .unwrap();
    let weights: Vec<_> = changes
        .iter()
        .map(|change| (change.path.to_str().unwrap(), change.weight))
        .collect();
    assert_eq!(
        weights,
        [
            (".gitignore", Weight::Work),
            ("b", Weight::Work),
            ("src/a", Weight::Work)
        ]
    );
}

#[test]
fn bulk_stays_out_but_for_what_is_tracked_planned_or_edited() {
    let project = Project::repository(
        "echo node_modules > .gitignore && mkdir -p node_modules/a && cd node_modules/a
        echo 1 | tee bulk tracked planned > edited && git add -f tracked",
    );
    let path = |name: &str| Path::new("node_modules/a").join(name);
    let wanted = [path("planned")];
    project.take_with(Scope {
        edited: Some(&path("edited")),
        ..Scope::default()
    });

    let now = project
        .take_with(Scope {
            wanted: &wanted,
            ..Scope::default()
        })
        .id;

    let is_held = |name: &str| {
        project
            .form(&now, &format!("node_modules/a/{name}"))
            .is_some()
    };
    assert_eq!(
        ["bulk", "tracked", "planned", "edited"].map(is_held),
        [false, true, true, true]
    );
}

#[test]
fn a_first_edit_of_a_file_in_bulk_can_be_taken_back_to_before_it_was_held() {
    let project = Project::repository(
        "echo node_modules > .gitignore && mkdir node_modules && echo 1 > node_modules/a",
    );
    let start = project.take();
    project.take_with(Scope {
        edited: Some("node_modules/a".as_ref()),
        ..Scope::default()
    });
    project.sh("echo 2 > node_modules/a");
    assert_eq!(project.changed_since(&start), ["node_modules/a"]);

    project.rewind_whole(&start);

    assert_eq!(project.sh("cat node_modules/a"), "1\n");
}

#[test]
fn what_is_too_big_is_named_unless_git_tracks_it_and_what_is_hidden_is_never_read() {
    let project = Project::new(Limits {
        file_bytes: 8,
        ..Limits::default()
    });
    project.sh(
        "git init -q . && echo 1 > secret && echo 0123456789 | tee big > tracked && mkfifo pipe && git add tracked",
    );

    let taken = project.take_with(Scope {
        hidden: &[project.root.join("secret")],
        ..Scope::default()
    });

    assert_eq!(taken.uncovered, [PathBuf::from("big")]);
    let forms = ["secret", "pipe", "big", "tracked"].map(|name| project.form(&taken.id, name));
    assert_eq!(forms, [None, None, Some(Form::Uncovered), Some(Form::File)]);
}

#[test]
fn a_workspace_of_more_bytes_than_are_held_is_still_watched() {
    let project = Project::new(Limits {
        workspace_bytes: 100,
        hashed_bytes: 500,
        ..Limits::default()
    });
    project.sh("echo 1 > a.txt && head -c 300 /dev/zero > large && head -c 900 /dev/zero > larger");
    let start = project.take();
    project.sh("echo 2 | tee -a a.txt large >> larger");
    assert_eq!(project.changed_since(&start), ["a.txt", "large", "larger"]);

    project.rewind(&start);

    assert_eq!(project.sh("cat a.txt"), "1\n");
}

#[test]
fn a_workspace_of_too_many_files_is_refused_with_the_cause() {
    let project = Project::new(Limits {
        files: 3,
        ..Limits::default()
    });
    project.sh("touch a b c d");
    let error = project
        .checkpoints
        .take(&Scope::default())
        .err()
        .unwrap()
        .to_string();
    assert_eq!(error, "the workspace has over 3 files and folders to watch");
}
