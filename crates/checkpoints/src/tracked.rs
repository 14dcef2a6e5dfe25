//! The files that git tracks, as a repository's index lists them.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::UNIX_EPOCH;

use crate::nofollow::read_regular;
use crate::objects::Id;
use crate::stamp::Stamp;

/// An index of a million files has about a tenth of this.
const INDEX_BYTES: u64 = 1 << 30;

/// The index of one repository. The default one tracks nothing.
#[derive(Default)]
pub(crate) struct Tracked {
    top: PathBuf,
    stamp: Option<Stamp>,
    /// They are in the order of their bytes, each with the id of what is staged.
    files: Vec<(Vec<u8>, Id)>,
}

/// Keeps each index until its file changes.
#[derive(Default)]
pub(crate) struct Indexes(Mutex<HashMap<PathBuf, Arc<Tracked>>>);

impl Indexes {
    /// `top` is a folder that has a `.git`. An index that cannot be read tracks nothing.
    pub fn of(&self, top: &Path) -> Arc<Tracked> {
        let index = own_git_dir(top).join("index");
        let stamp = rustix::fs::stat(&index).ok().map(|stat| Stamp::of(&stat));
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(tracked) = known.get(top).filter(|tracked| tracked.stamp == stamp) {
            return tracked.clone();
        }
        let tracked = Arc::new(Tracked {
            top: top.to_owned(),
            stamp,
            files: read_index(&index).unwrap_or_default(),
        });
        known.insert(top.to_owned(), tracked.clone());
        tracked
    }

    /// The index of the repository that the workspace is, or is a part of.
    pub fn around(&self, workspace: &Path) -> Arc<Tracked> {
        let top = workspace
            .ancestors()
            .find(|folder| folder.join(".git").exists());
        top.map(|top| self.of(top)).unwrap_or_default()
    }
}

impl Tracked {
    /// Here and below, paths are absolute.
    pub fn has(&self, path: &Path) -> bool {
        let Some(path) = self.within(path) else {
            return false;
        };
        self.files
            .binary_search_by(|(file, _)| file.as_slice().cmp(path))
            .is_ok()
    }

    /// The files under a folder, by their paths from that folder.
    pub fn under<'a>(&'a self, folder: &Path) -> impl Iterator<Item = (&'a Path, Id)> + use<'a> {
        let prefix = match self.within(folder) {
            Some([]) => Some(Vec::new()),
            within => within.map(|folder| [folder, b"/"].concat()),
        };
        let start = prefix.as_ref().map_or(self.files.len(), |prefix| {
            self.files.partition_point(|(file, _)| file < prefix)
        });
        self.files[start..].iter().map_while(move |(file, id)| {
            Some((
                Path::new(OsStr::from_bytes(file.strip_prefix(prefix.as_deref()?)?)),
                *id,
            ))
        })
    }

    /// The names in a folder that are tracked, or lead to something that is.
    pub fn names_in(&self, folder: &Path) -> impl Iterator<Item = OsString> {
        self.under(folder)
            .filter_map(|(path, _)| Some(path.iter().next()?.to_owned()))
    }

    fn within<'a>(&self, path: &'a Path) -> Option<&'a [u8]> {
        Some(path.strip_prefix(&self.top).ok()?.as_os_str().as_bytes())
    }
}

/// Where the index and `HEAD` of this checkout are. In a worktree or a submodule, `.git` is a file that says where.
pub(crate) fn own_git_dir(top: &Path) -> PathBuf {
    let dot_git = top.join(".git");
    let pointer = read_regular(&dot_git, 8192).and_then(|bytes| String::from_utf8(bytes).ok());
    let named = pointer.and_then(|text| {
        top.join(text.strip_prefix("gitdir: ")?.trim_end())
            .canonicalize()
            .ok()
    });
    named.unwrap_or(dot_git)
}

/// The file is read, not mapped, since a command could cut it short meanwhile. gix panics on some damaged ones.
fn read_index(path: &Path) -> Option<Vec<(Vec<u8>, Id)>> {
    let bytes = read_regular(path, INDEX_BYTES)?;
    let decode = || {
        gix_index::State::from_bytes(
            &bytes,
            UNIX_EPOCH.into(),
            gix_hash::Kind::Sha1,
            Default::default(),
        )
        .ok()
    };
    let (index, _) = std::panic::catch_unwind(decode).ok()??;
    let mut files: Vec<(Vec<u8>, Id)> = index
        .entries()
        .iter()
        .map(|entry| (entry.path(&index).to_vec(), entry.id))
        .collect();
    files.sort();
    Some(files)
}
