//! What one command may see and change, in terms that every sandbox can enforce.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use protocol::Access;

use crate::Launch;
use crate::git::{self, Watch};
use crate::places::{CACHES, Places, existing};

/// Caches that an offline build writes to.
const BUILD_CACHES: [&str; 2] = ["GOCACHE", "UV_CACHE_DIR"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rule {
    ReadOnly,
    Writable,
    Hidden,
}

pub(crate) struct Layout {
    /// Parents come first, and the deepest rule for a path wins. With none, it is read-only.
    pub rules: BTreeMap<PathBuf, Rule>,
    pub workspace: PathBuf,
    pub scratch: PathBuf,
    pub has_network: bool,
    /// The variables of caches that have to live in the scratch folder.
    moved_caches: Vec<&'static str>,
}

impl Layout {
    pub fn new(places: &Places, launch: &Launch<'_>) -> io::Result<(Self, Watch)> {
        let mut layout = Self {
            rules: existing(places.home.clone()).map(|home| (home, Rule::ReadOnly)).collect(),
            workspace: launch.workspace.to_owned(),
            scratch: launch.scratch.to_owned(),
            has_network: launch.access == Access::Network,
            moved_caches: Vec::new(),
        };
        let may_write = matches!(launch.access, Access::Workspace | Access::Network);
        let mut open = vec![layout.workspace.clone()];
        open.extend(launch.worktree_folder.map(Path::to_owned));
        open.extend(existing(places.writable.clone()));
        if layout.has_network {
            open.extend(places.caches_now());
        }
        let hidden = places.hidden_now();
        let repository = git::directory(launch.workspace, &open)
            .filter(|path| !hidden.iter().any(|secret| path.starts_with(secret)));
        let rule = if may_write { Rule::Writable } else { Rule::ReadOnly };
        layout.rules.extend(open.into_iter().chain(repository.clone()).map(|path| (path, rule)));
        layout.rules.extend(hidden.into_iter().map(|path| (path, Rule::Hidden)));

        let mut watch = Watch::default();
        if may_write {
            let of_git = watch.protect(launch.workspace, repository.as_deref(), launch.worktree_folder.is_none())?;
            existing(of_git.into_iter().chain(places.frozen.clone())).for_each(|path| layout.freeze(path));
            layout.pin_parents();
        }
        layout.move_caches(places);
        Ok((layout, watch))
    }

    /// The variables to set, given where the command finds the scratch folder.
    pub fn variables(&self, scratch: &Path) -> Vec<(&'static str, OsString)> {
        let caches = self.moved_caches.iter().map(|name| (*name, scratch.join(name.to_lowercase()).into()));
        // Otherwise `git status` tries to refresh the index.
        caches.chain([("TMPDIR", scratch.into()), ("GIT_OPTIONAL_LOCKS", "0".into())]).collect()
    }

    fn rule_at(&self, path: &Path) -> Rule {
        path.ancestors().find_map(|ancestor| self.rules.get(ancestor)).copied().unwrap_or(Rule::ReadOnly)
    }

    /// Only ever tightens, since the path may come from a link that the agent made to something hidden.
    fn freeze(&mut self, path: PathBuf) {
        if self.rule_at(&path) == Rule::Writable {
            self.rules.insert(path, Rule::ReadOnly);
        }
    }

    /// A folder that has its own rule cannot be renamed. Any other could carry a protected path away from its rule.
    fn pin_parents(&mut self) {
        let protected = self.rules.iter().filter(|(_, rule)| **rule != Rule::Writable);
        let parents = protected.flat_map(|(path, _)| path.ancestors().skip(1));
        let loose: Vec<PathBuf> =
            parents.filter(|parent| self.rule_at(parent) == Rule::Writable).map(Path::to_owned).collect();
        self.rules.extend(loose.into_iter().map(|parent| (parent, Rule::Writable)));
    }

    fn move_caches(&mut self, places: &Places) {
        let Some(home) = &places.home else { return };
        for (cache, variable) in CACHES.iter().filter_map(|(cache, variable)| Some((cache, (*variable)?))) {
            let is_usable = home
                .join(cache)
                .canonicalize()
                .is_ok_and(|cache| self.rule_at(&cache) == Rule::Writable || !BUILD_CACHES.contains(&variable));
            if !is_usable && std::env::var_os(variable).is_none() {
                self.moved_caches.push(variable);
            }
        }
    }
}
