//! The per-user folder that fetched tools are kept in.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use directories::BaseDirs;

use crate::process::announce;

/// Returns the cache's folder `name`. If it is missing or was left half done, `fetch` fills it
/// first, and the user is told that `description` is coming.
pub(crate) fn cached(
    name: &str,
    description: &str,
    fetch: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let user_folders = BaseDirs::new().context("There is no home folder to keep build tools in")?;
    let cache = user_folders.cache_dir().join("countersign");
    fs::create_dir_all(&cache)?;

    // An editor and a terminal may both be building.
    let lock = File::create(cache.join(format!("{name}.lock")))?;
    lock.lock()?;

    let folder = cache.join(name);
    let completion_marker = folder.join(".complete");
    if completion_marker.exists() {
        return Ok(folder);
    }

    announce(&format!(
        "Fetching {description} into {} (once)",
        folder.display()
    ));
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fetch(&folder).with_context(|| format!("Could not fetch {description}"))?;
    fs::write(completion_marker, "")?;
    Ok(folder)
}
