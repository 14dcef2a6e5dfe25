//! Fills a new private cache with what its tool would otherwise miss, where there is no overlay to
//! show the real one. Whatever cannot be put there is left out, since the tool can fetch it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use walkdir::WalkDir;

use super::CACHES;
use crate::layout::{Layout, Rule};
use crate::places::entries_of;

/// At most this much of Cargo's index is copied.
const INDEX_BYTES: u64 = 256 << 20;

/// Lets Cargo build with the crates that the user already has.
pub(super) fn cargo_home(layout: &Layout, real: &Path, private: &Path) {
    let is_shown = |path: &Path| layout.rule_at(path) != Rule::Hidden;

    // A crate never changes, so a link to it will do.
    for part in ["registry/cache", "registry/src"] {
        for registry in entries_of(&real.join(part)) {
            let folder = private.join(part).join(registry.file_name());
            let _ = fs::create_dir_all(&folder);
            for entry in entries_of(&registry.path()).filter(|entry| is_shown(&entry.path())) {
                let _ = symlink(entry.path(), folder.join(entry.file_name()));
            }
        }
    }

    // Cargo rewrites the files of its index, so those are copied.
    let mut bytes = 0;
    let index = WalkDir::new(real.join("registry/index")).follow_root_links(false);
    let entries = index
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".git" && is_shown(entry.path()));
    for entry in entries.flatten() {
        let Ok(inside) = entry.path().strip_prefix(real) else {
            continue;
        };
        if entry.file_type().is_dir() {
            let _ = fs::create_dir_all(private.join(inside));
        } else if entry.file_type().is_file() {
            bytes += fs::copy(entry.path(), private.join(inside)).unwrap_or_default();
        }
        if bytes > INDEX_BYTES {
            break;
        }
    }
}

/// Links to the toolchains that are kept among the caches, such as Playwright's browsers.
pub(super) fn general_folder(layout: &Layout, real: &Path, private: &Path) {
    for (path, rule) in &layout.rules {
        let is_cache = CACHES.iter().any(|cache| path.ends_with(cache.usual_path));
        if *rule == Rule::ReadOnly
            && !is_cache
            && let Ok(inside) = path.strip_prefix(real)
            && let Some(folder) = inside.parent()
            && layout.rule_at(&real.join(folder)) == Rule::Hidden
        {
            let _ = fs::create_dir_all(private.join(folder));
            let _ = symlink(path, private.join(inside));
        }
    }
}
