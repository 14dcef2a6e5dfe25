//! What an ignored file is worth, going by its name: something that a build remakes, or something that nobody can.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// An install or a build remakes these folders. When one is ignored, its contents are left out however few they are.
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

/// Tools write to these folders as they go. Small ones are held, since people do put their own files there, but a change
/// in an ignored one is no news.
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

const DATABASE_ENDINGS: [&str; 5] = [".db", ".db3", ".duckdb", ".sqlite", ".sqlite3"];
/// These follow the name of the database that they belong to.
const JOURNAL_ENDINGS: [&str; 4] = ["-wal", "-shm", "-journal", ".wal"];
const KEY_ENDINGS: [&str; 3] = [".key", ".pem", ".tfstate"];

pub(crate) fn is_remade_folder(name: &OsStr) -> bool {
    REMADE_FOLDERS.iter().any(|known| name == *known)
}

pub(crate) fn is_output_folder(name: &OsStr) -> bool {
    is_remade_folder(name)
        || OUTPUT_FOLDERS.iter().any(|known| name == *known)
        || ends_in(name, &[".egg-info"])
}

pub(crate) fn is_output_file(name: &OsStr) -> bool {
    ends_in(name, OUTPUT_ENDINGS)
}

pub(crate) fn is_env_file(name: &OsStr) -> bool {
    name.to_str().is_some_and(masks::is_env_file)
}

/// Files of these names are held even at the top of a folder that is too big to hold.
pub(crate) fn is_precious(name: &OsStr) -> bool {
    is_env_file(name) || ends_in(name, &KEY_ENDINGS) || database_of(Path::new(name)).is_some()
}

/// The database that this file is, or is a journal of.
pub fn database_of(path: &Path) -> Option<PathBuf> {
    let name = path.file_name()?.to_str()?;
    match JOURNAL_ENDINGS
        .iter()
        .find_map(|ending| name.strip_suffix(ending))
    {
        Some(database) => Some(path.with_file_name(database)),
        None => ends_in(name.as_ref(), &DATABASE_ENDINGS).then(|| path.to_owned()),
    }
}

fn ends_in(name: &OsStr, endings: &[&str]) -> bool {
    endings
        .iter()
        .any(|ending| name.as_encoded_bytes().ends_with(ending.as_bytes()))
}
