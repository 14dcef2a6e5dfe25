//! Tests of putting files back.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use countersign_checkpoints::{CompareWith, Limits};
use fastrand::Rng;
use i18n::{Message, message};

use crate::project::{Project, contents};

#[test]
fn git_directories_are_never_touched_and_their_settings_never_apply() {
    let project = Project::new(Limits::default());
    project.sh("git init -q . && git init -q vendor/lib
        printf 'one\\r\\n' | tee a.txt > vendor/lib/b.txt
        echo '* text eol=lf filter=x' > .gitattributes
        git config filter.x.clean 'touch filtered; cat'");
    let start = project.take();
    project.sh("echo two | tee a.txt > vendor/lib/b.txt
        git -c filter.x.clean=cat add a.txt && git -C vendor/lib add .");
    let outer_git_dir = project.root.join(".git");
    let inner_git_dir = project.root.join("vendor/lib/.git");
    let outer_before = contents(&outer_git_dir);
    let inner_before = contents(&inner_git_dir);

    project.rewind(&start);

    assert_eq!(
        project.sh("cat a.txt vendor/lib/b.txt; ls"),
        "one\r\none\r\na.txt\nvendor\n"
    );
    assert_eq!(contents(&outer_git_dir), outer_before);
    assert_eq!(contents(&inner_git_dir), inner_before);
    assert_eq!(
        project.sh(&format!("git --git-dir ../git show {start}:files/a.txt")),
        "one\r\n"
    );
}

#[test]
fn the_oldest_checkpoints_go_first_and_a_baseline_in_use_stays() {
    let limit = 400_000;
    let project = Project::new(Limits {
        stored_bytes: limit,
        ..Limits::default()
    });
    let baseline = project.take();

    let mut random = Rng::with_seed(1);
    let mut ids = Vec::new();
    for _ in 0..30 {
        let noise: Vec<u8> = (0..30_000).map(|_| random.u8(..)).collect();
        fs::write(project.root.join("noise"), noise).unwrap();
        ids.push(project.take_to_compare(CompareWith::Baseline(&baseline)));

        let objects = contents(&project.home.path().join("git/objects"));
        let stored_bytes: usize = objects.values().map(|object| object.bytes.len()).sum();
        assert!(
            stored_bytes as u64 <= limit + 40_000,
            "the newest comes on top of the limit"
        );
    }

    let error = project.checkpoints.changes(&ids[0], &ids[29]).unwrap_err();
    assert!(error.to_string().contains("deleted to make room"));
    project.rewind_whole(&ids[27]);
    project.rewind_whole(&baseline);
    assert_eq!(project.sh("ls"), "");
}

#[test]
fn a_file_that_is_saved_at_the_last_moment_is_left_alone() {
    let project = Project::new(Limits::default());
    project.sh("echo 1 > edited");
    let start = project.take();
    project.sh("echo 2 | tee edited > new");
    let now = project.take();
    let changes = project.checkpoints.reversal(&now, &start).unwrap();
    project.sh("echo 3 | tee edited > new");

    let failures = project.checkpoints.restore(&changes).unwrap().failures;

    assert_eq!(failures.len(), 2);
    for failure in failures {
        let cause = Message::from_error(&failure.error);
        assert_eq!(cause, message!("checkpoints-changed-again"));
    }
    assert_eq!(project.sh("cat edited new"), "3\n3\n");
}

#[test]
fn a_rewind_that_took_a_gitignore_away_can_be_undone_however_much_it_ignored() {
    let project = Project::new(Limits {
        files: 4,
        ignored_folder_files: 2,
        ..Limits::default()
    });
    let start = project.take();
    project.sh("echo out > .gitignore && mkdir out && touch out/a out/b out/c out/d");
    let built = project.take();
    project.rewind(&start);

    project.rewind_whole(&built);

    assert_eq!(project.sh("cat .gitignore; ls out"), "out\na\nb\nc\nd\n");
}

#[test]
fn small_ignored_files_come_back_after_git_clean() {
    let project = Project::repository(
        "printf '\\357\\273\\277.env\\r\\n\\r\\ndata/\\r\\n' > .gitignore
        echo mine >> .git/info/exclude && git add . && git commit -qm first
        mkdir data && echo 1 | tee .env mine > data/dev.sqlite3",
    );
    let start = project.take();
    project.sh("git clean -qfdx");
    assert_eq!(
        project.changed_since(&start),
        [".env", "data/dev.sqlite3", "mine"]
    );

    project.rewind_whole(&start);

    assert_eq!(project.sh("cat .env mine data/dev.sqlite3"), "1\n1\n1\n");
}

#[test]
fn an_ignored_file_goes_back_with_the_folder_that_was_moved() {
    let project = Project::repository(
        "mkdir api && echo code > api/main.py && echo KEY=1 > api/.env
        echo /api/.env > .gitignore && git add . && git commit -qm first",
    );
    let start = project.take();
    project.sh("git mv api server");

    project.rewind_whole(&start);

    assert_eq!(project.sh("ls; cat api/.env"), "api\nKEY=1\n");
}

#[test]
fn a_private_folder_comes_back_private() {
    let project = Project::repository("mkdir -m 700 keys && echo 1 > keys/a");
    let start = project.take();
    project.sh("rm -r keys");

    project.rewind_whole(&start);

    let metadata = fs::metadata(project.root.join("keys")).unwrap();
    assert_eq!(metadata.permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_cache_that_was_made_since_is_removed() {
    let project = Project::repository("echo 1 > a.py");
    let start = project.take();
    project.sh("mkdir __pycache__ .ruff_cache && echo 1 > __pycache__/a.pyc
        echo '*' > .ruff_cache/.gitignore");

    project.rewind_whole(&start);

    assert_eq!(project.sh("ls -A"), ".git\na.py\n");
}

#[test]
fn what_is_too_big_is_never_restored_or_deleted() {
    let project = Project::new(Limits {
        file_bytes: 8,
        ..Limits::default()
    });
    project.sh("echo 1 > grows && echo 0123456789 > shrinks");
    let start = project.take();
    project.sh("echo 0123456789 | tee grows > new && echo 1 > shrinks");

    assert_eq!(
        project.rewind(&start),
        ["new", "grows", "shrinks"].map(PathBuf::from)
    );
    assert_eq!(
        project.sh("cat grows new shrinks"),
        "0123456789\n0123456789\n1\n"
    );
}
