//! What a scanned workspace has besides its files.

use std::path::{Path, PathBuf};

use crate::entry::EntryKind;
use crate::ignores::IgnoreFile;
use crate::names;
use crate::nodes::Node;

/// All of its paths are absolute.
#[derive(Default)]
pub(crate) struct Findings {
    /// The files of ignore rules, weakest first.
    pub ignore_files: Vec<IgnoreFile>,
    /// The git directories of the repositories inside the workspace.
    pub repositories: Vec<PathBuf>,
    pub env_files: Vec<PathBuf>,
}

impl Findings {
    /// Adds what is in the stored nodes of a folder. Those in which it finds nothing are marked as
    /// plain, and are passed over from then on. Returns whether all of them are.
    pub fn collect(&mut self, folder: &Path, nodes: &mut [Node]) -> bool {
        let mut are_all_plain = true;
        for node in nodes.iter_mut().filter(|node| !node.is_plain) {
            let is_covered = node
                .entry
                .is_some_and(|entry| entry.kind() != EntryKind::Uncovered && !entry.is_partial());
            let has_findings = self.collect_from(folder, node);
            node.is_plain = is_covered && !has_findings;
            are_all_plain &= node.is_plain;
        }
        are_all_plain
    }

    /// Returns whether there is anything in the node that is not plain.
    fn collect_from(&mut self, folder: &Path, node: &mut Node) -> bool {
        let Some(context) = &node.context else {
            let is_env_file = node.is_file_or_link() && names::is_env_file(&node.name);
            if is_env_file {
                self.env_files.push(folder.join(&node.name));
            }
            return is_env_file;
        };

        self.ignore_files.extend(context.ignore_file.clone());
        if context.has_git_dir {
            self.repositories.push(context.path.join(".git"));
        }
        if !node.has_plain_children {
            node.has_plain_children = self.collect(&context.path, &mut node.children);
        }
        context.ignore_file.is_some() || context.has_git_dir || !node.has_plain_children
    }
}
