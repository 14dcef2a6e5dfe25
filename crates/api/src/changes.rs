//! The calls that list the files that a session has changed, and take changes back.

use protocol::FileFate;
use protocol::rewind::Target;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Lists a session's turns, and the files that it has changed.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct ListChanges {
    /// The `turn` whose files to list. The default is the whole session.
    pub turn: Option<u64>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct Changes {
    /// All turns of the conversation, oldest first.
    pub turns: Vec<Turn>,
    pub files: Vec<FileChange>,
    /// How many more files have changed than are listed.
    pub omitted: u32,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct Turn {
    /// The sequence number of the turn's first event, by which other calls name it.
    pub turn: u64,
    /// The start of its message, or its plan's title.
    pub title: String,
    /// When it began, in milliseconds since the Unix epoch.
    pub at: i64,
}

impl From<protocol::Turn> for Turn {
    fn from(turn: protocol::Turn) -> Self {
        Self {
            turn: turn.sequence,
            title: turn.title,
            at: turn.at,
        }
    }
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct FileChange {
    pub path: String,
    pub change: ChangeKind,
    /// The path that a renamed file had.
    pub from: Option<String>,
    /// How many lines were added.
    pub added: u32,
    /// How many lines were removed.
    pub removed: u32,
}

impl From<&protocol::FileChange> for FileChange {
    fn from(change: &protocol::FileChange) -> Self {
        let from = if change.renamed_from.is_empty() {
            None
        } else {
            Some(change.renamed_from.clone())
        };
        Self {
            path: change.path.clone(),
            change: change.fate().into(),
            from,
            added: change.lines_added,
            removed: change.lines_removed,
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum ChangeKind {
    Modified,
    Added,
    Deleted,
    Renamed,
}

impl From<FileFate> for ChangeKind {
    fn from(fate: FileFate) -> Self {
        match fate {
            FileFate::Modified => Self::Modified,
            FileFate::Added => Self::Added,
            FileFate::Deleted => Self::Deleted,
            FileFate::Renamed => Self::Renamed,
        }
    }
}

/// Takes the files, the conversation or both back to just before a turn, or undoes a rewind.
///
/// A database is replaced only if there is a `basis`, or if its path is in `take`.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct Rewind {
    /// A `turn` of `session.changes`. Either this or `undo` is required.
    pub turn: Option<u64>,
    /// The `rewind.id` of the rewind to undo.
    pub undo: Option<u64>,
    /// Whether to take the files back. It is true if absent.
    pub files: Option<bool>,
    /// Whether to take the conversation back. It is true if absent.
    pub conversation: Option<bool>,
    /// The `basis` of a preview. The rewind is refused as `busy` if a file that it would overwrite
    /// has changed since.
    pub basis: Option<String>,
    /// The paths to leave as they are.
    pub keep: Option<Vec<String>>,
    /// The `foreign` paths to take back too.
    pub take: Option<Vec<String>>,
}

impl From<Rewind> for protocol::Rewind {
    fn from(request: Rewind) -> Self {
        let target = match request.undo {
            Some(rewind) => Some(Target::Undo(rewind)),
            None => request.turn.map(Target::Turn),
        };
        Self {
            target,
            files: request.files.unwrap_or(true),
            conversation: request.conversation.unwrap_or(true),
            basis: request.basis.unwrap_or_default(),
            keep: request.keep.unwrap_or_default(),
            take: request.take.unwrap_or_default(),
        }
    }
}

/// Lists what `session.rewind` with the same body would do to the files. It changes nothing.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct PreviewRewind(pub Rewind);

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct RewindPreview {
    pub files: Vec<PreviewedFile>,
    /// How many more files would change than are listed.
    pub omitted: u32,
    /// Names the files as they are now. Pass it to `session.rewind`.
    pub basis: Option<String>,
    /// For an undo: the files that have changed since the rewind, and so stay as they are.
    pub staying: Vec<String>,
}

impl From<protocol::Changes> for RewindPreview {
    fn from(changes: protocol::Changes) -> Self {
        Self {
            files: changes.files.iter().map(PreviewedFile::from).collect(),
            omitted: changes.omitted,
            basis: changes.span.map(|span| span.before),
            staying: changes.staying,
        }
    }
}

/// A file that a rewind would change.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct PreviewedFile {
    #[serde(flatten)]
    pub file: FileChange,
    /// Whether the user or another session has changed it, or may have.
    pub foreign: bool,
    /// Whether it is a database or one of its journals.
    pub database: bool,
}

impl From<&protocol::FileChange> for PreviewedFile {
    fn from(change: &protocol::FileChange) -> Self {
        Self {
            file: change.into(),
            foreign: change.is_foreign,
            database: change.is_database,
        }
    }
}

/// A rewind that has been made.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct RewindStatus {
    /// The number to pass as `undo`.
    pub id: u64,
    /// What could not be restored. It is null until the files are restored, and empty if all were.
    pub error: Option<String>,
    /// The first 20 files that were left as they are. It is null until the files are restored.
    pub left: Option<Vec<String>>,
}
