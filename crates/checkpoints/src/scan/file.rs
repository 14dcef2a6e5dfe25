//! Decides how much a checkpoint keeps of one file or link, and how much the file matters.

use std::path::Path;
use std::sync::atomic::Ordering;

use super::Scan;
use super::folder::FolderContext;
use crate::entry::{DISPOSABLE, IGNORED};
use crate::ignores::is_ignored;
use crate::nodes::{Capture, Node};
use crate::unannounced::Suspect;
use crate::{Limits, lock, names};

/// A file up to this size is held however much else is.
const ALWAYS_HELD_BYTES: u64 = 16 << 10;

impl Scan<'_> {
    /// Fills in the node of a file or a link in the folder that `context` describes.
    pub(super) fn scan_file(
        &self,
        context: &FolderContext,
        path: &Path,
        mut node: Node,
        previous: Option<Node>,
    ) -> Node {
        let limits = self.checkpoints.limits;
        let is_ignored_now = context.is_ignored || is_ignored(&context.matchers, path, false);
        let is_bytecode = context.path.ends_with("__pycache__")
            && path.extension().is_some_and(|ending| ending == "pyc");
        let is_env_file = names::is_env_file(&node.name);
        let is_small = node.stamp.size <= ALWAYS_HELD_BYTES.min(limits.file_bytes);

        // A file is named if it is wanted or git tracks it. Most files are held either way, so that
        // is not looked up for them.
        let is_held_anyway = is_small && !is_ignored_now && !is_bytecode;
        let is_named =
            !is_held_anyway && (self.terms.wanted.contains(path) || context.index.tracks(path));

        if !is_named && is_bytecode {
            node.flags = IGNORED | DISPOSABLE;
        } else if !is_named && is_ignored_now && self.earlier.lets_file_be_ignored(path) {
            node.flags = IGNORED;
            if (context.is_output || names::is_output_file(&node.name)) && !is_env_file {
                node.flags |= DISPOSABLE;
            }
        }

        let is_within_named_limit = node.stamp.size <= limits.named_file_bytes;
        node.capture = if is_small || (is_named && is_within_named_limit) {
            Capture::Contents
        } else {
            capture_of_large_file(&node, limits)
        };

        if matches!(node.capture, Capture::ContentsIfThereIsRoom | Capture::Hash) {
            node.totals.large_bytes = node.stamp.size;
        }

        self.compare_stamps(path, &node, previous.as_ref());
        let stored = match previous {
            Some(previous) => previous.entry_if_still(node.stamp),
            None => self
                .known
                .entry(path, node.stamp, &self.checkpoints.objects),
        };
        if let Some(entry) = stored {
            node.reuse_file(entry);
        }
        if node.entry.is_none() {
            self.unread.fetch_add(1, Ordering::Relaxed);
            self.newly_known
                .fetch_add(node.is_settled.into(), Ordering::Relaxed);
        }
        node
    }

    /// Notes a change to a file that the events have not told the whole of.
    fn compare_stamps(&self, path: &Path, node: &Node, previous: Option<&Node>) {
        if previous.is_some_and(|previous| previous.stamp == node.stamp) {
            return;
        }
        let path = self.relative(path);
        if self.announced.contains(path) {
            if node.stamp.has_other_names {
                lock(&self.linked_inodes).insert(node.stamp.inode);
            }
        } else if let Some(previous) = previous {
            lock(&self.suspects).push(Suspect {
                path: path.to_owned(),
                inode: node.stamp.inode,
                earlier: previous.entry,
            });
        }
    }
}

fn capture_of_large_file(node: &Node, limits: Limits) -> Capture {
    let is_disposable = node.flags & DISPOSABLE != 0;
    if node.stamp.size <= limits.file_bytes {
        Capture::ContentsIfThereIsRoom
    } else if node.stamp.size <= limits.named_file_bytes && !is_disposable {
        Capture::Hash
    } else {
        Capture::Stamp
    }
}
