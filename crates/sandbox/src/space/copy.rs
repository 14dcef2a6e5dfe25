//! A writable copy of the workspace, for commands that must not change the real one.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;

use super::Folders;
use crate::delete::delete;

/// A writable copy of a workspace, which several commands may use in turn, but not at once.
///
/// It is an overlay, so it holds only what commands have changed, and all else comes from the real
/// tree. It is deleted once its clones and the processes that use it have been dropped.
#[derive(Clone)]
pub struct ThrowawayCopy(Arc<DeleteOnDrop>);

struct DeleteOnDrop(PathBuf);

impl ThrowawayCopy {
    pub(super) fn new(folders: &Folders) -> io::Result<Self> {
        let folder = tempfile::tempdir_in(&folders.copies)?.keep();
        Ok(Self(Arc::new(DeleteOnDrop(folder))))
    }

    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub(crate) fn folder(&self) -> &Path {
        &self.0.0
    }
}

impl Drop for DeleteOnDrop {
    fn drop(&mut self) {
        // A build may have left gigabytes. If no thread can be had, the next start deletes them.
        let folder = std::mem::take(&mut self.0);
        let _ = thread::Builder::new().spawn(move || delete(&folder));
    }
}
