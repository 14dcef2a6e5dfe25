//! Tests of which changes a Revert or a Rewind takes back.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use countersign_checkpoints::{CompareWith, RestoreRequest, Selection};

use crate::project::{Project, file_paths};

/// The parts of a [`RestoreRequest`] that the tests vary.
#[derive(Default)]
struct Options<'a> {
    /// The one path that is requested. If there is none, every path is.
    only: Option<&'a Path>,
    foreign: HashMap<PathBuf, String>,
    forced: Option<&'a Path>,
    is_previewed: bool,
}

/// Selects the changes and makes them. Every file but `new` counts as changed by the session.
fn take_back(project: &Project, target: &str, options: Options) -> Selection {
    let request = RestoreRequest {
        now: &project.take_to_compare(CompareWith::Target(target)),
        target,
        is_requested: &|change| options.only.is_none_or(|only| change.path == only),
        is_kept: &|_| false,
        is_forced: &|path| options.forced == Some(path),
        foreign: &options.foreign,
        is_own: &|path| path != Path::new("new"),
        is_previewed: options.is_previewed,
    };
    let selection = project.checkpoints.select(&request).unwrap();

    let restoration = project.checkpoints.restore(&selection.changes).unwrap();
    assert!(restoration.failures.is_empty(), "{restoration:?}");
    selection
}

#[test]
fn a_rename_goes_back_as_one_thing_even_if_the_file_was_edited_too() {
    for edit in ["true", "echo 21 >> b.py"] {
        let project = Project::repository("seq 20 > a.py");
        let start = project.take();
        project.sh(&format!("mv a.py b.py && {edit}"));

        let options = Options {
            only: Some("b.py".as_ref()),
            ..Options::default()
        };
        take_back(&project, &start, options);

        assert_eq!(project.sh("ls; tail -1 a.py"), "a.py\n20\n");
    }
}

#[test]
fn a_file_goes_back_only_as_far_as_somebody_elses_last_change_unless_it_is_forced() {
    let project = Project::repository("echo start | tee shared > own");
    let start = project.take();
    project.sh("echo theirs | tee shared > new");
    let theirs = project.take();
    project.sh("echo ours | tee -a shared >> own");
    let foreign = HashMap::from([("shared".into(), theirs.clone()), ("new".into(), theirs)]);

    let options = Options {
        foreign: foreign.clone(),
        ..Options::default()
    };
    let selection = take_back(&project, &start, options);
    assert_eq!(file_paths(&selection.foreign), ["new", "shared"]);
    assert_eq!(project.sh("cat new own shared"), "theirs\nstart\ntheirs\n");

    let options = Options {
        foreign,
        forced: Some("shared".as_ref()),
        ..Options::default()
    };
    take_back(&project, &start, options);
    assert_eq!(project.sh("cat new own shared"), "theirs\nstart\nstart\n");
}

#[test]
fn a_deleted_file_comes_back_though_somebody_else_has_made_one_like_it() {
    let project = Project::repository("seq 20 > old");
    let start = project.take();
    project.sh("rm old && seq 21 > new");

    let options = Options {
        foreign: HashMap::from([("new".into(), project.take())]),
        ..Options::default()
    };
    take_back(&project, &start, options);

    assert_eq!(project.sh("ls"), "new\nold\n");
}

#[test]
fn a_database_goes_back_only_with_its_journal_and_after_a_preview() {
    let project = Project::repository("echo 'dev.db*' > .gitignore && echo old > dev.db");
    let start = project.take();
    project.sh("echo new | tee dev.db > dev.db-wal");

    let selection = take_back(&project, &start, Options::default());
    assert_eq!(file_paths(&selection.unpreviewed), ["dev.db", "dev.db-wal"]);
    assert_eq!(project.sh("cat dev.db*"), "new\nnew\n");

    let options = Options {
        only: Some("dev.db".as_ref()),
        is_previewed: true,
        ..Options::default()
    };
    take_back(&project, &start, options);
    assert_eq!(project.sh("cat dev.db*"), "old\n");
}
