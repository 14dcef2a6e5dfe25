//! Checkpoints that go by file events, beside those of a full scan.

use std::fs;
use std::path::PathBuf;

use countersign_checkpoints::{Checkpoint, Checkpoints, CompareWith, Limits, Method, Scope};
use fastrand::Rng;

use crate::project::{Project, file_paths};
use crate::random::change_something;

/// These names decide how a checkpoint treats what is beside them or in them.
const FOLDERS: [&str; 8] = [
    ".",
    "src",
    "src/deep",
    "build",
    "build/deep/deeper",
    "src/node_modules/left-pad",
    "src/__pycache__",
    "inner",
];
const FILES: [&str; 8] = [
    "a.txt",
    "b.txt",
    "c.log",
    "d.pyc",
    ".env",
    "key.pem",
    "CACHEDIR.TAG",
    "pyvenv.cfg",
];
const RULES: [&str; 6] = ["", "*", "build", "*.log", "node_modules", "deep"];

/// Makes a script for one operation that may change the rules. It does not matter if it fails.
fn random_script(random: &mut Rng) -> String {
    let folder = random.choice(FOLDERS).unwrap();
    let other = random.choice(&FOLDERS[1..]).unwrap();
    let file = format!("{folder}/{}", random.choice(FILES).unwrap());
    let rule = random.choice(RULES).unwrap();
    let script = match random.u8(0..16) {
        0..=3 => format!("echo {} >> {file}", random.u8(..)),
        4 => format!("rm {file}"),
        5 | 6 => format!("echo '{rule}' > {folder}/.gitignore"),
        7 => format!("rm -r {other}"),
        8 => format!("mv {other} {folder}/deep"),
        9 => format!("git -C {folder} add -f ."),
        10 => format!("git -C {folder} rm -r --cached ."),
        11 => format!("git init {other}"),
        12 => format!("for n in 1 2 3 4 5 6; do echo $n > {folder}/many$n; done"),
        13 => format!("rm {folder}/many*"),
        14 => format!("echo '{rule}' > .git/info/exclude"),
        _ => format!("head -c 20000 /dev/zero >> {file}"),
    };
    format!("mkdir -p {folder} && {script} || true")
}

fn random_paths(random: &mut Rng) -> Vec<PathBuf> {
    let folder = PathBuf::from(random.choice(&FOLDERS[1..]).unwrap());
    match random.u8(0..4) {
        0 => vec![folder.join(random.choice(FILES).unwrap())],
        1 => vec![folder],
        _ => Vec::new(),
    }
}

fn by_events() -> Scope<'static> {
    Scope {
        method: Method::Events,
        ..Scope::default()
    }
}

#[track_caller]
fn assert_agree(by_events: &Checkpoint, by_scan: &Checkpoint, story: &[String]) {
    assert_eq!(by_events.id, by_scan.id, "{story:#?}");
    assert_eq!(by_events.uncovered, by_scan.uncovered, "{story:#?}");
    assert_eq!(by_events.env_files, by_scan.env_files, "{story:#?}");
    assert_eq!(by_events.repositories, by_scan.repositories, "{story:#?}");
}

#[test]
fn after_any_operations_events_and_a_full_scan_give_the_same_checkpoint() {
    let limits = Limits {
        ignored_folder_files: 5,
        file_bytes: 30_000,
        ..Limits::default()
    };
    let mut looked_at_by_events = 0;
    let mut looked_at_by_scans = 0;
    for seed in 0..12 {
        let project = Project::new(limits);
        project.sh("git init -q && printf 'build\\nnode_modules\\n' > .gitignore");
        // This one never goes by events, so it cannot inherit a mistake.
        let scanner = Checkpoints::new(&project.home.path().join("other"), &project.root, limits);
        let baseline = project.checkpoints.take(&Scope::default()).unwrap().id;
        assert_eq!(scanner.take(&Scope::default()).unwrap().id, baseline);

        let mut random = Rng::with_seed(seed);
        let mut story = vec![format!("seed {seed}")];
        for _ in 0..60 {
            for _ in 0..random.usize(0..4) {
                if random.bool() {
                    change_something(&project.root, &mut random);
                } else {
                    story.push(random_script(&mut random));
                    project.sh(story.last().unwrap());
                }
            }

            let wanted = random_paths(&mut random);
            let edited = random_paths(&mut random);
            story.push(format!("take {wanted:?} {edited:?}"));
            let scope = Scope {
                compare_with: (seed % 2 == 0).then_some(CompareWith::Baseline(&baseline)),
                wanted: &wanted,
                edited: &edited,
                ..by_events()
            };
            let by_events = project.checkpoints.take(&scope).unwrap();
            let method = Method::FullScan;
            let by_scan = scanner.take(&Scope { method, ..scope }).unwrap();
            assert_agree(&by_events, &by_scan, &story);
            looked_at_by_events += by_events.looked_at;
            looked_at_by_scans += by_scan.looked_at;
        }
    }
    assert!(looked_at_by_events * 2 < looked_at_by_scans);
}

/// Makes ten folders of ten files, and takes a checkpoint of them.
fn hundred_files(limits: Limits) -> (Project, String) {
    let project = Project::new(limits);
    project.sh("for a in $(seq 10); do mkdir $a; for b in $(seq 10); do echo > $a/$b; done; done");
    let baseline = project.take();
    (project, baseline)
}

fn changed(project: &Project, baseline: &str, now: &Checkpoint) -> Vec<String> {
    file_paths(&project.checkpoints.changes(baseline, &now.id).unwrap())
}

#[test]
fn only_the_way_to_a_changed_file_is_looked_at() {
    let (project, baseline) = hundred_files(Limits::default());
    assert_eq!(project.take_with(by_events()).looked_at, 0);

    project.sh("echo new > 3/7");
    let now = project.take_with(by_events());
    assert_eq!(now.looked_at, 2);
    assert_eq!(changed(&project, &baseline, &now), ["3/7"]);
}

#[test]
fn a_workspace_with_more_folders_than_watches_is_scanned() {
    let (project, baseline) = hundred_files(Limits {
        watched_folders: 5,
        ..Limits::default()
    });
    project.sh("echo new > 9/7");
    let now = project.take_with(by_events());
    assert_eq!(now.looked_at, 110);
    assert_eq!(changed(&project, &baseline, &now), ["9/7"]);
}

#[test]
fn a_write_whose_event_did_not_fit_the_queue_is_found() {
    let (project, baseline) = hundred_files(Limits::default());
    let room = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap();
    // The kernel merges an event with the one before it if they are alike.
    for number in 0..room.trim().parse::<usize>().unwrap() {
        let file = project.root.join(format!("1/{}", number % 2 + 1));
        fs::File::options().append(true).open(file).unwrap();
    }
    project.sh("echo new > 9/7");
    let now = project.take_with(by_events());
    assert_eq!(changed(&project, &baseline, &now), ["9/7"]);
}

#[test]
fn a_write_through_a_hard_link_shows_under_both_names() {
    let (project, baseline) = hundred_files(Limits::default());
    project.sh("ln 3/7 twin && echo new >> twin");
    let now = project.take_with(by_events());
    assert_eq!(changed(&project, &baseline, &now), ["3/7", "twin"]);

    let candidates = [PathBuf::from("3/7")].into();
    let unannounced = project.checkpoints.unannounced(&now.id, &candidates);
    assert_eq!(unannounced, Vec::<PathBuf>::new());
}

#[test]
fn a_write_with_no_event_is_found_by_the_next_full_scan_and_marked() {
    let (project, baseline) = hundred_files(Limits::default());
    project.sh("ln 3/7 twin && echo new >> twin && rm twin");
    assert_eq!(project.take_with(by_events()).id, baseline);

    project.sh("echo new > 4/4");
    let now = project.take_with(Scope::default());
    assert_eq!(changed(&project, &baseline, &now), ["3/7", "4/4"]);
    let candidates = [PathBuf::from("3/7"), PathBuf::from("4/4")].into();
    let unannounced = project.checkpoints.unannounced(&now.id, &candidates);
    assert_eq!(unannounced, [PathBuf::from("3/7")]);
}

#[test]
fn a_workspace_that_was_swapped_for_another_folder_is_scanned() {
    let (project, baseline) = hundred_files(Limits::default());
    project.sh(
        "cp -r . ../copy && echo new > ../copy/3/7 && cd .. && mv project old && mv copy project",
    );
    let now = project.take_with(by_events());
    assert_eq!(changed(&project, &baseline, &now), ["3/7"]);
}
