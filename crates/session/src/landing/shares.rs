//! Whose work an uncommitted file holds. Outside a worktree, a commit takes only the session's.

/// Who has changed a file since it was last as the repository's newest commit has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Share {
    Own,
    /// Both the session and somebody else have.
    Shared,
    Others,
}

/// One of the versions that a file has had while the session existed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileVersion {
    /// The id that git gives these contents, or `None` if there was no file.
    pub id: Option<String>,
    /// The session made this version, or may have.
    pub is_own: bool,
    /// Somebody else made it, or may have. That holds for the version that the session found.
    pub is_foreign: bool,
}

/// What is known of one file that differs from the newest commit.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileHistory {
    /// Its versions, oldest first.
    pub versions: Vec<FileVersion>,
    /// Its ids in the newest commit and in the index, where it is in them.
    pub committed: Option<String>,
    pub staged: Option<String>,
}

impl FileHistory {
    pub fn share(&self) -> Share {
        let uncommitted = self.uncommitted_versions();
        if !uncommitted.iter().any(|version| version.is_own) {
            return Share::Others;
        }

        // The user may have staged work that is no longer in the file, and a commit would drop it.
        let is_staged_known = self.staged == self.committed
            || uncommitted.iter().any(|version| version.id == self.staged);
        if is_staged_known && !uncommitted.iter().any(|version| version.is_foreign) {
            Share::Own
        } else {
            Share::Shared
        }
    }

    /// Whoever made the earlier versions, the newest commit has their work or has done away with it.
    fn uncommitted_versions(&self) -> &[FileVersion] {
        let is_committed = |version: &FileVersion| version.id == self.committed;
        let mut runs = self
            .versions
            .chunk_by(|one, next| is_committed(one) == is_committed(next));
        match runs.next_back().unwrap_or_default() {
            // The contents are as committed, so the versions after the first changed only the mode.
            [first, later @ ..] if is_committed(first) => later,
            versions => versions,
        }
    }
}
