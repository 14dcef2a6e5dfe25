//! The failures that are this crate's own, and not the system's.

use std::io::{self, ErrorKind};

use i18n::{Message, message};

/// Why a checkpoint cannot be used, or a file cannot be restored.
///
/// It leaves the crate as an [`io::Error`] that holds a [`Message`], which
/// [`Message::from_error`] recovers.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Error {
    /// The text is not a checkpoint's id.
    NoSuchCheckpoint,
    /// An object of the checkpoint is missing.
    CheckpointDeleted,
    TooManyFiles {
        limit: u64,
    },
    /// The workspace's path now leads through a symbolic link.
    WorkspaceReplaced,
    /// No checkpoint holds the contents that a restore would write or overwrite.
    NotHeld,
    /// The file or reference has changed since the restore was planned.
    ChangedAgain,
    /// Something unknown is where a restore would create a file.
    PathOccupied,
    /// Another file of the same database cannot be restored.
    DatabaseIncomplete,
}

impl From<Error> for Message {
    fn from(error: Error) -> Self {
        match error {
            Error::NoSuchCheckpoint => message!("checkpoints-not-found"),
            Error::CheckpointDeleted => message!("checkpoints-deleted"),
            Error::TooManyFiles { limit } => message!("checkpoints-too-many-files", limit = limit),
            Error::WorkspaceReplaced => message!("checkpoints-workspace-replaced"),
            Error::NotHeld => message!("checkpoints-file-not-held"),
            Error::ChangedAgain => message!("checkpoints-changed-again"),
            Error::PathOccupied => message!("checkpoints-path-occupied"),
            Error::DatabaseIncomplete => message!("checkpoints-database-incomplete"),
        }
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        let kind = match error {
            Error::NoSuchCheckpoint | Error::CheckpointDeleted => ErrorKind::NotFound,
            _ => ErrorKind::Other,
        };
        Self::new(kind, Message::from(error))
    }
}
