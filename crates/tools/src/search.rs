//! The walk that `Glob` and `Grep` share. It follows no symbolic link, and does not enter `.git`.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use globset::{GlobBuilder, GlobMatcher};
use workspace::{WALK_TIMEOUT, Workspace, walker};

use crate::files::PathError;
use crate::{Outcome, ToolError};

#[derive(Debug, thiserror::Error)]
pub(crate) enum GlobError {
    #[error("Refused: {0} leads outside the workspace. File tools work only inside it.")]
    Outside(String),
    #[error("The glob is not valid: {0}")]
    Invalid(#[from] globset::Error),
}

/// Compiles a glob of the model's. One with no slash matches names at any depth.
pub(crate) fn compile_glob(workspace: &Workspace, pattern: &str) -> Result<GlobMatcher, GlobError> {
    let relative = workspace.relative(pattern).to_string_lossy();
    if relative.starts_with('/') || relative.split('/').any(|part| part == "..") {
        return Err(GlobError::Outside(pattern.to_owned()));
    }
    let anchored = if pattern.contains('/') {
        relative.trim_start_matches("./").to_owned()
    } else {
        format!("**/{pattern}")
    };
    let glob = GlobBuilder::new(&anchored)
        .literal_separator(true)
        .build()?;
    Ok(glob.compile_matcher())
}

/// Which files to look at, and how much to find.
pub(crate) struct Search<'a> {
    /// Where to start. `None` is the whole workspace.
    pub folder: Option<&'a str>,
    /// Only the files that match this, by their path in the workspace or in the folder.
    pub files: Option<GlobMatcher>,
    /// The most lines that the result has.
    pub limit: usize,
}

impl Search<'_> {
    /// Visits the files in order. `visit` gets each path in the workspace, and adds lines to the
    /// result.
    pub fn run(
        &self,
        workspace: &Workspace,
        mut visit: impl FnMut(&Path, &mut Vec<String>),
    ) -> Result<Outcome, ToolError> {
        let folder = self.folder.unwrap_or(".");
        let start = locate(workspace, folder).map_err(|cause| PathError::new(folder, cause))?;
        let deadline = Instant::now() + WALK_TIMEOUT;

        let mut found = Vec::new();
        for entry in walker(&start).sort_by_file_name(Ord::cmp).build().flatten() {
            let path = entry
                .path()
                .strip_prefix(workspace.root())
                .unwrap_or(entry.path());
            let in_folder = entry.path().strip_prefix(&start).unwrap_or(entry.path());
            let is_file = entry.file_type().is_some_and(|kind| kind.is_file());
            if is_file
                && !workspace.is_hidden(path)
                && (self.includes(path) || self.includes(in_folder))
            {
                visit(path, &mut found);
            }

            if found.len() > self.limit {
                found.truncate(self.limit);
                found.push("[There are more. Narrow the search.]".to_owned());
                break;
            }
            if Instant::now() > deadline {
                found.push("[Stopped after 30 seconds. Narrow the search.]".to_owned());
                break;
            }
        }

        if found.is_empty() {
            return Ok(Outcome::success("No matches.".to_owned()));
        }
        Ok(Outcome::success(found.join("\n")))
    }

    fn includes(&self, path: &Path) -> bool {
        self.files.as_ref().is_none_or(|files| files.is_match(path))
    }
}

/// Returns the full path of a folder or a file in the workspace, which must exist.
fn locate(workspace: &Workspace, folder: &str) -> io::Result<PathBuf> {
    let path = workspace
        .root()
        .join(workspace.resolve(workspace.relative(folder))?);
    path.metadata()?;
    Ok(path)
}
