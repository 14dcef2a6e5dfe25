//! A copy of one git directory, out of the commands' reach.
//!
//! Its folder has four things:
//!
//! - `objects` has the repository's objects, also those that the repository has since lost.
//! - `files` is the rest of the git directory as it last was.
//! - `indexes` has the index as it last was at each of the newest commits.
//! - `losses` holds an id that changes whenever objects are destroyed.
//!
//! A parameter named `checkout` is the git directory that has the workspace's own `HEAD` and index.
//! In a worktree, that is a folder inside the repository's git directory.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use cap_std::fs::Dir;
use gix_hash::Kind::Sha1;
use gix_object::Exists;
use rustix::fs::CWD;

use super::files::FileCopies;
use super::history::History;
use super::object_files::{ObjectFiles, Outcome, restore_objects};
use super::references::{self, STASH_PREFIX, checked_out_branch};
use super::{OBJECTS, Target};
use crate::error::Error;
use crate::nofollow::{MissingFolders, open_folder, open_path};
use crate::objects::{Id, hash_blob};

const MAX_INDEXES: usize = 20;

pub(super) struct Backup {
    /// The git directory that this is a backup of.
    git_dir: PathBuf,
    folder: PathBuf,
    objects: ObjectFiles,
    files: FileCopies,
    references: BTreeMap<String, Target>,
    /// Whether the restore that is under way found the repository destroyed, and rebuilt it.
    pub was_just_rebuilt: bool,
}

impl Backup {
    pub fn new(git_dir: &Path, folder: PathBuf) -> Self {
        Self {
            git_dir: git_dir.to_owned(),
            objects: ObjectFiles::default(),
            files: FileCopies::new(folder.join("files")),
            folder,
            references: BTreeMap::new(),
            was_just_rebuilt: false,
        }
    }

    /// Returns the references as the last update found them.
    pub fn references(&self) -> &BTreeMap<String, Target> {
        &self.references
    }

    /// Brings the backup up to date. If the repository has been destroyed, the copy is left as it
    /// is, and there are no references.
    pub fn update(&mut self, checkout: &Path) -> io::Result<()> {
        let opened = self.open_repository(MissingFolders::Fail);
        let Some(repository) = opened.ok().filter(is_intact) else {
            *self = Self::new(&self.git_dir, self.folder.clone());
            return Ok(());
        };
        fs::create_dir_all(self.folder.join("objects"))?;

        // The references are copied first, so that the objects which they need exist by the time
        // that the objects are copied.
        let have_files_changed = self.files.update(&self.git_dir, &repository)?;
        if self.objects.update(&repository, &self.folder)? == Outcome::SomeDestroyed {
            let new_id = hash_blob(format!("{:?}", SystemTime::now()).as_bytes())?;
            self.write_losses(new_id)?;
        }
        if have_files_changed {
            self.read_references(checkout);
            self.save_index(checkout);
        }

        let losses = Target {
            id: self.read_losses().unwrap_or(Id::empty_blob(Sha1)),
            is_checked_out_elsewhere: false,
        };
        self.references.insert(OBJECTS.to_owned(), losses);
        if self.objects.is_incomplete {
            return Err(io::ErrorKind::StorageFull.into());
        }
        Ok(())
    }

    /// Points a reference at `target`, unless it has been moved from `expected` in the meantime.
    /// Whatever the repository lacks for that is put back first.
    pub fn restore(
        &mut self,
        name: &str,
        expected: Option<Id>,
        target: Id,
        checkout: &Path,
    ) -> io::Result<()> {
        let repository = self.open_repository(MissingFolders::Create)?;
        let was_destroyed = !is_intact(&repository);
        if was_destroyed {
            self.files.restore_missing(&repository)?;
            self.was_just_rebuilt = true;
        }
        if was_destroyed || name == OBJECTS || !self.repository_has(target) {
            restore_objects(&self.folder, &repository)?;
        }
        if name == OBJECTS {
            return self.write_losses(target);
        }

        let _ = self.update(checkout);
        let current = self.references.get(name).map(|current| current.id);
        if current == Some(target) {
            return Ok(());
        }
        // In a repository that has just been rebuilt, the reference is where it was last seen,
        // which is nobody's new work.
        if current != expected && !self.was_just_rebuilt {
            return Err(Error::ChangedAgain.into());
        }

        if name.starts_with(STASH_PREFIX) {
            let history = History::open(&self.folder);
            return references::add_stash(&repository, self.files.folder(), &history, target);
        }
        references::write(&repository, name, target)?;
        self.restore_index(&repository, name, target, checkout)
    }

    fn open_repository(&self, missing: MissingFolders) -> io::Result<Dir> {
        let root = open_folder(CWD, "/".as_ref())?;
        let path = self.git_dir.strip_prefix("/").unwrap_or(&self.git_dir);
        Ok(Dir::from_std_file(open_path(&root, path, missing)?.into()))
    }

    fn repository_has(&self, id: Id) -> bool {
        gix_odb::at(self.git_dir.join("objects"), Sha1).is_ok_and(|objects| objects.exists(&id))
    }

    fn read_references(&mut self, checkout: &Path) {
        let elsewhere = self.branches_checked_out_elsewhere(checkout);
        self.references.clear();
        for (name, id) in references::read(self.files.folder()) {
            let target = Target {
                id,
                is_checked_out_elsewhere: elsewhere.contains(&name),
            };
            self.references.insert(name, target);
        }
    }

    fn branches_checked_out_elsewhere(&self, checkout: &Path) -> HashSet<String> {
        let main = self.files.folder();
        let mut checkouts = vec![main.to_owned()];
        checkouts.extend(list(&main.join("worktrees")).iter().map(fs::DirEntry::path));

        let own = self.copy_of(checkout);
        checkouts
            .iter()
            .filter(|other| **other != own)
            .filter_map(|other| checked_out_branch(other))
            .collect()
    }

    /// Keeps the checkout's index under the id of the commit that the checkout is at.
    fn save_index(&self, checkout: &Path) {
        let own = self.copy_of(checkout);
        let Some(tip) = checked_out_branch(&own).and_then(|branch| self.references.get(&branch))
        else {
            return;
        };

        let indexes = self.folder.join("indexes");
        let index = own.join("index");
        if index.is_file() {
            let saved = indexes.join(tip.id.to_string());
            let _ = fs::create_dir_all(&indexes);
            let _ = fs::remove_file(&saved);
            // A copy is replaced and never written to, so a link to one keeps what it was.
            let _ = fs::hard_link(index, saved);
        }

        let mut all = list(&indexes);
        all.sort_by_key(|file| Reverse(modified_time(file)));
        for old in all.iter().skip(MAX_INDEXES) {
            let _ = fs::remove_file(old.path());
        }
    }

    /// Puts back the index that went with `commit`, if the checkout is on this branch. With the
    /// index of another commit, git would show all that the branch has got back as staged for
    /// deletion.
    fn restore_index(
        &self,
        repository: &Dir,
        branch: &str,
        commit: Id,
        checkout: &Path,
    ) -> io::Result<()> {
        if checked_out_branch(&self.copy_of(checkout)).as_deref() != Some(branch) {
            return Ok(());
        }
        let Ok(index) = fs::read(self.folder.join("indexes").join(commit.to_string())) else {
            return Ok(());
        };
        references::write_locked(repository, &self.relative(checkout).join("index"), &index)
    }

    fn read_losses(&self) -> Option<Id> {
        let hex = fs::read(self.folder.join("losses")).ok()?;
        Id::from_hex(&hex).ok()
    }

    fn write_losses(&self, id: Id) -> io::Result<()> {
        fs::write(self.folder.join("losses"), id.to_string())
    }

    /// Returns the path of `checkout` in the repository's git directory.
    fn relative<'a>(&self, checkout: &'a Path) -> &'a Path {
        checkout
            .strip_prefix(&self.git_dir)
            .unwrap_or(Path::new(""))
    }

    /// Returns the backup's copy of `checkout`.
    fn copy_of(&self, checkout: &Path) -> PathBuf {
        self.files.folder().join(self.relative(checkout))
    }
}

/// Says whether a folder has all that git itself asks of a git directory.
fn is_intact(repository: &Dir) -> bool {
    repository.is_file("HEAD") && repository.is_dir("objects") && repository.is_dir("refs")
}

/// Lists what can be read of a folder.
fn list(folder: &Path) -> Vec<fs::DirEntry> {
    match fs::read_dir(folder) {
        Ok(entries) => entries.flatten().collect(),
        Err(_) => Vec::new(),
    }
}

fn modified_time(file: &fs::DirEntry) -> Option<SystemTime> {
    file.metadata().ok()?.modified().ok()
}
