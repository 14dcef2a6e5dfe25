//! What a scan was asked for. Where the next one is asked for something else, it cannot keep what
//! this one found.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::pins::Pin;
use crate::{CompareWith, Scope};

/// All of its paths are absolute.
#[derive(Default)]
pub(super) struct Terms {
    baseline: Option<String>,
    target: Option<String>,
    pub hidden: BTreeSet<PathBuf>,
    pub edited: BTreeSet<PathBuf>,
    /// The paths that a plan lists, and the edited files.
    pub wanted: BTreeSet<PathBuf>,
    /// The wanted and the pinned paths. They are looked at even in a partial folder.
    pub always_checked: BTreeSet<PathBuf>,
}

impl Terms {
    pub fn new(workspace: &Path, scope: &Scope<'_>, pins: &[Pin]) -> Self {
        let mut terms = Self::default();
        match scope.compare_with {
            Some(CompareWith::Baseline(id)) => terms.baseline = Some(id.to_owned()),
            Some(CompareWith::Target(id)) => terms.target = Some(id.to_owned()),
            None => {}
        }

        let is_inside = |path: &&PathBuf| path.starts_with(workspace);
        terms.hidden = scope.hidden.iter().filter(is_inside).cloned().collect();

        let absolute = |path: &PathBuf| workspace.join(path);
        terms.edited = scope.edited.iter().map(absolute).collect();
        terms.wanted = terms.edited.clone();
        terms.wanted.extend(scope.wanted.iter().map(absolute));
        terms.always_checked = terms.wanted.clone();
        let pinned = pins.iter().map(|pin| absolute(&pin.path));
        terms.always_checked.extend(pinned);
        terms
    }

    /// Says whether both compare with the same checkpoint, which has a say in any folder.
    pub fn compares_like(&self, other: &Self) -> bool {
        self.baseline == other.baseline && self.target == other.target
    }

    /// Returns the paths that the two treat differently.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a PathBuf> {
        let checked = &self.always_checked;
        checked
            .symmetric_difference(&other.always_checked)
            .chain(self.wanted.symmetric_difference(&other.wanted))
            .chain(self.hidden.symmetric_difference(&other.hidden))
    }
}
