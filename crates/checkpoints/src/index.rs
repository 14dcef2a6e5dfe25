//! The files that git tracks, as a repository's index lists them.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::UNIX_EPOCH;

use gix_hash::Kind::Sha1;

use crate::lock;
use crate::nofollow::read_regular;
use crate::objects::Id;
use crate::stamp::Stamp;

/// An index of a million files has about a tenth of this size.
const MAX_INDEX_BYTES: u64 = 1 << 30;
const MAX_DOT_GIT_FILE_BYTES: u64 = 8192;

/// Keeps each repository's index until its file changes.
#[derive(Default)]
pub(crate) struct IndexCache(Mutex<HashMap<PathBuf, Arc<Index>>>);

impl IndexCache {
    /// Returns the index of a folder that has a `.git`. One that cannot be read tracks nothing.
    pub fn of(&self, top: &Path) -> Arc<Index> {
        let file = index_file(top);
        let stamp = stamp_of(&file);

        let mut cached = lock(&self.0);
        if let Some(index) = cached.get(top)
            && index.stamp == stamp
        {
            return index.clone();
        }
        let index = Arc::new(Index {
            top: top.to_owned(),
            stamp,
            files: read_index(&file).unwrap_or_default(),
        });
        cached.insert(top.to_owned(), index.clone());
        index
    }

    /// Forgets the indexes whose files have changed, and returns the tops of their repositories.
    pub fn take_outdated(&self) -> Vec<PathBuf> {
        lock(&self.0)
            .extract_if(|top, index| index.stamp != stamp_of(&index_file(top)))
            .map(|(top, _)| top)
            .collect()
    }

    /// Returns the index of the repository that the workspace is, or is a part of.
    pub fn around(&self, workspace: &Path) -> Arc<Index> {
        match repository_top(workspace) {
            Some(top) => self.of(top),
            None => Arc::default(),
        }
    }
}

/// The index of one repository. The default one tracks nothing. The paths that its methods take are
/// absolute.
#[derive(Default)]
pub(crate) struct Index {
    top: PathBuf,
    /// The stamp that the index's file had when it was read.
    stamp: Option<Stamp>,
    /// The files, in the order of their paths' bytes.
    files: Vec<TrackedFile>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct TrackedFile {
    /// The path from the top of the repository.
    path: Vec<u8>,
    /// The id of the contents that are staged.
    staged: Id,
}

impl Index {
    /// Says whether both were read from the same version of the same file.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.top == other.top && self.stamp == other.stamp
    }

    pub fn tracks(&self, file: &Path) -> bool {
        let Some(path) = self.relative(file) else {
            return false;
        };
        self.files
            .binary_search_by(|tracked| tracked.path.as_slice().cmp(path))
            .is_ok()
    }

    pub fn tracks_files_under(&self, folder: &Path) -> bool {
        self.files_under(folder).next().is_some()
    }

    /// Returns the files under a folder, each as its path from that folder and its staged id.
    pub fn files_under<'a>(
        &'a self,
        folder: &Path,
    ) -> impl Iterator<Item = (&'a Path, Id)> + use<'a> {
        let mut prefix = Vec::new();
        let mut start = self.files.len();
        if let Some(relative) = self.relative(folder) {
            if !relative.is_empty() {
                prefix = [relative, b"/"].concat();
            }
            start = self.files.partition_point(|file| file.path < prefix);
        }

        self.files[start..].iter().map_while(move |file| {
            let below = file.path.strip_prefix(prefix.as_slice())?;
            Some((Path::new(OsStr::from_bytes(below)), file.staged))
        })
    }

    /// Returns the names in a folder that are tracked, or that lead to something that is.
    pub fn names_in(&self, folder: &Path) -> impl Iterator<Item = OsString> {
        self.files_under(folder)
            .filter_map(|(path, _)| path.iter().next())
            .map(OsStr::to_owned)
    }

    fn relative<'a>(&self, path: &'a Path) -> Option<&'a [u8]> {
        let relative = path.strip_prefix(&self.top).ok()?;
        Some(relative.as_os_str().as_bytes())
    }
}

/// Returns the nearest folder with a `.git`, from `folder` upwards.
pub(crate) fn repository_top(folder: &Path) -> Option<&Path> {
    folder
        .ancestors()
        .find(|ancestor| ancestor.join(".git").exists())
}

/// Returns the folder that has the index and the `HEAD` of the checkout at `top`. In a worktree or
/// a submodule, `.git` is a file that says where that is.
pub(crate) fn checkout_git_dir(top: &Path) -> PathBuf {
    let dot_git = top.join(".git");
    if let Some(bytes) = read_regular(&dot_git, MAX_DOT_GIT_FILE_BYTES)
        && let Ok(text) = String::from_utf8(bytes)
        && let Some(named) = text.strip_prefix("gitdir: ")
        && let Ok(git_dir) = top.join(named.trim_end()).canonicalize()
    {
        return git_dir;
    }
    dot_git
}

/// Returns the git directory that the checkout at `top` shares with its repository's worktrees.
pub(crate) fn common_git_dir(top: &Path) -> PathBuf {
    let git_dir = checkout_git_dir(top);
    match read_regular(&git_dir.join("commondir"), MAX_DOT_GIT_FILE_BYTES) {
        Some(named) => git_dir.join(OsStr::from_bytes(named.trim_ascii_end())),
        None => git_dir,
    }
}

fn index_file(top: &Path) -> PathBuf {
    checkout_git_dir(top).join("index")
}

fn stamp_of(file: &Path) -> Option<Stamp> {
    rustix::fs::stat(file).ok().map(|stat| Stamp::of(&stat))
}

fn read_index(path: &Path) -> Option<Vec<TrackedFile>> {
    // The file is read and not mapped, since a command could cut it short meanwhile.
    let bytes = read_regular(path, MAX_INDEX_BYTES)?;
    // gix panics on some damaged indexes.
    let decoded = catch_unwind(|| {
        gix_index::State::from_bytes(&bytes, UNIX_EPOCH.into(), Sha1, Default::default()).ok()
    });
    let (index, _checksum) = decoded.ok().flatten()?;

    let mut files: Vec<TrackedFile> = index
        .entries()
        .iter()
        .map(|entry| TrackedFile {
            path: entry.path(&index).to_vec(),
            staged: entry.id,
        })
        .collect();
    files.sort();
    Some(files)
}
