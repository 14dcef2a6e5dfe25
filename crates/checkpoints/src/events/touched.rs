//! The paths that a scan has to look at.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;

/// What may have changed in one folder.
#[derive(Clone, Debug, Default)]
pub(crate) struct Touched {
    /// Whether anything in it may have, however deep.
    is_whole: bool,
    children: BTreeMap<OsString, Touched>,
}

impl Touched {
    pub const EVERYTHING: Self = Self {
        is_whole: true,
        children: BTreeMap::new(),
    };

    /// Adds a path from this folder, with all that is under it.
    pub fn add(&mut self, path: &Path) {
        let mut reached = self;
        for name in path {
            if reached.is_whole {
                return;
            }
            reached = reached.children.entry(name.to_owned()).or_default();
        }
        *reached = Self::EVERYTHING;
    }

    /// Returns what may have changed at a name in this folder, if anything may have.
    pub fn child(&self, name: &OsStr) -> Option<&Self> {
        if self.is_whole {
            return Some(self);
        }
        self.children.get(name)
    }

    /// Says whether a path from this folder may have changed.
    pub fn contains(&self, path: &Path) -> bool {
        path.iter().try_fold(self, Self::child).is_some()
    }

    pub fn is_whole(&self) -> bool {
        self.is_whole
    }
}
