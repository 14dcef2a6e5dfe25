//! Recognises databases and their journals. A database with the journal of another version is
//! damaged, so their files are restored together or not at all.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::change::Change;
use crate::entry::EntryKind;

const DATABASE_ENDINGS: [&str; 5] = [".db", ".db3", ".duckdb", ".sqlite", ".sqlite3"];
/// A journal's name is that of its database, followed by one of these.
const JOURNAL_ENDINGS: [&str; 4] = ["-wal", "-shm", "-journal", ".wal"];

/// Returns the database that a file is, or is a journal of, going by the file's name.
pub fn database_of(path: &Path) -> Option<PathBuf> {
    let name = path.file_name()?.to_str()?;
    for ending in JOURNAL_ENDINGS {
        if let Some(database) = name.strip_suffix(ending) {
            return Some(path.with_file_name(database));
        }
    }
    if DATABASE_ENDINGS.iter().any(|ending| name.ends_with(ending)) {
        return Some(path.to_owned());
    }
    None
}

/// The databases that a list of changes touches. A database of any name is recognised if its
/// journal is in the list.
pub(crate) struct Databases(HashSet<PathBuf>);

impl Databases {
    pub fn among<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Self {
        let paths = changes
            .into_iter()
            .filter_map(|change| database_of(&change.path));
        Self(paths.collect())
    }

    /// Returns the database whose file or journal a change is to.
    pub fn of(&self, change: &Change) -> Option<PathBuf> {
        if change.has_kind(EntryKind::Folder) || change.has_kind(EntryKind::Reference) {
            return None;
        }
        if self.0.contains(&change.path) {
            return Some(change.path.clone());
        }
        database_of(&change.path)
    }
}
