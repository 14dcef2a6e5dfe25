//! Measures an ignored folder, to find out whether it is small enough to be held.

use rustix::fd::OwnedFd;
use rustix::fs::FileType;

use super::{MAX_DEPTH, is_dot_git};
use crate::nofollow::{names_in, open_folder};
use crate::stamp::Stamp;
use crate::{Limits, names};

/// Says whether a folder is within the limits for an ignored one. It stops counting once the folder
/// is past them, which is soon.
pub(super) fn is_small(folder: &OwnedFd, limits: Limits) -> bool {
    let mut budget = Budget {
        files: limits.ignored_folder_files,
        bytes: limits.ignored_folder_bytes,
    };
    budget.spend_on(folder, 0).is_some()
}

/// How many more files and bytes may be found.
struct Budget {
    files: u64,
    bytes: u64,
}

impl Budget {
    /// Takes a folder's files and bytes from the budget. Returns `None` if that runs out, or if the
    /// folder is too deep or cannot be listed.
    fn spend_on(&mut self, folder: &OwnedFd, depth: usize) -> Option<()> {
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

            self.files = self.files.checked_sub(1)?;
            if stamp.file_type() != FileType::Directory {
                self.bytes = self.bytes.checked_sub(stamp.size)?;
            } else if !names::is_remade_folder(&name)
                && let Ok(inner) = open_folder(folder, &name)
            {
                self.spend_on(&inner, depth + 1)?;
            }
        }
        Some(())
    }
}
