//! Rewinds after random operations on files, links and folders.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use countersign_checkpoints::Limits;
use fastrand::Rng;

use crate::project::{OnDisk, Project, contents};

/// Only Linux allows a name that is not UTF-8.
const ODD_NAME: &[u8] = if cfg!(target_os = "linux") {
    b"\xff\xfe"
} else {
    b"odd"
};

const NAMES: [&[u8]; 8] = [
    b"a",
    b"a.b",
    b"a-b",
    b"with space",
    "说明.md".as_bytes(),
    b"line\nbreak",
    b"-*[x]",
    ODD_NAME,
];
const LINK_TARGETS: [&str; 4] = ["a", "..", "../outside", "nowhere"];
const FILE_MODES: [u32; 4] = [0o600, 0o755, 0o444, 0o664];
const FOLDER_MODES: [u32; 3] = [0o700, 0o750, 0o775];

fn random_path(root: &Path, random: &mut Rng) -> PathBuf {
    let mut path = root.to_owned();
    for _ in 0..random.usize(1..4) {
        path.push(OsStr::from_bytes(random.choice(NAMES).unwrap()));
    }
    path
}

fn random_contents(random: &mut Rng) -> Vec<u8> {
    let choices: [&[u8]; 5] = [
        b"",
        b"one\n",
        b"two\n",
        b"\xef\xbb\xbfone\r\n",
        &[0, 159, random.u8(..), 255],
    ];
    random.choice(choices).unwrap().to_vec()
}

fn random_permissions(modes: &[u32], random: &mut Rng) -> Permissions {
    Permissions::from_mode(*random.choice(modes).unwrap())
}

fn leads_through_link(path: &Path) -> bool {
    path.ancestors().skip(1).any(Path::is_symlink)
}

/// Tries one random operation under `root`. It does not matter if the operation fails.
pub fn change_something(root: &Path, random: &mut Rng) {
    let path = random_path(root, random);
    let other = random_path(root, random);
    if leads_through_link(&path) || leads_through_link(&other) {
        return;
    }
    let _ = fs::create_dir_all(path.parent().unwrap());

    let is_link = path.is_symlink();
    let _ = match random.u8(0..10) {
        0..=3 if !is_link => fs::write(&path, random_contents(random)),
        4 => fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)),
        5 | 6 => fs::rename(&path, other),
        7 => symlink(random.choice(LINK_TARGETS).unwrap(), &path),
        8 if !is_link && path.is_file() => {
            fs::set_permissions(&path, random_permissions(&FILE_MODES, random))
        }
        8 if !is_link && path.is_dir() => {
            fs::set_permissions(&path, random_permissions(&FOLDER_MODES, random))
        }
        _ => fs::create_dir(&path),
    };
}

/// A checkpoint, and what was on the disk when it was taken.
struct Moment {
    checkpoint: String,
    files: BTreeMap<PathBuf, OnDisk>,
}

fn assert_comes_back(project: &Project, moment: &Moment, seed: u64) {
    let failures = project.rewind(&moment.checkpoint);
    assert_eq!(failures, Vec::<PathBuf>::new(), "seed {seed}");
    assert_eq!(contents(&project.root), moment.files, "seed {seed}");
}

#[test]
fn after_any_operations_and_rewinds_each_earlier_tree_comes_back_byte_for_byte() {
    for seed in 0..12 {
        let project = Project::new(Limits::default());
        let outside = project.home.path().join("outside");
        fs::create_dir(&outside).unwrap();

        let mut random = Rng::with_seed(seed);
        let mut moments = Vec::new();
        for _ in 0..12 {
            for _ in 0..random.usize(1..25) {
                change_something(&project.root, &mut random);
            }
            moments.push(Moment {
                checkpoint: project.take(),
                files: contents(&project.root),
            });
            if random.u8(0..3) == 0 {
                assert_comes_back(&project, &moments[random.usize(..moments.len())], seed);
            }
        }

        random.shuffle(&mut moments);
        for moment in &moments[..4] {
            assert_comes_back(&project, moment, seed);
        }
        assert!(contents(&outside).is_empty(), "seed {seed}");
    }
}
