//! A copy of one git directory, out of the commands' reach.
//!
//! Its folder has `objects`, which only grows; `files`, the rest of the git directory as it last was; `indexes`, the index
//! as it last was at each of the newest commits; and `losses`, an id that changes whenever objects are destroyed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use gix_object::Exists;
use rustix::fs::{CWD, OFlags};
use wording::phrase;

use super::history::History;
use super::objects::{ObjectFiles, put_back};
use super::references::{self, STASH, checked_out};
use super::{OBJECTS, Target};
use crate::nofollow::{enter, open_folder};
use crate::objects::{Id, hash_blob};
use crate::stamp::Stamp;

/// These folders of a git directory are no part of `files`. Submodules have vaults of their own.
const KEPT_APART: [&str; 3] = ["objects", "modules", "lfs"];
const FILES: usize = 100_000;
const FILE_BYTES: u64 = 256 << 20;
const INDEXES: usize = 20;

pub(super) struct Vault {
    git_dir: PathBuf,
    folder: PathBuf,
    objects: ObjectFiles,
    /// The stamp that each file had when it was copied. `None` until the first look.
    files: Option<HashMap<PathBuf, Stamp>>,
    references: BTreeMap<String, Target>,
    /// The restore that is under way found the repository destroyed.
    pub is_put_back: bool,
}

impl Vault {
    pub fn new(git_dir: &Path, folder: PathBuf) -> Self {
        Self {
            git_dir: git_dir.to_owned(),
            folder,
            objects: ObjectFiles::default(),
            files: None,
            references: BTreeMap::new(),
            is_put_back: false,
        }
    }

    /// They are as the last look found them.
    pub fn references(&self) -> &BTreeMap<String, Target> {
        &self.references
    }

    /// Brings the copy up to date, unless the repository has been destroyed. `checkout` is the git directory that has
    /// the workspace's own `HEAD` and index.
    pub fn keep(&mut self, checkout: &Path) -> io::Result<()> {
        let Some(repository) = self.open(false).ok().filter(is_intact) else {
            *self = Self::new(&self.git_dir, self.folder.clone());
            return Ok(());
        };
        fs::create_dir_all(self.folder.join("objects"))?;
        // The references come first, so that the objects which they need are there by the time those are copied.
        let has_changed = self.keep_files(&repository)?;
        if self.objects.keep(&repository, &self.folder)? {
            self.set_losses(hash_blob(
                format!("{:?}", std::time::SystemTime::now()).as_bytes(),
            )?)?;
        }
        if has_changed {
            self.read_references(checkout);
            self.keep_index(checkout);
        }
        let losses = fs::read(self.folder.join("losses"))
            .ok()
            .and_then(|hex| Id::from_hex(&hex).ok());
        let id = losses.unwrap_or(Id::empty_blob(gix_hash::Kind::Sha1));
        self.references.insert(
            OBJECTS.to_owned(),
            Target {
                id,
                is_elsewhere: false,
            },
        );
        if self.objects.lacks_some {
            Err(io::ErrorKind::StorageFull.into())
        } else {
            Ok(())
        }
    }

    /// Points a reference at `target`, unless it has been moved from `expected` in the meantime.
    pub fn restore(
        &mut self,
        name: &str,
        expected: Option<Id>,
        target: Id,
        checkout: &Path,
    ) -> io::Result<()> {
        let repository = self.open(true)?;
        let was_destroyed = !is_intact(&repository);
        if was_destroyed {
            self.put_files_back(&repository)?;
            self.is_put_back = true;
        }
        let has_target = || {
            gix_odb::at(self.git_dir.join("objects"), gix_hash::Kind::Sha1)
                .is_ok_and(|own| own.exists(&target))
        };
        if was_destroyed || name == OBJECTS || !has_target() {
            put_back(&self.folder, &repository)?;
        }
        if name == OBJECTS {
            return self.set_losses(target);
        }
        let _ = self.keep(checkout);
        let now = self.references.get(name).map(|now| now.id);
        if now == Some(target) {
            return Ok(());
        }
        // In a repository that has just been put back whole, the reference is where it was last seen, and nobody's new work.
        if now != expected && !self.is_put_back {
            return Err(io::Error::other(phrase!("it has just been changed again")));
        }
        if name.starts_with(STASH) {
            return references::add_stash(
                &repository,
                &self.folder.join("files"),
                &History::open(&self.folder),
                target,
            );
        }
        references::write(&repository, name, target)?;
        // With the index of another commit, git would show all that the branch has got back as staged for deletion.
        let index = fs::read(self.folder.join("indexes").join(target.to_string()));
        match index
            .ok()
            .filter(|_| checked_out(&self.copy_of(checkout)).as_deref() == Some(name))
        {
            Some(index) => {
                references::write_locked(&repository, &self.within(checkout).join("index"), &index)
            }
            None => Ok(()),
        }
    }

    fn open(&self, may_create: bool) -> io::Result<Dir> {
        let root = open_folder(CWD, "/".as_ref())?;
        let folder = enter(
            &root,
            self.git_dir.strip_prefix("/").unwrap_or(&self.git_dir),
            may_create,
        )?;
        Ok(Dir::from_std_file(folder.into()))
    }

    /// Gives whether any has changed.
    fn keep_files(&mut self, repository: &Dir) -> io::Result<bool> {
        let copies = self.folder.join("files");
        let mut has_changed = self.files.is_none();
        // A copy that an earlier process made has no stamp that could match.
        let mut earlier = self.files.take().unwrap_or_else(|| {
            files_in(&copies)
                .map(|path| (path, Stamp::default()))
                .collect()
        });
        let mut files = HashMap::new();
        for path in files_in(&self.git_dir).take(FILES) {
            let stamp = rustix::fs::lstat(self.git_dir.join(&path)).map(|stat| Stamp::of(&stat));
            let Some(stamp) = stamp.ok().filter(|stamp| stamp.size <= FILE_BYTES) else {
                continue;
            };
            files.insert(path, stamp);
        }
        // What has gone goes first, since a folder may have taken the name of a file, or the reverse.
        for (path, _) in earlier.extract_if(|path, _| !files.contains_key(path)) {
            let _ = fs::remove_file(copies.join(path));
            has_changed = true;
        }
        for (path, stamp) in files
            .iter_mut()
            .filter(|(path, stamp)| earlier.get(*path) != Some(stamp))
        {
            let copy = copies.join(path);
            let _ = fs::remove_dir_all(&copy);
            has_changed = true;
            match copy_in(repository, path, &copy) {
                // Git has just removed it, and the next look will find that out.
                Err(error) if error.kind() == io::ErrorKind::NotFound => *stamp = Stamp::default(),
                copied => copied?,
            }
        }
        self.files = Some(files);
        Ok(has_changed)
    }

    fn put_files_back(&self, repository: &Dir) -> io::Result<()> {
        let copies = self.folder.join("files");
        repository.create_dir_all("refs/heads")?;
        for path in files_in(&copies).filter(|path| repository.symlink_metadata(path).is_err()) {
            copy_out(&copies.join(&path), repository, &path)?;
        }
        Ok(())
    }

    fn read_references(&mut self, checkout: &Path) {
        let copies = self.folder.join("files");
        let worktrees = fs::read_dir(copies.join("worktrees"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let others = worktrees
            .chain([copies.clone()])
            .filter(|other| *other != self.copy_of(checkout));
        let elsewhere: HashSet<String> = others.filter_map(|other| checked_out(&other)).collect();
        let target = |(name, id): (String, Id)| {
            let is_elsewhere = elsewhere.contains(&name);
            (name, Target { id, is_elsewhere })
        };
        self.references = references::read(&copies).into_iter().map(target).collect();
    }

    /// Copies are replaced and never written to, so a link to one keeps what it was.
    fn keep_index(&self, checkout: &Path) {
        let own = self.copy_of(checkout);
        let Some(tip) = checked_out(&own).and_then(|branch| self.references.get(&branch)) else {
            return;
        };
        let indexes = self.folder.join("indexes");
        let kept = indexes.join(tip.id.to_string());
        if own.join("index").is_file() {
            let _ = fs::create_dir_all(&indexes);
            let _ = fs::remove_file(&kept);
            let _ = fs::hard_link(own.join("index"), kept);
        }
        let mut all: Vec<fs::DirEntry> = fs::read_dir(indexes)
            .into_iter()
            .flatten()
            .flatten()
            .collect();
        all.sort_by_key(|entry| {
            std::cmp::Reverse(
                entry
                    .metadata()
                    .and_then(|metadata| metadata.modified())
                    .ok(),
            )
        });
        for old in all.iter().skip(INDEXES) {
            let _ = fs::remove_file(old.path());
        }
    }

    fn set_losses(&self, id: Id) -> io::Result<()> {
        fs::write(self.folder.join("losses"), id.to_string())
    }

    fn within<'a>(&self, checkout: &'a Path) -> &'a Path {
        checkout
            .strip_prefix(&self.git_dir)
            .unwrap_or(Path::new(""))
    }

    fn copy_of(&self, checkout: &Path) -> PathBuf {
        self.folder.join("files").join(self.within(checkout))
    }
}

/// Git itself asks no more of a git directory.
fn is_intact(repository: &Dir) -> bool {
    repository.is_file("HEAD") && repository.is_dir("objects") && repository.is_dir("refs")
}

/// The regular files of a git directory that `files` keeps, by their paths from it. Other worktrees' come last.
fn files_in(git_dir: &Path) -> impl Iterator<Item = PathBuf> {
    let is_kept = |entry: &walkdir::DirEntry| {
        let is_apart =
            entry.depth() == 1 && KEPT_APART.iter().any(|name| entry.file_name() == *name);
        !is_apart && entry.path().extension().is_none_or(|end| end != "lock")
    };
    let entries = walkdir::WalkDir::new(git_dir)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_kept)
        .flatten();
    let files = entries.filter(|entry| entry.file_type().is_file());
    files.filter_map(move |entry| Some(entry.path().strip_prefix(git_dir).ok()?.to_owned()))
}

/// Copies a file of the repository to the vault. No link leads out of the repository, and a pipe does not block.
pub(super) fn copy_in(repository: &Dir, path: &Path, copy: &Path) -> io::Result<()> {
    let flags = (OFlags::NONBLOCK | OFlags::NOFOLLOW).bits() as i32;
    let mut source = repository
        .open_with(path, OpenOptions::new().read(true).custom_flags(flags))?
        .into_std();
    if let Some(folder) = copy.parent() {
        fs::create_dir_all(folder)?;
    }
    let temporary = copy.with_added_extension("lock");
    let _ = fs::remove_file(&temporary);
    let mut file = File::create_new(&temporary)?;
    io::copy(&mut source, &mut file)?;
    file.set_permissions(source.metadata()?.permissions())?;
    fs::rename(temporary, copy)
}

/// Copies a file of the vault to the repository.
pub(super) fn copy_out(copy: &Path, repository: &Dir, path: &Path) -> io::Result<()> {
    let mut source = File::open(copy)?;
    let temporary = path.with_file_name("tmp_countersign");
    if let Some(folder) = path.parent() {
        repository.create_dir_all(folder)?;
    }
    let _ = repository.remove_file(&temporary);
    let mut file = repository
        .open_with(&temporary, OpenOptions::new().write(true).create_new(true))?
        .into_std();
    io::copy(&mut source, &mut file)?;
    file.set_permissions(source.metadata()?.permissions())?;
    repository.rename(temporary, repository, path)
}
