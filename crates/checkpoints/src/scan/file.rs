//! Decides how much a checkpoint keeps of one file or link, and how much the file matters.

use std::path::Path;

use super::Scan;
use super::folder::FolderContext;
use crate::entry::{DISPOSABLE, IGNORED};
use crate::ignores::is_ignored;
use crate::nodes::{Capture, Node};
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
            !is_held_anyway && (self.wanted.contains(path) || context.index.tracks(path));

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

        if is_env_file {
            lock(&self.findings).env_files.push(path.to_owned());
        }
        node.reuse_file(previous);
        node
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
