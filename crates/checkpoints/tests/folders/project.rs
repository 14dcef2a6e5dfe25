//! A temporary workspace with its checkpoints, on which the tests act.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use countersign_checkpoints::{
    Change, Checkpoint, Checkpoints, CompareWith, EntryKind, Limits, Scope,
};
use tempfile::TempDir;

pub struct Project {
    /// The folder that holds the workspace as `project`, and the checkpoints as `git`.
    pub home: TempDir,
    pub root: PathBuf,
    pub checkpoints: Checkpoints,
}

impl Project {
    pub fn new(limits: Limits) -> Self {
        let home = tempfile::tempdir().unwrap();
        let root = home.path().canonicalize().unwrap().join("project");
        fs::create_dir(&root).unwrap();
        Self {
            checkpoints: Checkpoints::new(&home.path().join("git"), &root, limits),
            root,
            home,
        }
    }

    /// Makes a git repository with the default limits, and runs a script in it.
    pub fn repository(script: &str) -> Self {
        let project = Self::new(Limits::default());
        project.sh(&format!("git init -q -b main . && {script}"));
        project
    }

    /// Runs a script in the workspace, and returns its output. The script must succeed.
    pub fn sh(&self, script: &str) -> String {
        let output = Command::new("sh")
            .args(["-ec", script])
            .current_dir(&self.root)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_AUTHOR_NAME", "test")
            .env("GIT_AUTHOR_EMAIL", "test")
            .env("GIT_COMMITTER_NAME", "test")
            .env("GIT_COMMITTER_EMAIL", "test")
            .output()
            .unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{errors}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Takes a checkpoint, which covers the workspace's repository if it has one.
    pub fn take_with(&self, scope: Scope) -> Checkpoint {
        let git_dir = self.root.join(".git");
        let repository = if git_dir.is_dir() {
            Some(git_dir.as_path())
        } else {
            None
        };
        let scope = Scope {
            repository,
            ..scope
        };
        self.checkpoints.take(&scope).unwrap()
    }

    pub fn take(&self) -> String {
        self.take_with(Scope::default()).id
    }

    pub fn take_to_compare(&self, earlier: CompareWith) -> String {
        let scope = Scope {
            compare_with: Some(earlier),
            ..Scope::default()
        };
        self.take_with(scope).id
    }

    /// Returns what a path is in a checkpoint.
    pub fn kind(&self, checkpoint: &str, path: &str) -> Option<EntryKind> {
        let entry = self.checkpoints.entry(checkpoint, path.as_ref()).unwrap();
        entry.map(|entry| entry.kind())
    }

    pub fn changes_since(&self, baseline: &str) -> Vec<Change> {
        let now = self.take_to_compare(CompareWith::Baseline(baseline));
        self.checkpoints.changes(baseline, &now).unwrap()
    }

    /// Returns the paths of the files that have changed since a baseline.
    pub fn changed_since(&self, baseline: &str) -> Vec<String> {
        file_paths(&self.changes_since(baseline))
    }

    /// Goes back to a checkpoint, and returns the paths that could not be restored.
    pub fn rewind(&self, target: &str) -> Vec<PathBuf> {
        let now = self.take_to_compare(CompareWith::Target(target));
        let changes = self.checkpoints.reversal(&now, target).unwrap();
        let failures = self.checkpoints.restore(&changes).unwrap().failures;
        failures.into_iter().map(|failure| failure.path).collect()
    }

    /// Goes back to a checkpoint, and asserts that every path was restored.
    #[track_caller]
    pub fn rewind_whole(&self, target: &str) {
        assert_eq!(self.rewind(target), Vec::<PathBuf>::new());
    }
}

/// Returns the paths of those changes that affect files.
pub fn file_paths(changes: &[Change]) -> Vec<String> {
    changes
        .iter()
        .filter(|change| change.affects_file())
        .map(|change| change.path.display().to_string())
        .collect()
}

/// What is on the disk at one path.
#[derive(Debug, PartialEq)]
pub struct OnDisk {
    pub mode: u32,
    /// A file's bytes, a link's target, or nothing for a folder.
    pub bytes: Vec<u8>,
}

/// Reads everything under a folder, without the code under test.
pub fn contents(folder: &Path) -> BTreeMap<PathBuf, OnDisk> {
    let mut all = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let metadata = path.symlink_metadata().unwrap();
        let bytes = if metadata.is_symlink() {
            fs::read_link(&path).unwrap().into_os_string().into_vec()
        } else if metadata.is_dir() {
            all.extend(contents(&path));
            Vec::new()
        } else {
            fs::read(&path).unwrap()
        };
        let mode = metadata.permissions().mode();
        all.insert(path, OnDisk { mode, bytes });
    }
    all
}
