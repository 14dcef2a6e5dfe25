//! A folder and its checkpoints.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use countersign_checkpoints::{Change, Checkpoints, Form, Like, Limits, Scope, Taken};

pub struct Project {
    pub home: tempfile::TempDir,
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

    /// A repository with the default limits, after this script has run in it.
    pub fn repository(script: &str) -> Self {
        let project = Self::new(Limits::default());
        project.sh(&format!("git init -q -b main . && {script}"));
        project
    }

    pub fn sh(&self, script: &str) -> String {
        let mut command = Command::new("sh");
        command
            .args(["-ec", script])
            .current_dir(&self.root)
            .env("GIT_CONFIG_GLOBAL", "/dev/null");
        for name in [
            "GIT_AUTHOR_NAME",
            "GIT_AUTHOR_EMAIL",
            "GIT_COMMITTER_NAME",
            "GIT_COMMITTER_EMAIL",
        ] {
            command.env(name, "test");
        }
        let output = command.output().unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn take_with(&self, scope: Scope) -> Taken {
        let git_dir = self.root.join(".git");
        self.checkpoints
            .take(&Scope {
                repository: git_dir.is_dir().then_some(&*git_dir),
                ..scope
            })
            .unwrap()
    }

    pub fn take(&self) -> String {
        self.take_with(Scope::default()).id
    }

    pub fn take_like(&self, like: Like) -> String {
        self.take_with(Scope {
            like: Some(like),
            ..Scope::default()
        })
        .id
    }

    pub fn form(&self, checkpoint: &str, path: &str) -> Option<Form> {
        self.checkpoints
            .entry(checkpoint, path.as_ref())
            .unwrap()
            .map(|entry| entry.form())
    }

    /// The files that have changed since a baseline.
    pub fn changed_since(&self, baseline: &str) -> Vec<String> {
        paths(
            &self
                .checkpoints
                .changes(baseline, &self.take_like(Like::Baseline(baseline)))
                .unwrap(),
        )
    }

    /// The paths that could not be restored.
    pub fn rewind(&self, to: &str) -> Vec<PathBuf> {
        let changes = self
            .checkpoints
            .reversal(&self.take_like(Like::Target(to)), to)
            .unwrap();
        self.checkpoints
            .restore(&changes)
            .unwrap()
            .failures
            .into_iter()
            .map(|(path, _)| path)
            .collect()
    }

    pub fn rewind_whole(&self, to: &str) {
        assert_eq!(self.rewind(to), [] as [PathBuf; 0]);
    }
}

pub fn paths(changes: &[Change]) -> Vec<String> {
    changes
        .iter()
        .filter(|change| change.is_of_file())
        .map(|change| change.path.display().to_string())
        .collect()
}

/// Each path's mode and bytes, read without the code under test.
pub fn contents(folder: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let mut all = BTreeMap::new();
    for path in fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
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
