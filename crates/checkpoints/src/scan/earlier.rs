//! What a scan learns from the earlier checkpoint that the new one will be compared with.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::sync::Arc;

use crate::entry::{CACHE, Entry, IGNORED, PARTIAL};
use crate::ignores::IgnoreRules;
use crate::{Checkpoints, CompareWith};

/// The earlier checkpoint, if there is one. The paths that its methods take are absolute.
pub(super) struct Earlier<'a> {
    checkpoints: &'a Checkpoints,
    id: Option<&'a str>,
    /// The checkpoint's rules, if it is a [`CompareWith::Baseline`].
    baseline_rules: Option<Arc<IgnoreRules>>,
    /// The checkpoint's rules, if it is a [`CompareWith::Target`].
    target_rules: Option<Arc<IgnoreRules>>,
}

impl<'a> Earlier<'a> {
    pub fn load(
        checkpoints: &'a Checkpoints,
        compare_with: Option<CompareWith<'a>>,
    ) -> io::Result<Self> {
        let mut earlier = Self {
            checkpoints,
            id: compare_with.map(CompareWith::id),
            baseline_rules: None,
            target_rules: None,
        };
        match compare_with {
            Some(CompareWith::Baseline(id)) => {
                earlier.baseline_rules = Some(checkpoints.ignore_rules(id)?);
            }
            Some(CompareWith::Target(id)) => {
                earlier.target_rules = Some(checkpoints.ignore_rules(id)?);
            }
            None => {}
        }
        Ok(earlier)
    }

    /// Says whether a file may count as ignored. What the baseline did not ignore never does, so
    /// that ignoring a file does not hide a change to it.
    pub fn lets_file_be_ignored(&self, file: &Path) -> bool {
        self.baseline_rules
            .as_ref()
            .is_none_or(|rules| rules.ignores_file(self.workspace(), self.relative(file)))
    }

    /// Says the same as [`Self::lets_file_be_ignored`] of a folder.
    pub fn lets_folder_be_ignored(&self, folder: &Path) -> bool {
        self.baseline_rules
            .as_ref()
            .is_none_or(|rules| rules.ignores_folder(self.workspace(), self.relative(folder)))
    }

    /// Says whether the checkpoint is the target of a restore, and ignored this folder.
    pub fn target_ignores(&self, folder: &Path) -> bool {
        self.target_rules
            .as_ref()
            .is_some_and(|rules| rules.ignores_folder(self.workspace(), self.relative(folder)))
    }

    /// Says whether the checkpoint held this folder as an ordinary part of the project.
    pub fn had_ordinary_folder(&self, folder: &Path) -> bool {
        self.folder_entry(folder)
            .is_some_and(|entry| !entry.has_flag(IGNORED | CACHE | PARTIAL))
    }

    /// Returns the names that the checkpoint lists in a folder.
    pub fn names_in(&self, folder: &Path) -> Vec<OsString> {
        let Some(entry) = self.folder_entry(folder) else {
            return Vec::new();
        };
        let tree = self.checkpoints.objects.tree(entry.id).unwrap_or_default();
        tree.into_iter().map(|(name, _)| name).collect()
    }

    fn folder_entry(&self, folder: &Path) -> Option<Entry> {
        let found = self.checkpoints.look_up(self.id?, self.relative(folder));
        found.ok()?.entry().filter(|entry| entry.is_folder())
    }

    fn workspace(&self) -> &Path {
        &self.checkpoints.workspace
    }

    fn relative<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(self.workspace()).unwrap_or(path)
    }
}
