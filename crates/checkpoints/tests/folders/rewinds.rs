//! Putting files back.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use countersign_checkpoints::{Like, Limits};
use fastrand::Rng;

use crate::project::{Project, contents};

fn meddle(root: &Path, random: &mut Rng) {
    let odd: &[u8] = if cfg!(target_os = "linux") {
        b"\xff\xfe"
    } else {
        b"odd"
    };
    let names: [&[u8]; 8] = [
        b"a",
        b"a.b",
        b"a-b",
        b"with space",
        "说明.md".as_bytes(),
        b"line\nbreak",
        b"-*[x]",
        odd,
    ];
    let mut pick = || {
        (0..random.usize(1..4)).fold(root.to_owned(), |path, _| {
            path.join(OsStr::from_bytes(random.choice(names).unwrap()))
        })
    };
    let (path, other) = (pick(), pick());
    let leaves_root = |path: &PathBuf| path.ancestors().skip(1).any(Path::is_symlink);
    if leaves_root(&path) || leaves_root(&other) {
        return;
    }
    let _ = fs::create_dir_all(path.parent().unwrap());
    let is_file = path
        .symlink_metadata()
        .is_ok_and(|metadata| metadata.is_file());
    let _ = match random.u8(0..10) {
        0..=3 if !path.is_symlink() => {
            let texts: [&[u8]; 5] = [
                b"",
                b"one\n",
                b"two\n",
                b"\xef\xbb\xbfone\r\n",
                &[0, 159, random.u8(..), 255],
            ];
            fs::write(&path, random.choice(texts).unwrap())
        }
        4 => fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)),
        5 | 6 => fs::rename(&path, other),
        7 => symlink(
            random.choice(["a", "..", "../outside", "nowhere"]).unwrap(),
            &path,
        ),
        8 if is_file => fs::set_permissions(
            &path,
            Permissions::from_mode(random.choice([0o600, 0o755, 0o444, 0o664]).unwrap()),
        ),
        8 if path
            .symlink_metadata()
            .is_ok_and(|metadata| metadata.is_dir()) =>
        {
            fs::set_permissions(
                &path,
                Permissions::from_mode(random.choice([0o700, 0o750, 0o775]).unwrap()),
            )
        }
        _ => fs::create_dir(&path),
    };
}

#[test]
fn after_any_operations_and_rewinds_each_earlier_tree_comes_back_byte_for_byte() {
    for seed in 0..12 {
        let (project, mut random, mut earlier) = (
            Project::new(Limits::default()),
            Rng::with_seed(seed),
            Vec::new(),
        );
        let outside = project.home.path().join("outside");
        fs::create_dir(&outside).unwrap();
        for _ in 0..12 {
            (0..random.usize(1..25)).for_each(|_| meddle(&project.root, &mut random));
            earlier.push((project.take(), contents(&project.root)));
            if random.u8(0..3) == 0 {
                let (id, tree) = &earlier[random.usize(..earlier.len())];
                assert_eq!(
                    (project.rewind(id), &contents(&project.root)),
                    (vec![], tree),
                    "seed {seed}"
                );
            }
        }
        random.shuffle(&mut earlier);
        for (id, tree) in &earlier[..4] {
            assert_eq!(
                (project.rewind(id), &contents(&project.root)),
                (vec![], tree),
                "seed {seed}"
            );
        }
        assert!(contents(&outside).is_empty(), "seed {seed}");
    }
}

#[test]
fn git_directories_are_never_touched_and_their_settings_never_apply() {
    let project = Project::new(Limits::default());
    project.sh("git init -q . && git init -q vendor/lib && printf 'one\\r\\n' | tee a.txt > vendor/lib/b.txt
        echo '* text eol=lf filter=x' > .gitattributes && git config filter.x.clean 'touch filtered; cat'");
    let start = project.take();
    project.sh(
        "echo two | tee a.txt > vendor/lib/b.txt && git -c filter.x.clean=cat add a.txt && git -C vendor/lib add .",
    );
    let gits = || [".git", "vendor/lib/.git"].map(|path| contents(&project.root.join(path)));
    let before = gits();

    project.rewind(&start);

    assert_eq!(
        project.sh("cat a.txt vendor/lib/b.txt; ls"),
        "one\r\none\r\na.txt\nvendor\n"
    );
    assert_eq!(gits(), before);
    assert_eq!(
        project.sh(&format!("git --git-dir ../git show {start}:files/a.txt")),
        "one\r\n"
    );
}

#[test]
fn the_oldest_checkpoints_go_first_and_a_baseline_in_use_stays() {
    let (limit, mut random) = (400_000, Rng::with_seed(1));
    let project = Project::new(Limits {
        stored_bytes: limit,
        ..Limits::default()
    });
    let (baseline, mut ids) = (project.take(), Vec::new());
    for _ in 0..30 {
        fs::write(
            project.root.join("noise"),
            (0..30_000).map(|_| random.u8(..)).collect::<Vec<_>>(),
        )
        .unwrap();
        ids.push(project.take_like(Like::Baseline(&baseline)));
        let stored = contents(&project.home.path().join("git/objects"));
        assert!(
            stored
                .values()
                .map(|(_, bytes)| bytes.len() as u64)
                .sum::<u64>()
                <= limit + 40_000,
            "the newest comes on top of the limit"
        );
    }

    let error = project.checkpoints.changes(&ids[0], &ids[29]).unwrap_err();
    assert!(error.to_string().contains("deleted to make room"));
    assert_eq!(
        (project.rewind(&ids[27]), project.rewind(&baseline)),
        (vec![], vec![])
    );
    assert_eq!(project.sh("ls"), "");
}

#[test]
fn a_file_that_is_saved_at_the_last_moment_is_left_alone() {
    let project = Project::new(Limits::default());
    project.sh("echo 1 > edited");
    let start = project.take();
    project.sh("echo 2 | tee edited > new");
    let changes = project
        .checkpoints
        .reversal(&project.take(), &start)
        .unwrap();
    project.sh("echo 3 | tee edited > new");

    assert_eq!(
        project
            .checkpoints
            .restore(&changes)
            .unwrap()
            .failures
            .len(),
        2
    );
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
        "printf '\\357\\273\\277.env\\r\\n\\r\\ndata/\\r\\n' > .gitignore && echo mine >> .git/info/exclude
        git add . && git commit -qm first && mkdir data && echo 1 | tee .env mine > data/dev.sqlite3",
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
        "mkdir api && echo code > api/main.py && echo KEY=1 > api/.env && echo /api/.env > .gitignore
        git add . && git commit -qm first",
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

    assert_eq!(
        fs::metadata(project.root.join("keys"))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o700
    );
}

#[test]
fn a_cache_that_was_made_since_is_removed() {
    let project = Project::repository("echo 1 > a.py");
    let start = project.take();
    project.sh("mkdir __pycache__ .ruff_cache && echo 1 > __pycache__/a.pyc && echo '*' > .ruff_cache/.gitignore");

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
