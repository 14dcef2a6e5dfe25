//! What a caller says about the checkpoints that it takes.

use std::path::{Path, PathBuf};

use crate::events::watch_limit;

/// How much of a workspace its checkpoints hold, and how much room they take.
#[derive(Clone, Copy)]
pub struct Limits {
    /// A larger file is watched but not held, unless git tracks it or it is wanted.
    pub file_bytes: u64,
    /// A larger file is never held, even if git tracks it or it is wanted.
    pub named_file_bytes: u64,
    /// An ignored folder with more files than this is left out.
    pub ignored_folder_files: u64,
    /// An ignored folder with more bytes than this is left out.
    pub ignored_folder_bytes: u64,
    /// Once the files that git does not track come to more than this, the largest of them are
    /// watched but not held.
    pub workspace_bytes: u64,
    /// Once they come to more than this, the largest are watched by their sizes and times instead
    /// of by their bytes.
    pub hashed_bytes: u64,
    /// A workspace with more files and folders to watch gets no checkpoint.
    pub files: u64,
    /// The room that the checkpoints before the newest may take on disk. Past it, those that were
    /// used longest ago are deleted.
    pub stored_bytes: u64,
    /// With more folders than this, file events are not used, and every checkpoint is a full scan.
    pub watched_folders: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            file_bytes: 20 << 20,
            named_file_bytes: 256 << 20,
            ignored_folder_files: 1000,
            ignored_folder_bytes: 64 << 20,
            workspace_bytes: 1 << 30,
            hashed_bytes: 16 << 30,
            files: 2_000_000,
            stored_bytes: 2 << 30,
            watched_folders: watch_limit(),
        }
    }
}

/// How a checkpoint learns what has changed since the last one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Method {
    /// It looks at every file.
    #[default]
    FullScan,
    /// It looks only where the system's file events point, if it can be sure that it has had them
    /// all. A rare write causes no event, and is found by the next full scan.
    Events,
}

/// What one checkpoint must hold, and what it must not.
#[derive(Clone, Copy, Default)]
pub struct Scope<'a> {
    pub method: Method,
    pub compare_with: Option<CompareWith<'a>>,
    /// The files and folders that a plan lists, by their paths in the workspace. They are held even
    /// if git ignores them.
    pub wanted: &'a [PathBuf],
    /// The files that a file tool is changing. They are held from now on.
    pub edited: &'a [PathBuf],
    /// The absolute paths to leave out.
    pub hidden: &'a [PathBuf],
    /// The git directory of the repository whose top the workspace is.
    pub repository: Option<&'a Path>,
}

/// An earlier checkpoint that a new one will be compared with. The new one looks at every file that
/// the earlier one held.
#[derive(Clone, Copy)]
pub enum CompareWith<'a> {
    /// The checkpoint from which changes are measured. What it did not ignore is not ignored now
    /// either, so that ignoring a file does not hide a change to it.
    Baseline(&'a str),
    /// The checkpoint that a restore goes back to. The large folders that it ignored are left out
    /// now too, so that taking a `.gitignore` away does not bring them in.
    Target(&'a str),
}

impl<'a> CompareWith<'a> {
    pub(crate) fn id(self) -> &'a str {
        match self {
            Self::Baseline(id) | Self::Target(id) => id,
        }
    }
}
