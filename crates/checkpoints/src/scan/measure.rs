//! Measures an ignored folder, to find out whether it is small enough to be held.

use std::path::Path;

use rustix::fd::OwnedFd;
use rustix::fs::FileType;

use super::{MAX_DEPTH, Scan, is_dot_git};
use crate::names;
use crate::nofollow::{names_in, open_folder};
use crate::stamp::Stamp;

/// How many more files and bytes may be found.
struct Budget {
    files: u64,
    bytes: u64,
}

impl Scan<'_> {
    /// Says whether a folder is within the limits for an ignored one. It stops counting once the
    /// folder is past them, which is soon.
    pub(super) fn is_small(&self, folder: &OwnedFd, path: &Path) -> bool {
        let limits = self.checkpoints.limits;
        let mut budget = Budget {
            files: limits.ignored_folder_files,
            bytes: limits.ignored_folder_bytes,
        };
        self.spend(&mut budget, folder, path, 0).is_some()
    }

    /// Takes a folder's files and bytes from the budget. Returns `None` if that runs out, or if the
    /// folder is too deep or cannot be listed.
    fn spend(
        &self,
        budget: &mut Budget,
        folder: &OwnedFd,
        path: &Path,
        depth: usize,
    ) -> Option<()> {
        if depth > MAX_DEPTH {
            return None;
        }
        for name in names_in(folder).ok()? {
            if is_dot_git(&name) {
                continue;
            }
            let Some(stamp) = Stamp::at(folder, &name) else {
                continue;
            };

            budget.files = budget.files.checked_sub(1)?;
            if stamp.file_type() != FileType::Directory {
                budget.bytes = budget.bytes.checked_sub(stamp.size)?;
            } else if !names::is_remade_folder(&name)
                && let Ok(inner) = open_folder(folder, &name)
            {
                // The answer holds for as long as what was counted stays as it is.
                let path = path.join(name);
                self.watch(&inner, &path);
                self.spend(budget, &inner, &path, depth + 1)?;
            }
        }
        Some(())
    }
}
