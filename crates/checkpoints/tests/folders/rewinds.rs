//! Checkpoints of real folders.
#![allow(clippy::unwrap_used)]

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use countersign_checkpoints::{Checkpoints, Form, Limits, Rules};
use fastrand::Rng;

struct Project {
    home: tempfile::TempDir,
    root: PathBuf,
    checkpoints: Checkpoints,
}

impl Project {
    fn new(limits: Limits) -> Self {
        let home = tempfile::tempdir().unwrap();
        let root = home.path().canonicalize().unwrap().join("project");
        fs::create_dir(&root).unwrap();
        Self { checkpoints: Checkpoints::new(&home.path().join("git"), &root, limits), root, home }
    }

    fn sh(&self, script: &str) -> String {
        let output = Command::new("sh").args(["-ec", script]).current_dir(&self.root).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn take(&self) -> String {
        self.checkpoints.take(Rules::Current, &[]).unwrap().id
    }

    /// The paths that could not be restored.
    fn rewind(&self, to: &str) -> Vec<PathBuf> {
        let changes = self.checkpoints.changes(&self.take(), to, None).unwrap();
        self.checkpoints.restore(&changes).unwrap().failures.into_iter().map(|(path, _)| path).collect()
    }
}

/// Each path's mode and bytes, read without the code under test.
fn contents(folder: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let mut all = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let metadata = path.symlink_metadata().unwrap();
        let bytes = match metadata.file_type() {
            kind if kind.is_symlink() => fs::read_link(&path).unwrap().into_os_string().into_vec(),
            kind if kind.is_dir() => {
                all.extend(contents(&path));
                Vec::new()
            }
            _ => fs::read(&path).unwrap(),
        };
        all.insert(path, (metadata.permissions().mode(), bytes));
    }
    all
}

fn meddle(root: &Path, random: &mut Rng) {
    let odd: &[u8] = if cfg!(target_os = "linux") { b"\xff\xfe" } else { b"odd" };
    let names: [&[u8]; 8] = [b"a", b"a.b", b"a-b", b"with space", "说明.md".as_bytes(), b"line\nbreak", b"-*[x]", odd];
    let mut pick = || {
        (0..random.usize(1..4))
            .fold(root.to_owned(), |path, _| path.join(OsStr::from_bytes(random.choice(names).unwrap())))
    };
    let (path, other) = (pick(), pick());
    let leaves_root = |path: &PathBuf| path.ancestors().skip(1).any(Path::is_symlink);
    if leaves_root(&path) || leaves_root(&other) {
        return;
    }
    let _ = fs::create_dir_all(path.parent().unwrap());
    let is_file = path.symlink_metadata().is_ok_and(|metadata| metadata.is_file());
    let _ = match random.u8(0..10) {
        0..=3 if !path.is_symlink() => {
            let texts: [&[u8]; 5] = [b"", b"one\n", b"two\n", b"\xef\xbb\xbfone\r\n", &[0, 159, random.u8(..), 255]];
            fs::write(&path, random.choice(texts).unwrap())
        }
        4 => fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)),
        5 | 6 => fs::rename(&path, other),
        7 => symlink(random.choice(["a", "..", "../outside", "nowhere"]).unwrap(), &path),
        8 if is_file => {
            fs::set_permissions(&path, Permissions::from_mode(random.choice([0o600, 0o755, 0o444, 0o664]).unwrap()))
        }
        _ => fs::create_dir(&path),
    };
}

#[test]
fn after_any_operations_and_rewinds_each_earlier_tree_comes_back_byte_for_byte() {
    for seed in 0..12 {
        let (project, mut random, mut earlier) = (Project::new(Limits::default()), Rng::with_seed(seed), Vec::new());
        let outside = project.home.path().join("outside");
        fs::create_dir(&outside).unwrap();
        for _ in 0..12 {
            (0..random.usize(1..25)).for_each(|_| meddle(&project.root, &mut random));
            earlier.push((project.take(), contents(&project.root)));
            if random.u8(0..3) == 0 {
                let (id, tree) = &earlier[random.usize(..earlier.len())];
                assert_eq!((project.rewind(id), &contents(&project.root)), (vec![], tree), "seed {seed}");
            }
        }
        random.shuffle(&mut earlier);
        for (id, tree) in &earlier[..4] {
            assert_eq!((project.rewind(id), &contents(&project.root)), (vec![], tree), "seed {seed}");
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

    assert_eq!(project.sh("cat a.txt vendor/lib/b.txt; ls"), "one\r\none\r\na.txt\nvendor\n");
    assert_eq!(gits(), before);
    assert_eq!(project.sh(&format!("git --git-dir ../git show {start}:files/a.txt")), "one\r\n");
}

#[test]
fn a_file_that_is_or_was_ignored_is_left_alone() {
    let project = Project::new(Limits::default());
    project.sh("git init -q . && echo mine >> .git/info/exclude && printf '\\357\\273\\277.env\\r\\n\\r\\n*.log\\r\\n' > .gitignore
        echo 1 | tee .env mine > local");
    let start = project.take();
    project.sh("echo 'local\n*.log' > .gitignore && mkdir new && echo 2 | tee .env mine local new/a.log > new/a");

    assert_eq!(project.rewind(&start), [] as [PathBuf; 0]);
    assert_eq!(project.sh("cat .env mine local; ls new; grep -c env .gitignore"), "2\n2\n2\na.log\n1\n");
}

#[test]
fn carriage_returns_end_the_lines_of_a_gitignore_that_has_no_line_feed() {
    let project = Project::new(Limits::default());
    let held = |name: &str| project.checkpoints.entry(&project.take(), name.as_ref()).unwrap().is_some();
    project.sh("touch out Icon && printf '# Built\\rout\\r' > .gitignore");
    assert_eq!([held("out"), held("Icon")], [false, true]);
    project.sh("printf 'Icon\\r\\r\\nout\\n' > .gitignore");
    assert_eq!([held("out"), held("Icon")], [false, true]);
}

#[test]
fn ignoring_a_file_does_not_hide_its_change_from_a_baseline() {
    let project = Project::new(Limits::default());
    project.sh("git init -q . && echo out > .gitignore && mkdir src out && echo 1 > src/a");
    let baseline = project.take();
    project.sh("echo src > .gitignore && echo b > .git/info/exclude && echo 2 | tee src/a b > out/c");

    let now = project.checkpoints.take(Rules::Loosest(&baseline), &[]).unwrap().id;
    let changes = project.checkpoints.changes(&baseline, &now, Some(&baseline)).unwrap();
    assert_eq!(
        changes.iter().map(|change| change.path.to_str().unwrap()).collect::<Vec<_>>(),
        [".gitignore", "b", "src/a"]
    );
}

#[test]
fn the_repository_around_a_workspace_has_a_say_unless_it_ignores_all_of_it() {
    let project = Project::new(Limits::default());
    let held = |name: &str| project.checkpoints.entry(&project.take(), name.as_ref()).unwrap().is_some();
    project.sh("git init -q .. && echo /project/out > ../.gitignore && touch out a");
    assert_eq!([held("out"), held("a")], [false, true]);
    project.sh("echo '*' > ../.gitignore");
    assert_eq!([held("out"), held("a")], [true, true]);
}

#[test]
fn what_is_too_big_is_named_and_never_restored_and_what_is_hidden_is_never_read() {
    let project = Project::new(Limits { file_bytes: 8, ..Limits::default() });
    project.sh("echo 1 | tee grows > secret && echo 0123456789 > shrinks && mkfifo pipe");
    let taken = project.checkpoints.take(Rules::Current, &[project.root.join("secret")]).unwrap();
    let form = |name: &str| project.checkpoints.entry(&taken.id, name.as_ref()).unwrap().map(|entry| entry.form());
    assert_eq!(taken.uncovered, [PathBuf::from("shrinks")]);
    assert_eq!(["secret", "pipe", "shrinks"].map(form), [None, None, Some(Form::Uncovered)]);

    project.sh("echo 0123456789 | tee grows > new && echo 1 > shrinks");
    assert_eq!(project.rewind(&taken.id), ["new", "grows", "shrinks"].map(PathBuf::from));
    assert_eq!(project.sh("cat grows new shrinks"), "0123456789\n0123456789\n1\n");
}

#[test]
fn a_workspace_past_the_limits_is_refused_with_the_cause() {
    let project = Project::new(Limits { files: 3, ..Limits::default() });
    project.sh("touch a b c d");
    let error = project.checkpoints.take(Rules::Current, &[]).err().unwrap().to_string();
    assert_eq!(error, "the workspace has over 3 files and folders that no .gitignore ignores");
}

#[test]
fn the_oldest_checkpoints_go_first_and_a_baseline_in_use_stays() {
    let (limit, mut random) = (400_000, Rng::with_seed(1));
    let project = Project::new(Limits { stored_bytes: limit, ..Limits::default() });
    let (baseline, mut ids) = (project.take(), Vec::new());
    for _ in 0..30 {
        fs::write(project.root.join("noise"), (0..30_000).map(|_| random.u8(..)).collect::<Vec<_>>()).unwrap();
        ids.push(project.checkpoints.take(Rules::Loosest(&baseline), &[]).unwrap().id);
        let stored = contents(&project.home.path().join("git/objects"));
        assert!(stored.values().map(|(_, bytes)| bytes.len() as u64).sum::<u64>() <= limit);
    }

    let error = project.checkpoints.changes(&ids[0], &ids[29], None).unwrap_err();
    assert!(error.to_string().contains("deleted to make room"));
    assert_eq!((project.rewind(&ids[27]), project.rewind(&baseline)), (vec![], vec![]));
    assert_eq!(project.sh("ls"), "");
}

#[test]
fn a_file_that_is_saved_at_the_last_moment_is_left_alone() {
    let project = Project::new(Limits::default());
    project.sh("echo 1 > edited");
    let start = project.take();
    project.sh("echo 2 | tee edited > new");
    let changes = project.checkpoints.changes(&project.take(), &start, None).unwrap();
    project.sh("echo 3 | tee edited > new");

    assert_eq!(project.checkpoints.restore(&changes).unwrap().failures.len(), 2);
    assert_eq!(project.sh("cat edited new"), "3\n3\n");
}

#[test]
fn a_rewind_that_took_a_gitignore_away_can_be_undone_however_much_it_ignored() {
    let project = Project::new(Limits { files: 4, ..Limits::default() });
    let start = project.take();
    project.sh("echo out > .gitignore && mkdir out && touch out/a out/b out/c out/d");
    let built = project.take();
    project.rewind(&start);

    let now = project.checkpoints.take(Rules::Strictest(&built), &[]).unwrap().id;
    project.checkpoints.restore(&project.checkpoints.changes(&now, &built, None).unwrap()).unwrap();
    assert_eq!(project.sh("cat .gitignore; ls out"), "out\na\nb\nc\nd\n");
    assert!(
        project
            .checkpoints
            .changes(&built, &now, Some(&now))
            .unwrap()
            .iter()
            .all(|change| !change.path.starts_with("out"))
    );
}
