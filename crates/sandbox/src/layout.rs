//! What one command may see and change, in terms that every sandbox can enforce.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use protocol::Access;

use crate::Launch;
use crate::git::{self, Settings, Watch};
use crate::places::{CACHES, Places, existing};
use crate::view::View;

/// Caches that an offline build writes to.
const BUILD_CACHES: [&str; 2] = ["GOCACHE", "UV_CACHE_DIR"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rule {
    ReadOnly,
    Writable,
    Hidden,
}

pub(crate) struct Layout {
    /// Parents come first, and the deepest rule for a path wins. A path with none is not there.
    pub rules: BTreeMap<PathBuf, Rule>,
    /// The symbolic links that lead to what is shown, from folders that are not.
    pub links: BTreeMap<PathBuf, PathBuf>,
    pub workspace: PathBuf,
    pub home: Option<PathBuf>,
    /// The file that takes the place of the user's own git config.
    pub git_identity: PathBuf,
    pub has_network: bool,
    /// The places that would be hidden if they existed.
    absent_secrets: Vec<PathBuf>,
    scratch: PathBuf,
    /// The variables of caches that have to live in the scratch folder.
    moved_caches: Vec<&'static str>,
}

impl Layout {
    /// `own_folder` is where the sandbox keeps files of its own.
    pub fn new(
        places: &Places,
        launch: &Launch<'_>,
        own_folder: &Path,
    ) -> io::Result<(Self, Watch)> {
        let has_network = launch.access == Access::Network;
        let may_write = matches!(launch.access, Access::Workspace | Access::Network);
        let mut open = vec![launch.workspace.to_owned()];
        open.extend(launch.worktree_folder.map(Path::to_owned));
        open.extend(existing(places.writable.clone()));
        if has_network {
            open.extend(places.caches_now());
        }
        let hidden = places.hidden_now();
        let repository = git::directory(launch.workspace, &open)
            .filter(|path| !hidden.iter().any(|secret| path.starts_with(secret)));
        let settings = Settings::read(launch.workspace, places.home.as_deref());

        let mut view = View::find(places, &open);
        for path in settings.named_paths() {
            view.show_part(&path);
        }
        if repository.is_none() {
            for folder in git::surroundings(launch.workspace, |folder| view.is_personal(folder)) {
                view.show_part(&folder);
            }
        }

        let mut layout = Self {
            rules: BTreeMap::new(),
            links: BTreeMap::new(),
            workspace: launch.workspace.to_owned(),
            home: existing(places.home.clone()).next(),
            git_identity: settings.save_identity(own_folder)?,
            has_network,
            absent_secrets: places
                .hidden_paths()
                .filter(|path| path.symlink_metadata().is_err())
                .collect(),
            scratch: launch.scratch.to_owned(),
            moved_caches: Vec::new(),
        };
        // The home folder may be inside one of the system's, and where it is not, it must still refuse writes.
        let home = layout
            .home
            .clone()
            .filter(|home| home.parent().is_some() && !view.shown.contains(home));
        layout.rules.extend(
            home.filter(|home| !is_in_any(home, &open))
                .map(|home| (home, Rule::Hidden)),
        );
        for path in view
            .shown
            .iter()
            .filter(|path| !is_in_any(path, &hidden) && !is_in_any(path, &open))
        {
            if layout.rule_at(path) == Rule::Hidden {
                layout.rules.insert(path.clone(), Rule::ReadOnly);
            }
        }
        let links = view.links;
        let rule = if may_write {
            Rule::Writable
        } else {
            Rule::ReadOnly
        };
        layout.rules.extend(
            open.into_iter()
                .chain(repository.clone())
                .map(|path| (path, rule)),
        );
        for path in hidden {
            if layout.rule_at(&path) != Rule::Hidden {
                layout.rules.insert(path, Rule::Hidden);
            }
        }
        layout.links = links
            .into_iter()
            .filter(|(link, _)| layout.rule_at(link) == Rule::Hidden)
            .collect();

        let mut watch = Watch::default();
        if may_write {
            let mut of_git = watch.protect(
                launch.workspace,
                repository.as_deref(),
                launch.worktree_folder.is_none(),
            )?;
            // One may have gone, or been replaced by a link, since it was found.
            let is_still_there = |directory: &&PathBuf| {
                directory
                    .canonicalize()
                    .is_ok_and(|real| real == **directory && real.is_dir())
            };
            for directory in launch.inner_repositories.iter().filter(is_still_there) {
                let top = directory.parent().unwrap_or(directory);
                of_git.extend(watch.protect(top, Some(directory), false)?);
                of_git.extend(git::named_by(&Settings::read(top, places.home.as_deref())));
            }
            git::make_hooks_folder(launch.workspace, &settings);
            let frozen = of_git
                .into_iter()
                .chain(git::named_by(&settings))
                .chain(places.frozen.clone());
            for path in existing(frozen) {
                layout.freeze(path);
            }
            layout.pin_parents();
        }
        layout.rules.insert(layout.scratch.clone(), Rule::Writable);
        layout.move_caches(places);
        Ok((layout, watch))
    }

    /// The variables to set for the command.
    pub fn variables(&self) -> Vec<(&'static str, OsString)> {
        let caches = self
            .moved_caches
            .iter()
            .map(|name| (*name, self.scratch.join(name.to_lowercase()).into()));
        // With optional locks, `git status` tries to refresh the index.
        let of_git = [
            ("GIT_OPTIONAL_LOCKS", "0".into()),
            ("GIT_CONFIG_GLOBAL", self.git_identity.clone().into()),
        ];
        caches.chain(of_git).collect()
    }

    pub fn rule_at(&self, path: &Path) -> Rule {
        path.ancestors()
            .find_map(|ancestor| self.rules.get(ancestor))
            .copied()
            .unwrap_or(Rule::Hidden)
    }

    /// The paths whose rule is stricter than that of their folder, which the command can see.
    pub fn protected_paths(&self) -> Vec<(PathBuf, Rule)> {
        let absent = self.absent_secrets.iter().map(|path| (path, &Rule::Hidden));
        let is_protected = |(path, rule): &(&PathBuf, &Rule)| match path
            .parent()
            .map(|folder| self.rule_at(folder))
        {
            Some(Rule::Writable) => **rule != Rule::Writable,
            Some(Rule::ReadOnly) => **rule == Rule::Hidden,
            Some(Rule::Hidden) | None => false,
        };
        self.rules
            .iter()
            .chain(absent)
            .filter(is_protected)
            .map(|(path, rule)| (path.clone(), *rule))
            .collect()
    }

    /// Only ever tightens, since the path may come from a link that the agent made to something hidden.
    fn freeze(&mut self, path: PathBuf) {
        if self.rule_at(&path) == Rule::Writable {
            self.rules.insert(path, Rule::ReadOnly);
        }
    }

    /// A folder that has its own rule cannot be renamed. Any other could carry a protected path away from its rule.
    fn pin_parents(&mut self) {
        let protected = self
            .rules
            .iter()
            .filter(|(_, rule)| **rule != Rule::Writable);
        let parents = protected.flat_map(|(path, _)| path.ancestors().skip(1));
        let loose: Vec<PathBuf> = parents
            .filter(|parent| self.rule_at(parent) == Rule::Writable)
            .map(Path::to_owned)
            .collect();
        self.rules
            .extend(loose.into_iter().map(|parent| (parent, Rule::Writable)));
    }

    fn move_caches(&mut self, places: &Places) {
        let Some(home) = &places.home else { return };
        for (cache, variable) in CACHES
            .iter()
            .filter_map(|(cache, variable)| Some((cache, (*variable)?)))
        {
            let needed = if BUILD_CACHES.contains(&variable) {
                &[Rule::Writable][..]
            } else {
                &[Rule::Writable, Rule::ReadOnly]
            };
            let folder = std::env::var_os(variable).map_or_else(|| home.join(cache), PathBuf::from);
            // GOPATH is a list of folders, of which only parts are shown.
            let is_chosen = variable == "GOPATH" && std::env::var_os(variable).is_some();
            let is_usable = folder
                .canonicalize()
                .is_ok_and(|folder| needed.contains(&self.rule_at(&folder)));
            if !is_usable && !is_chosen {
                self.moved_caches.push(variable);
            }
        }
    }
}

fn is_in_any(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}
