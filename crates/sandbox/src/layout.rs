//! What one process may see and change, as a rule for each path that every engine can enforce.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::SpawnError;
use crate::git::{self, GitWatch, Settings, Worktrees};
use crate::places::{CACHES, Places, existing, is_in_any};
use crate::policy::{Limits, Policy, Writes};
use crate::view::View;

/// The variables of the caches that even an offline build writes to.
const BUILD_CACHES: [&str; 2] = ["GOCACHE", "UV_CACHE_DIR"];

/// What a process may do with a path and all that is under it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rule {
    ReadOnly,
    Writable,
    Hidden,
}

/// The file system as one confined process finds it.
pub(crate) struct Layout {
    /// Parents come first, and the deepest rule for a path wins. A path with no rule is not there.
    pub rules: BTreeMap<PathBuf, Rule>,
    /// The symbolic links that lead to what is shown, from folders that are not.
    pub links: BTreeMap<PathBuf, PathBuf>,
    pub workspace: PathBuf,
    pub home: Option<PathBuf>,
    /// The file that takes the place of the user's own git config.
    pub git_identity: PathBuf,
    pub limits: Limits,
    /// The paths that would be hidden if they existed.
    absent_secrets: Vec<PathBuf>,
    /// The variables of the caches that have to live in the scratch folder, with their paths there.
    moved_caches: Vec<(&'static str, PathBuf)>,
}

impl Layout {
    /// Works out the rules, and starts to watch what no rule can protect.
    ///
    /// `own_folder` is where the sandbox keeps files of its own. The order of the steps matters,
    /// since each looks at the rules of those before it, and may replace them.
    pub fn new(
        places: &Places,
        policy: &Policy<'_>,
        limits: Limits,
        own_folder: &Path,
    ) -> Result<(Self, GitWatch), SpawnError> {
        let working = working_folders(places, policy, limits.writes);
        let hidden = places.existing_hidden_paths();
        let repository = git::trusted_directory(policy.workspace, &working)
            .filter(|directory| !is_in_any(directory, &hidden));
        let settings = Settings::read(policy.workspace, places.home.as_deref());

        let mut view = View::find(places, &working);
        for path in settings.named_paths() {
            view.show_unless_personal(&path);
        }
        if repository.is_none() {
            for folder in git::surroundings(policy.workspace, |folder| view.is_personal(folder)) {
                view.show_unless_personal(&folder);
            }
        }

        let mut layout = Self {
            rules: BTreeMap::new(),
            links: BTreeMap::new(),
            workspace: policy.workspace.to_owned(),
            home: existing(&places.home).next(),
            git_identity: settings.save_identity(own_folder)?,
            limits,
            absent_secrets: absent_secrets(places),
            moved_caches: Vec::new(),
        };
        layout.hide_home(&view.shown, &working);
        layout.show(&view.shown, &hidden, &working);
        layout.open(working.iter().chain(&repository));
        layout.hide(hidden);
        layout.keep_links(view.links);

        let mut watch = GitWatch::default();
        if limits.writes.includes_workspace() {
            let of_git = protect_git(&mut watch, places, policy, repository.as_deref(), &settings)?;
            for path in existing(of_git.iter().chain(&places.frozen)) {
                layout.freeze(path);
            }
            layout.pin_parents();
        }

        if let Some(scratch) = policy.scratch {
            layout.rules.insert(scratch.to_owned(), Rule::Writable);
            layout.move_caches(places, scratch);
        }
        Ok((layout, watch))
    }

    /// Returns the variables to set for the process.
    pub fn variables(&self) -> Vec<(&'static str, OsString)> {
        let mut variables = Vec::new();
        for (name, path) in &self.moved_caches {
            variables.push((*name, path.into()));
        }
        // With optional locks, `git status` tries to refresh the index.
        variables.push(("GIT_OPTIONAL_LOCKS", "0".into()));
        variables.push(("GIT_CONFIG_GLOBAL", self.git_identity.clone().into()));
        variables
    }

    /// Returns the rule that holds for a path.
    pub fn rule_at(&self, path: &Path) -> Rule {
        let deepest = path
            .ancestors()
            .find_map(|ancestor| self.rules.get(ancestor));
        deepest.copied().unwrap_or(Rule::Hidden)
    }

    /// Returns the paths whose rule is stricter than that of their folder, which the process sees.
    pub fn protected_paths(&self) -> Vec<(PathBuf, Rule)> {
        let absent = self.absent_secrets.iter().map(|path| (path, &Rule::Hidden));
        self.rules
            .iter()
            .chain(absent)
            .filter(|(path, rule)| self.is_stricter_than_folder(path, **rule))
            .map(|(path, rule)| (path.clone(), *rule))
            .collect()
    }

    fn is_stricter_than_folder(&self, path: &Path, rule: Rule) -> bool {
        match path.parent().map(|folder| self.rule_at(folder)) {
            Some(Rule::Writable) => rule != Rule::Writable,
            Some(Rule::ReadOnly) => rule == Rule::Hidden,
            Some(Rule::Hidden) | None => false,
        }
    }

    /// Gives the home folder a rule of its own. It may be inside one of the system's folders, and
    /// where it is not, it must still refuse writes.
    fn hide_home(&mut self, shown: &BTreeSet<PathBuf>, working: &[PathBuf]) {
        if let Some(home) = &self.home
            && home.parent().is_some()
            && !shown.contains(home)
            && !is_in_any(home, working)
        {
            self.rules.insert(home.clone(), Rule::Hidden);
        }
    }

    /// Makes the shown paths readable, except for those that get another rule.
    fn show(&mut self, shown: &BTreeSet<PathBuf>, hidden: &[PathBuf], working: &[PathBuf]) {
        for path in shown {
            if is_in_any(path, hidden) || is_in_any(path, working) {
                continue;
            }
            if self.rule_at(path) == Rule::Hidden {
                self.rules.insert(path.clone(), Rule::ReadOnly);
            }
        }
    }

    /// Opens the folders that the process works in, for writing too if its limits allow that.
    fn open<'a>(&mut self, folders: impl Iterator<Item = &'a PathBuf>) {
        let rule = if self.limits.writes.includes_workspace() {
            Rule::Writable
        } else {
            Rule::ReadOnly
        };
        for folder in folders {
            self.rules.insert(folder.clone(), rule);
        }
    }

    fn hide(&mut self, hidden: Vec<PathBuf>) {
        for path in hidden {
            if self.rule_at(&path) != Rule::Hidden {
                self.rules.insert(path, Rule::Hidden);
            }
        }
    }

    /// Keeps the links that the process would not see otherwise.
    fn keep_links(&mut self, mut links: BTreeMap<PathBuf, PathBuf>) {
        links.retain(|link, _| self.rule_at(link) == Rule::Hidden);
        self.links = links;
    }

    /// Makes a writable path read-only. This only ever tightens a rule, since the path may come
    /// from a link that the agent made to something hidden.
    fn freeze(&mut self, path: PathBuf) {
        if self.rule_at(&path) == Rule::Writable {
            self.rules.insert(path, Rule::ReadOnly);
        }
    }

    /// Gives a rule to each writable folder above a protected path. A folder that has its own rule
    /// cannot be renamed. Any other could carry a protected path away from its rule.
    fn pin_parents(&mut self) {
        let mut loose = Vec::new();
        for (path, rule) in &self.rules {
            if *rule == Rule::Writable {
                continue;
            }
            for parent in path.ancestors().skip(1) {
                if self.rule_at(parent) == Rule::Writable {
                    loose.push(parent.to_owned());
                }
            }
        }
        for parent in loose {
            self.rules.insert(parent, Rule::Writable);
        }
    }

    /// Moves each cache that the process could not use into the scratch folder.
    fn move_caches(&mut self, places: &Places, scratch: &Path) {
        let Some(home) = &places.home else {
            return;
        };
        for cache in &CACHES {
            let Some(variable) = cache.variable else {
                continue;
            };
            let folder = match env::var_os(variable) {
                // GOPATH is a list of folders, of which only parts are shown.
                Some(_) if variable == "GOPATH" => continue,
                Some(chosen) => PathBuf::from(chosen),
                None => home.join(cache.path),
            };
            if !self.is_usable_cache(variable, &folder) {
                self.moved_caches
                    .push((variable, scratch.join(variable.to_lowercase())));
            }
        }
    }

    fn is_usable_cache(&self, variable: &str, folder: &Path) -> bool {
        let Ok(folder) = folder.canonicalize() else {
            return false;
        };
        match self.rule_at(&folder) {
            Rule::Writable => true,
            Rule::ReadOnly => !BUILD_CACHES.contains(&variable),
            Rule::Hidden => false,
        }
    }
}

/// Returns the workspace and the other folders that share its rule.
fn working_folders(places: &Places, policy: &Policy<'_>, writes: Writes) -> Vec<PathBuf> {
    let mut folders = vec![policy.workspace.to_owned()];
    folders.extend(policy.worktree_folder.map(Path::to_owned));
    folders.extend(existing(&places.writable));
    if writes == Writes::WorkspaceAndCaches {
        folders.extend(places.prepare_caches());
    }
    folders
}

fn absent_secrets(places: &Places) -> Vec<PathBuf> {
    let mut secrets = places.hidden_paths();
    secrets.retain(|path| path.symlink_metadata().is_err());
    secrets
}

/// Watches the workspace's repositories, and returns the paths of git's that must be read-only.
fn protect_git(
    watch: &mut GitWatch,
    places: &Places,
    policy: &Policy<'_>,
    repository: Option<&Path>,
    settings: &Settings,
) -> Result<Vec<PathBuf>, SpawnError> {
    // A command that adds or removes a worktree has to change that worktree's git directory.
    let worktrees = match policy.worktree_folder {
        Some(_) => Worktrees::Skipped,
        None => Worktrees::Included,
    };
    let mut frozen = watch.protect(policy.workspace, repository, worktrees)?;

    for directory in policy.inner_repositories {
        // It may have gone, or been replaced by a link, since it was found.
        let is_still_there = directory
            .canonicalize()
            .is_ok_and(|real| real == *directory && real.is_dir());
        if !is_still_there {
            continue;
        }
        let top = directory.parent().unwrap_or(directory);
        frozen.extend(watch.protect(top, Some(directory), Worktrees::Skipped)?);
        frozen.extend(git::named_by(&Settings::read(top, places.home.as_deref())));
    }

    git::make_hooks_folder(policy.workspace, settings);
    frozen.extend(git::named_by(settings));
    Ok(frozen)
}
