//! Tells from its name what an ignored file is worth: whether a build remakes it, or nobody can.

use std::ffi::OsStr;
use std::path::Path;

use crate::databases::database_of;

/// An install or a build remakes these folders. When one is ignored, its contents are left out
/// however few they are.
const REMADE_FOLDERS: &[&str] = &[
    ".gradle",
    ".mypy_cache",
    ".next",
    ".nox",
    ".nuxt",
    ".parcel-cache",
    ".svelte-kit",
    ".tox",
    ".turbo",
    ".venv",
    ".zig-cache",
    "Pods",
    "bower_components",
    "node_modules",
    "target",
];

/// Tools write to these folders as they go. A small one is held, since people do put their own
/// files there, but a change in an ignored one is no news.
const OUTPUT_FOLDERS: &[&str] = &[
    ".cache",
    ".eggs",
    ".hypothesis",
    ".idea",
    ".nyc_output",
    ".vite",
    "__pycache__",
    "_build",
    "build",
    "coverage",
    "dist",
    "htmlcov",
    "log",
    "logs",
    "obj",
    "out",
    "playwright-report",
    "test-results",
    "venv",
];

/// Tools write files with these endings as they go.
const OUTPUT_ENDINGS: &[&str] = &[
    "-shm",
    ".DS_Store",
    ".a",
    ".class",
    ".coverage",
    ".dylib",
    ".egg-info",
    ".eslintcache",
    ".gcda",
    ".gcno",
    ".log",
    ".o",
    ".pid",
    ".profraw",
    ".pyc",
    ".so",
    ".swp",
    ".tsbuildinfo",
    "coverage.xml",
];

const KEY_ENDINGS: [&str; 3] = [".key", ".pem", ".tfstate"];

/// Says whether an install or a build remakes a folder of this name.
pub(crate) fn is_remade_folder(name: &OsStr) -> bool {
    REMADE_FOLDERS.iter().any(|known| name == *known)
}

/// Says whether tools write to a folder of this name as they go.
pub(crate) fn is_output_folder(name: &OsStr) -> bool {
    is_remade_folder(name)
        || OUTPUT_FOLDERS.iter().any(|known| name == *known)
        || ends_with_any(name, &[".egg-info"])
}

/// Says whether tools write a file of this name as they go.
pub(crate) fn is_output_file(name: &OsStr) -> bool {
    ends_with_any(name, OUTPUT_ENDINGS)
}

pub(crate) fn is_env_file(name: &OsStr) -> bool {
    name.to_str().is_some_and(masks::is_env_file)
}

/// Says whether a file holds secrets or data that nobody can remake. Such a file is held even at
/// the top of a folder that is too big to hold.
pub(crate) fn is_irreplaceable(name: &OsStr) -> bool {
    is_env_file(name) || ends_with_any(name, &KEY_ENDINGS) || database_of(Path::new(name)).is_some()
}

fn ends_with_any(name: &OsStr, endings: &[&str]) -> bool {
    endings
        .iter()
        .any(|ending| name.as_encoded_bytes().ends_with(ending.as_bytes()))
}
