//! The caches of package managers. A confined process never changes the user's real ones.
//!
//! Where it can, it finds an overlay of each at the usual path, which keeps its writes in its
//! space. Where it cannot, a variable moves the cache into the space.

mod seed;

use std::env;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::layout::{Layout, Rule};
use crate::places::{Places, is_in_any};
use crate::space::{Folders, make_folder, name_for};
use crate::variables::folders_in;
use crate::view::View;

/// This variable names the folder for caches of every kind, which is never shown as a whole.
const GENERAL: &str = "XDG_CACHE_HOME";
const USUAL_GENERAL_PATH: &str = ".cache";

/// The variables of the caches that even an offline build writes to.
const BUILD_CACHES: [&str; 3] = ["GOCACHE", "UV_CACHE_DIR", GENERAL];

/// None of these holds a program that is on anyone's PATH.
pub(crate) const CACHES: [Cache; 15] = [
    Cache::new(".bun/install/cache", "BUN_INSTALL_CACHE_DIR", ""),
    Cache::new(".cache/go-build", "GOCACHE", ""),
    Cache::new(".cache/pip", "PIP_CACHE_DIR", ""),
    Cache::fixed(".cache/pnpm"),
    Cache::new(".cache/uv", "UV_CACHE_DIR", ""),
    Cache::new(".cache/yarn", "YARN_CACHE_FOLDER", ""),
    Cache::new(".cargo/git", "CARGO_HOME", "git"),
    Cache::new(".cargo/registry", "CARGO_HOME", "registry"),
    Cache::new(".gradle/caches", "GRADLE_USER_HOME", "caches"),
    Cache::new(".local/share/pnpm/store", "pnpm_config_store_dir", ""),
    Cache::fixed(".m2/repository"),
    Cache::new(".npm", "npm_config_cache", ""),
    Cache::new(".nuget/packages", "NUGET_PACKAGES", ""),
    Cache::new("go/pkg", "GOPATH", "pkg"),
    Cache::new("go/pkg/mod", "GOMODCACHE", ""),
];

/// The cache of a package manager.
pub(crate) struct Cache {
    /// Its usual path under the home folder.
    pub usual_path: &'static str,
    /// The variable that moves it.
    variable: Option<&'static str>,
    /// Its name in the folder that the variable names. It is empty if the cache is that folder.
    part: &'static str,
}

impl Cache {
    const fn new(usual_path: &'static str, variable: &'static str, part: &'static str) -> Self {
        Self {
            usual_path,
            variable: Some(variable),
            part,
        }
    }

    const fn fixed(usual_path: &'static str) -> Self {
        Self {
            usual_path,
            variable: None,
            part: "",
        }
    }

    /// Returns where the user's tools look for it.
    fn path(&self, home: &Path) -> PathBuf {
        if let Some(chosen) = self.variable.and_then(folder_named_by) {
            return chosen.join(self.part);
        }
        if self.variable == Some("GOMODCACHE")
            && let Some(go_path) = folder_named_by("GOPATH")
        {
            return go_path.join("pkg/mod");
        }
        match Path::new(self.usual_path).strip_prefix(USUAL_GENERAL_PATH) {
            Ok(name) => general_folder(home).join(name),
            Err(_) => home.join(self.usual_path),
        }
    }
}

/// The caches of this machine.
pub(crate) struct Caches(Vec<FoundCache>);

struct FoundCache {
    variable: Option<&'static str>,
    /// Its path, with no symbolic link in it. It may not exist. A cache has no path if a link that
    /// the agent may have made leads to it, or if it would be a whole home folder.
    path: Option<PathBuf>,
}

impl Caches {
    /// Finds where each cache is or would be, and shows those that exist.
    pub fn find(places: &Places, view: &mut View<'_>) -> Self {
        let mut found = Vec::new();
        if let Some(home) = &places.home {
            found.push(FoundCache {
                variable: Some(GENERAL),
                path: view.follow_as_far_as_it_exists(&general_folder(home)),
            });
            for cache in &CACHES {
                let path = view.follow_as_far_as_it_exists(&cache.path(home));
                let path = path.filter(|path| !view.is_personal(path));
                if let Some(path) = &path {
                    view.show_unless_personal(path);
                }
                found.push(FoundCache {
                    variable: cache.variable,
                    path,
                });
            }
        }
        for cache in &places.caches {
            found.push(FoundCache {
                variable: None,
                path: view.follow_as_far_as_it_exists(cache),
            });
        }
        Self(found)
    }

    /// Returns the real caches that the layout shows, which are to get overlays. None is inside
    /// another.
    #[cfg(target_os = "linux")]
    pub fn to_overlay(&self, layout: &Layout) -> Vec<PathBuf> {
        let mut paths: Vec<PathBuf> = self
            .0
            .iter()
            .filter(|cache| cache.variable != Some(GENERAL))
            .filter_map(|cache| cache.path.clone())
            .filter(|path| layout.shows_as_cache(path))
            .collect();
        paths.sort();
        paths.dedup_by(|inner, outer| inner.starts_with(outer));
        paths
    }

    /// Gives the process a folder of its space for each cache that it could not write to otherwise.
    pub fn make_writable(&self, layout: &mut Layout, folders: &Folders) -> io::Result<()> {
        for cache in &self.0 {
            let path = cache.path.as_deref();
            let is_shown = path.is_some_and(|path| layout.rule_at(path) != Rule::Hidden);
            if path.is_some_and(|path| layout.can_write(path)) {
                continue;
            }

            // With no network, a full cache is worth more than a writable one.
            let is_for_builds = cache
                .variable
                .is_some_and(|name| BUILD_CACHES.contains(&name));
            if is_shown && !layout.limits.writes.includes_workspace() && !is_for_builds {
                continue;
            }

            match (path, cache.variable) {
                (Some(path), _) if layout.has_mounts() && !is_shown && layout.is_vacant(path) => {
                    mount_private(layout, folders, path)?;
                }
                (_, Some(variable)) => move_by_variable(layout, folders, variable, path)?,
                (Some(path), None) if layout.has_mounts() && layout.shows_as_cache(path) => {
                    mount_private(layout, folders, path)?;
                }
                _ => {}
            }
        }
        self.keep_out_of_general_folder(layout);
        Ok(())
    }

    /// Keeps the caches that can stay where they are from following the general folder elsewhere.
    fn keep_out_of_general_folder(&self, layout: &mut Layout) {
        if !layout.variables.contains_key(GENERAL) {
            return;
        }
        let general = self.0.iter().find(|cache| cache.variable == Some(GENERAL));
        let general = Vec::from_iter(general.and_then(|cache| cache.path.clone()));
        for cache in &self.0 {
            if let (Some(variable), Some(path)) = (cache.variable, &cache.path)
                && is_in_any(path, &general)
            {
                layout
                    .variables
                    .entry(variable)
                    .or_insert_with(|| path.into());
            }
        }
    }
}

/// Puts a folder of the space's in the place of a cache.
fn mount_private(layout: &mut Layout, folders: &Folders, place: &Path) -> io::Result<()> {
    let folder = folders.caches.join(name_for(place.as_os_str().as_bytes()));
    make_folder(&folder)?;
    layout.private_folders.insert(place.to_owned(), folder);
    Ok(())
}

/// Has a variable name a folder of the space's, in place of the cache at `real`.
fn move_by_variable(
    layout: &mut Layout,
    folders: &Folders,
    variable: &'static str,
    real: Option<&Path>,
) -> io::Result<()> {
    let folder = folders.caches.join(variable.to_lowercase());
    if let Some(real) = real
        && !folder.exists()
    {
        // It is filled before it gets its name, so that no command can put a link in the way.
        let seeded = tempfile::tempdir_in(&folders.caches)?;
        match (variable, real.parent()) {
            ("CARGO_HOME", Some(cargo_home)) => seed::cargo_home(layout, cargo_home, seeded.path()),
            (GENERAL, _) => seed::general_folder(layout, real, seeded.path()),
            _ => {}
        }
        let _ = std::fs::rename(seeded.path(), &folder);
    }
    make_folder(&folder)?;

    layout.rules.insert(folder.clone(), Rule::Writable);
    layout.variables.insert(variable, folder.into());
    Ok(())
}

fn general_folder(home: &Path) -> PathBuf {
    folder_named_by(GENERAL).unwrap_or_else(|| home.join(USUAL_GENERAL_PATH))
}

/// Returns the folder that a variable names. Of the list in GOPATH, only the first is written to.
fn folder_named_by(variable: &str) -> Option<PathBuf> {
    let folder = match variable {
        "GOPATH" => folders_in(variable).into_iter().next()?,
        _ => env::var_os(variable)
            .or_else(|| env::var_os(variable.to_uppercase()))?
            .into(),
    };
    folder.is_absolute().then_some(folder)
}
