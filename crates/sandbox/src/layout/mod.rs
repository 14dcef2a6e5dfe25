//! What one process may see and change, as a rule for each path that every engine can enforce.

mod agent;
mod draft;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub(crate) use self::agent::AgentMounts;
pub(crate) use self::draft::Draft;
use crate::places::is_in_any;
use crate::policy::Limits;

/// What a process may do with a path and all that is under it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rule {
    ReadOnly,
    Writable,
    Hidden,
}

/// The file system as one confined process finds it.
#[derive(Clone)]
#[cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, reason = "some of it is only for mounts")
)]
pub(crate) struct Layout {
    /// Parents come first, and the deepest rule for a path wins. A path with no rule is not there.
    /// The rules speak of the host's files, so what a private folder takes the place of is hidden.
    pub rules: BTreeMap<PathBuf, Rule>,
    /// The symbolic links that lead to what is shown, from folders that are not.
    pub links: BTreeMap<PathBuf, PathBuf>,
    /// The places at which the process finds folders of its space, each with that folder.
    pub private_folders: BTreeMap<PathBuf, PathBuf>,
    /// The places at which it finds read-only files that the sandbox has written, each with that
    /// file. Where there are no mounts, the two are the same.
    pub files: BTreeMap<PathBuf, PathBuf>,
    /// The real caches, which it finds with an overlay that takes its writes.
    pub overlaid_caches: Vec<PathBuf>,
    /// The folders of which it finds a throwaway copy. Their rule is read-only.
    pub copied: Vec<PathBuf>,
    /// The variables that tell it where things are.
    pub variables: BTreeMap<&'static str, OsString>,
    /// What it finds besides, as an outside agent.
    pub agent: AgentMounts,
    pub workspace: PathBuf,
    pub home: Option<PathBuf>,
    pub limits: Limits,
    has_mounts: bool,
    /// The workspace, its repository, and the other folders that share their rule.
    working: Vec<PathBuf>,
    /// The paths that the config shows.
    readable: Vec<PathBuf>,
    /// The folders in whose place it finds substitutes.
    substituted: Vec<PathBuf>,
    /// The paths that would be hidden if they existed.
    absent_secrets: Vec<PathBuf>,
}

impl Layout {
    /// Says whether the engine can show one thing in the place of another.
    pub fn has_mounts(&self) -> bool {
        self.has_mounts
    }

    /// Returns the rule that holds for a path.
    pub fn rule_at(&self, path: &Path) -> Rule {
        let deepest = path
            .ancestors()
            .find_map(|ancestor| self.rules.get(ancestor));
        deepest.copied().unwrap_or(Rule::Hidden)
    }

    /// Says whether the process can write at a path, be it to the real thing or to its space.
    pub fn can_write(&self, path: &Path) -> bool {
        if self.is_copied(path) || self.is_overlaid(path) {
            return true;
        }
        for ancestor in path.ancestors() {
            if self.private_folders.contains_key(ancestor) {
                return true;
            }
            if self.agent.places().any(|place| place == ancestor) {
                return false;
            }
            if let Some(rule) = self.rules.get(ancestor) {
                return *rule == Rule::Writable;
            }
        }
        false
    }

    /// Says whether the process would change the user's own work by writing at a path.
    #[cfg(target_os = "linux")]
    pub fn is_work(&self, path: &Path) -> bool {
        for ancestor in path.ancestors() {
            let rule = self.rules.get(ancestor);
            if self.private_folders.contains_key(ancestor) || rule == Some(&Rule::Hidden) {
                return false;
            }
            if self.working.iter().any(|folder| folder == ancestor) {
                return true;
            }
        }
        false
    }

    /// Says whether the process finds a throwaway copy of a path.
    pub fn is_copied(&self, path: &Path) -> bool {
        self.is_seen_through(path, &self.copied)
    }

    /// Says whether a path is a real folder that the process sees, and no part of its work.
    pub fn shows_as_cache(&self, path: &Path) -> bool {
        self.rule_at(path) == Rule::ReadOnly && !is_in_any(path, &self.working) && path.is_dir()
    }

    /// Says whether the process finds nothing at a path, and nothing is being hidden there.
    pub fn is_vacant(&self, path: &Path) -> bool {
        !path
            .ancestors()
            .any(|ancestor| self.rules.contains_key(ancestor))
    }

    /// Says whether a path is shown because the user works in it or has listed it.
    pub fn is_users_choice(&self, path: &Path) -> bool {
        is_in_any(path, &self.working) || is_in_any(path, &self.readable)
    }

    /// Returns the folders that the user works in or has listed, and that the process really sees.
    #[cfg(target_os = "linux")]
    pub fn users_folders(&self) -> impl Iterator<Item = &PathBuf> {
        let folders = self.working.iter().chain(&self.readable);
        folders.filter(|folder| !self.is_copied(folder))
    }

    /// Returns the places at which the process finds this very file. What it finds through an
    /// overlay is another file.
    #[cfg(target_os = "linux")]
    pub fn places_of(&self, path: &Path) -> Vec<PathBuf> {
        let mut places = Vec::new();
        for (place, folder) in self.private_folders.iter().chain(&self.agent.lent) {
            places.extend(path.strip_prefix(folder).map(|inside| place.join(inside)));
        }
        let is_replaced = self.is_copied(path)
            || self.is_overlaid(path)
            || is_in_any(path, &self.substituted)
            || self.is_replaced_by_engine(path);
        if self.rule_at(path) != Rule::Hidden && !is_replaced {
            places.push(path.to_owned());
        }
        places
    }

    /// Says whether the deepest mount around a path is a private folder, `/dev` or `/proc`.
    #[cfg(target_os = "linux")]
    fn is_replaced_by_engine(&self, path: &Path) -> bool {
        for ancestor in path.ancestors() {
            if self.private_folders.contains_key(ancestor)
                || ancestor == Path::new("/dev")
                || ancestor == Path::new("/proc")
            {
                return true;
            }
            if self.rules.contains_key(ancestor) {
                break;
            }
        }
        false
    }

    fn is_overlaid(&self, path: &Path) -> bool {
        // A working folder inside a cache is mounted over the overlay.
        let in_cache = |folder: &&PathBuf| is_in_any(folder, &self.overlaid_caches);
        let mut inner = self.working.iter().filter(in_cache);
        self.is_seen_through(path, &self.overlaid_caches) && !inner.any(|it| path.starts_with(it))
    }

    /// Says whether one of the folders holds a path, with nothing but read-only rules between them.
    fn is_seen_through(&self, path: &Path, folders: &[PathBuf]) -> bool {
        path.ancestors()
            .take_while(|ancestor| {
                self.rules
                    .get(*ancestor)
                    .is_none_or(|rule| *rule == Rule::ReadOnly)
            })
            .any(|ancestor| folders.iter().any(|folder| folder == ancestor))
    }

    /// Returns the paths whose rule is stricter than that of their folder, which the process sees.
    #[cfg(target_os = "linux")]
    pub fn protected_paths(&self) -> Vec<(PathBuf, Rule)> {
        // An overlay keeps showing what was covered, even if the real file is replaced.
        let is_behind_overlay = |path: &Path| {
            path.parent()
                .is_some_and(|folder| self.is_copied(folder) || self.is_overlaid(folder))
        };
        let absent = self.absent_secrets.iter().map(|path| (path, &Rule::Hidden));
        self.rules
            .iter()
            .filter(|(path, _)| !is_behind_overlay(path))
            .chain(absent)
            .filter(|(path, rule)| self.is_stricter_than_folder(path, **rule))
            .map(|(path, rule)| (path.clone(), *rule))
            .collect()
    }

    #[cfg(target_os = "linux")]
    fn is_stricter_than_folder(&self, path: &Path, rule: Rule) -> bool {
        match path.parent().map(|folder| self.rule_at(folder)) {
            Some(Rule::Writable) => rule != Rule::Writable,
            Some(Rule::ReadOnly) => rule == Rule::Hidden,
            Some(Rule::Hidden) | None => false,
        }
    }
}
