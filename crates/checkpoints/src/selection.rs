//! Chooses the changes that a Rewind, an Undo or a Revert makes. It takes back one session's work,
//! and nobody else's.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use crate::change::{Change, Importance};
use crate::databases::{Databases, database_of};
use crate::{Checkpoints, renames};

/// What the user wants taken back.
pub struct RestoreRequest<'a> {
    /// A checkpoint of the files as they are.
    pub now: &'a str,
    /// The checkpoint to go back to.
    pub target: &'a str,
    /// Says whether the request is about this change, which leads from `now` to `target`.
    pub is_requested: &'a dyn Fn(&Change) -> bool,
    /// Says whether the user said to leave this path as it is.
    pub is_kept: &'a dyn Fn(&Path) -> bool,
    /// Says whether the user said to take this path back even if somebody else changed it.
    pub is_forced: &'a dyn Fn(&Path) -> bool,
    /// The paths that others changed, each with a checkpoint that holds their last version.
    pub foreign: &'a HashMap<PathBuf, String>,
    /// Says whether the session has changed this path at all.
    pub is_own: &'a dyn Fn(&Path) -> bool,
    /// Whether the user has seen which files go back. A database that is in use is never replaced
    /// unseen.
    pub is_previewed: bool,
}

/// The differences from a request's target, sorted by what is to be done about them.
#[derive(Debug, Default, PartialEq)]
pub struct Selection {
    /// The changes to make.
    pub changes: Vec<Change>,
    /// The changes that were requested, but would take somebody else's work along.
    pub foreign: Vec<Change>,
    /// The changes to databases that were requested, but that the user has not been shown.
    pub unpreviewed: Vec<Change>,
    /// The differences from the target that the request is not about.
    pub unrelated: Vec<Change>,
}

/// Changes that go back together or not at all: a rename's two halves, or a database and its
/// journals.
#[derive(Default)]
struct Group {
    changes: Vec<Change>,
    is_database: bool,
}

impl Checkpoints {
    /// Chooses the changes that carry out a request. It changes nothing.
    pub fn select(&self, request: &RestoreRequest<'_>) -> io::Result<Selection> {
        let differences = self.reversal(request.now, request.target)?;
        let mut selector = Selector {
            request,
            selection: Selection::default(),
            back_to_foreign_version: BTreeSet::new(),
        };
        selector.add_foreign_paths_that_match_target(&differences);
        for group in self.group(differences, request) {
            selector.add_group(group);
        }
        selector.add_changes_to_foreign_versions(self);

        let mut selection = selector.selection;
        selection.keep_folders_of_what_stays();
        selection.changes.sort_by(|a, b| a.path.cmp(&b.path));
        selection
            .foreign
            .retain(|change| change.affects_file() && change.importance != Importance::Disposable);
        Ok(selection)
    }

    /// Puts each change into a group, which most changes have to themselves.
    fn group(&self, changes: Vec<Change>, request: &RestoreRequest<'_>) -> Vec<Group> {
        // Each change has the number of its group here, which at first is its own index.
        let mut numbers: Vec<usize> = (0..changes.len()).collect();

        // Only the session's own changes can be renames. A file that somebody else made may well
        // resemble one that the session deleted.
        let (own_indexes, own_changes): (Vec<usize>, Vec<&Change>) = changes
            .iter()
            .enumerate()
            .filter(|(_, change)| (request.is_own)(&change.path))
            .unzip();
        for rename in renames::find(&own_changes, &self.objects) {
            numbers[own_indexes[rename.to]] = numbers[own_indexes[rename.from]];
        }

        let databases = Databases::among(&changes);
        let mut first_indexes: HashMap<PathBuf, usize> = HashMap::new();
        for (index, change) in changes.iter().enumerate() {
            if let Some(database) = databases.of(change) {
                let first_index = *first_indexes.entry(database).or_insert(index);
                merge_groups(&mut numbers, index, first_index);
            }
        }

        let mut groups = Vec::new();
        groups.resize_with(changes.len(), Group::default);
        for (change, number) in changes.into_iter().zip(numbers) {
            let group = &mut groups[number];
            group.is_database |= databases.of(&change).is_some();
            group.changes.push(change);
        }
        groups.retain(|group| !group.changes.is_empty());
        groups
    }
}

/// Moves the whole group of the change at index `from` into the group of the one at index `to`.
fn merge_groups(numbers: &mut [usize], from: usize, to: usize) {
    let old_number = numbers[from];
    let new_number = numbers[to];
    if old_number == new_number {
        return;
    }
    for number in numbers {
        if *number == old_number {
            *number = new_number;
        }
    }
}

/// A selection in the making.
struct Selector<'a> {
    request: &'a RestoreRequest<'a>,
    selection: Selection,
    /// For these paths, the session's own changes are taken back only as far as the last change by
    /// somebody else.
    back_to_foreign_version: BTreeSet<&'a Path>,
}

impl Selector<'_> {
    /// A path that is as it is in the target may still have to change: somebody else may have made
    /// a file that the session then deleted.
    fn add_foreign_paths_that_match_target(&mut self, differences: &[Change]) {
        let request = self.request;
        let differing: HashSet<&PathBuf> = differences.iter().map(|change| &change.path).collect();
        for path in request.foreign.keys() {
            if !differing.contains(path) && !(request.is_kept)(path) && !(request.is_forced)(path) {
                self.back_to_foreign_version.insert(path);
            }
        }
    }

    fn add_group(&mut self, group: Group) {
        let request = self.request;
        if !group.changes.iter().any(request.is_requested) {
            self.selection.unrelated.extend(group.changes);
            return;
        }
        if group.has_path(request.is_kept) {
            return;
        }

        if group.has_path(request.is_forced) {
            self.selection.changes.extend(group.changes);
        } else if group.has_path(|path| request.foreign.contains_key(path)) {
            self.add_foreign_group(group);
        } else if !request.is_previewed && group.replaces_database() {
            self.selection.unpreviewed.extend(group.changes);
        } else {
            self.selection.changes.extend(group.changes);
        }
    }

    /// Adds a group of which somebody else has changed at least one path.
    fn add_foreign_group(&mut self, group: Group) {
        let foreign = self.request.foreign;
        // A file that the session moved goes back to its old name, unless others have changed it
        // under the new one.
        let was_changed_after_move = group.changes.len() > 1
            && group
                .changes
                .iter()
                .any(|change| change.before.is_some() && foreign.contains_key(&change.path));
        if group.is_database || was_changed_after_move {
            self.selection.foreign.extend(group.changes);
            return;
        }

        for change in group.changes {
            if let Some((path, _)) = foreign.get_key_value(&change.path) {
                self.back_to_foreign_version.insert(path);
                self.selection.foreign.push(change);
            } else {
                self.selection.changes.push(change);
            }
        }
    }

    /// Adds the changes that take each of `back_to_foreign_version` to that version.
    fn add_changes_to_foreign_versions(&mut self, checkpoints: &Checkpoints) {
        let request = self.request;
        let versions: BTreeSet<&String> = self
            .back_to_foreign_version
            .iter()
            .filter_map(|path| request.foreign.get(*path))
            .collect();

        for version in versions {
            let changes = checkpoints.reversal(request.now, version);
            for change in changes.unwrap_or_default() {
                if self.back_to_foreign_version.contains(change.path.as_path())
                    && request.foreign.get(&change.path) == Some(version)
                    && (request.is_requested)(&change)
                {
                    self.selection.changes.push(change);
                }
            }
        }
    }
}

impl Group {
    fn has_path(&self, matches: impl Fn(&Path) -> bool) -> bool {
        self.changes.iter().any(|change| matches(&change.path))
    }

    /// Says whether the changes replace a database that matters and that may be in use. One that
    /// has been deleted is in nobody's use.
    fn replaces_database(&self) -> bool {
        if !self.is_database {
            return false;
        }
        let matters = self
            .changes
            .iter()
            .any(|change| change.importance != Importance::Disposable);
        let was_deleted = self.changes.iter().any(|change| {
            change.before.is_none() && database_of(&change.path).as_ref() == Some(&change.path)
        });
        matters && !was_deleted
    }
}

impl Selection {
    /// Keeps every folder that holds a file which stays. A cache folder would otherwise be removed
    /// with all that is in it.
    fn keep_folders_of_what_stays(&mut self) {
        let staying = self
            .foreign
            .iter()
            .chain(&self.unpreviewed)
            .chain(&self.unrelated);
        let folders: HashSet<&Path> = staying
            .flat_map(|change| change.path.ancestors().skip(1))
            .collect();
        self.changes
            .retain(|change| change.after.is_some() || !folders.contains(change.path.as_path()));
    }
}
