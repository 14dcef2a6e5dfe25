//! Chooses the changes that a Rewind, an Undo or a Revert makes. It takes back one session's work, and nobody else's.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use crate::compare::{Change, Weight};
use crate::entry::Form;
use crate::{Checkpoints, database_of, renames};

/// What the user wants taken back.
pub struct Request<'a> {
    /// A checkpoint of how the files are.
    pub now: &'a str,
    /// The checkpoint to go back to.
    pub target: &'a str,
    /// Whether the request is about this change, which leads from `now` to `target`.
    pub is_meant: &'a dyn Fn(&Change) -> bool,
    /// Whether the user said to leave this path as it is.
    pub is_kept: &'a dyn Fn(&Path) -> bool,
    /// Whether the user said to take it back even if somebody else changed it.
    pub is_taken: &'a dyn Fn(&Path) -> bool,
    /// The paths that others changed, each with a checkpoint that holds their last version.
    pub foreign: &'a HashMap<PathBuf, String>,
    /// Whether the session has changed this path at all.
    pub is_own: &'a dyn Fn(&Path) -> bool,
    /// Whether the user has seen which files go back. A database that is in use is never replaced unseen.
    pub is_previewed: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct Selection {
    /// The changes to make.
    pub changes: Vec<Change>,
    /// The changes that were meant but would take somebody else's work along.
    pub foreign: Vec<Change>,
    /// The databases that were meant but have not been named to the user.
    pub unnamed: Vec<Change>,
    /// The differences from the target that the request is not about.
    pub unrelated: Vec<Change>,
}

/// Changes that go back together or not at all: a rename's two halves, or a database and its journals.
struct Group {
    changes: Vec<Change>,
    is_database: bool,
}

impl Checkpoints {
    pub fn select(&self, request: &Request<'_>) -> io::Result<Selection> {
        let mut selection = Selection::default();
        // For these paths, the session's own changes are taken back only as far as the last change by somebody else.
        let mut to_their_version: BTreeSet<&Path> = BTreeSet::new();
        let all = self.reversal(request.now, request.target)?;
        let differing: HashSet<PathBuf> = all.iter().map(|change| change.path.clone()).collect();

        for Group {
            changes,
            is_database,
        } in self.groups(all, request)
        {
            let is_foreign = |change: &Change| request.foreign.contains_key(&change.path);
            let is_taken = changes
                .iter()
                .any(|change| (request.is_taken)(&change.path));
            if !changes.iter().any(request.is_meant) {
                selection.unrelated.extend(changes);
            } else if changes.iter().any(|change| (request.is_kept)(&change.path)) {
                continue;
            } else if !is_taken && changes.iter().any(is_foreign) {
                // A file that the session moved goes back to its old name, unless others have changed it under the new one.
                let is_split = changes.len() > 1
                    && changes
                        .iter()
                        .any(|change| is_foreign(change) && change.before.is_some());
                for change in changes {
                    match request.foreign.get_key_value(&change.path) {
                        _ if is_database || is_split => selection.foreign.push(change),
                        Some((path, _)) => {
                            to_their_version.insert(path);
                            selection.foreign.push(change);
                        }
                        None => selection.changes.push(change),
                    }
                }
            } else if is_database
                && !request.is_previewed
                && !is_taken
                && replaces_database(&changes)
            {
                selection.unnamed.extend(changes);
            } else {
                selection.changes.extend(changes);
            }
        }
        // Somebody else may have made a file that the session then deleted.
        let unlisted = request
            .foreign
            .keys()
            .filter(|path| !differing.contains(*path));
        to_their_version.extend(
            unlisted
                .map(PathBuf::as_path)
                .filter(|path| !(request.is_kept)(path) && !(request.is_taken)(path)),
        );

        let versions: BTreeSet<&String> = to_their_version
            .iter()
            .filter_map(|path| request.foreign.get(*path))
            .collect();
        for version in versions {
            let is_theirs = |change: &Change| {
                to_their_version.contains(change.path.as_path())
                    && request.foreign.get(&change.path) == Some(version)
            };
            let changes = self.reversal(request.now, version).unwrap_or_default();
            selection.changes.extend(
                changes
                    .into_iter()
                    .filter(|change| is_theirs(change) && (request.is_meant)(change)),
            );
        }
        selection.keep_folders_of_what_stays();
        selection.changes.sort_by(|a, b| a.path.cmp(&b.path));
        selection
            .foreign
            .retain(|change| change.is_of_file() && change.weight != Weight::Disposable);
        Ok(selection)
    }

    fn groups(&self, changes: Vec<Change>, request: &Request<'_>) -> Vec<Group> {
        let mut leaders: Vec<usize> = (0..changes.len()).collect();
        // A file that somebody else made may well resemble one that the session deleted.
        let own: Vec<usize> = (0..changes.len())
            .filter(|index| (request.is_own)(&changes[*index].path))
            .collect();
        let own_changes: Vec<Change> = own.iter().map(|index| changes[*index].clone()).collect();
        for rename in renames::find(&own_changes, &self.objects) {
            leaders[own[rename.to]] = leaders[own[rename.from]];
        }
        let databases: HashSet<PathBuf> = changes
            .iter()
            .filter_map(|change| database_of(&change.path))
            .collect();
        let database = |change: &Change| {
            let own = databases
                .contains(&change.path)
                .then(|| change.path.clone());
            own.or_else(|| database_of(&change.path))
                .filter(|_| !change.has_form(Form::Folder) && !change.has_form(Form::Reference))
        };
        let mut first_of_database: HashMap<PathBuf, usize> = HashMap::new();
        for (index, change) in changes.iter().enumerate() {
            let Some(database) = database(change) else {
                continue;
            };
            let joined = leaders[index];
            let leader = leaders[*first_of_database.entry(database).or_insert(index)];
            if joined != leader {
                leaders
                    .iter_mut()
                    .filter(|known| **known == joined)
                    .for_each(|known| *known = leader);
            }
        }

        let mut groups: Vec<Group> = changes
            .iter()
            .map(|_| Group {
                changes: Vec::new(),
                is_database: false,
            })
            .collect();
        for (change, leader) in changes.into_iter().zip(leaders) {
            groups[leader].is_database |= database(&change).is_some();
            groups[leader].changes.push(change);
        }
        groups.retain(|group| !group.changes.is_empty());
        groups
    }
}

impl Selection {
    /// A cache folder is removed with all that is in it, so one that holds a file which stays is not removed.
    fn keep_folders_of_what_stays(&mut self) {
        let staying = self
            .foreign
            .iter()
            .chain(&self.unnamed)
            .chain(&self.unrelated);
        let folders: HashSet<&Path> = staying
            .flat_map(|change| change.path.ancestors().skip(1))
            .collect();
        self.changes
            .retain(|change| change.after.is_some() || !folders.contains(change.path.as_path()));
    }
}

/// A database that has been deleted is in nobody's use.
fn replaces_database(changes: &[Change]) -> bool {
    let is_deleted = |change: &Change| {
        change.before.is_none() && database_of(&change.path).as_ref() == Some(&change.path)
    };
    let is_precious = changes
        .iter()
        .any(|change| change.weight != Weight::Disposable);
    is_precious && !changes.iter().any(is_deleted)
}
