//! What can be wrong with the database or its folder, and the remedy.

use std::io::{self, ErrorKind};
use std::path::Path;

use protocol::{Reason, Refusal};
use rusqlite::ErrorCode;
use wording::{phrase, say};

const MAKE_ROOM: &str = "Free some space on its disk, or name another folder with --data-dir.";
const ALLOW_WRITING: &str =
    "Mend its owner, mode or mount, or name another folder with --data-dir.";
const RESTORE: &str = "Move it away, with its -wal and -shm files. Then put a backup in its place, or start with no sessions.";

#[derive(Debug, thiserror::Error)]
pub(crate) enum StoreError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("{0}")]
    Sqlite(#[from] rusqlite::Error),
    #[error("a stored record is damaged ({0})")]
    Damaged(#[from] prost::DecodeError),
    #[error("it is damaged ({0})")]
    Unsound(String),
    #[error("the host's key is damaged")]
    DamagedKey,
    #[error("it was written by a newer version of Countersign")]
    TooNew,
    #[error("the session's log is too long to read whole")]
    TooLong,
    #[error("{0}")]
    Migration(#[from] rusqlite_migration::Error),
    #[error("it was not upgraded, since no copy of it could be made first ({0})")]
    NoBackup(Box<Self>),
}

impl StoreError {
    /// Why the host cannot start, and what to do.
    pub fn at(self, path: &Path) -> anyhow::Error {
        anyhow::anyhow!(
            "{} cannot be used: {self}. {}",
            path.display(),
            self.remedy()
        )
    }

    fn remedy(&self) -> &'static str {
        let code = match self {
            Self::NoBackup(cause) => return cause.remedy(),
            Self::TooNew => {
                return "Nothing was changed. Update Countersign, or name another folder with --data-dir.";
            }
            Self::Io(error) => {
                let full = [
                    ErrorKind::StorageFull,
                    ErrorKind::QuotaExceeded,
                    ErrorKind::FileTooLarge,
                ];
                return if full.contains(&error.kind()) {
                    MAKE_ROOM
                } else {
                    ALLOW_WRITING
                };
            }
            Self::Sqlite(error)
            | Self::Migration(rusqlite_migration::Error::RusqliteError { err: error, .. }) => {
                error.sqlite_error_code()
            }
            Self::Damaged(_)
            | Self::Unsound(_)
            | Self::DamagedKey
            | Self::TooLong
            | Self::Migration(_) => None,
        };
        match code {
            Some(ErrorCode::DiskFull) => MAKE_ROOM,
            Some(ErrorCode::SystemIoFailure) => "Check that its disk is sound and has room.",
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                ALLOW_WRITING
            }
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
                "Close the other program that has it open."
            }
            _ => RESTORE,
        }
    }
}

/// The error for a data directory that takes no writes.
pub fn unwritable(data_dir: &Path, error: io::Error) -> anyhow::Error {
    StoreError::Io(error).at(data_dir)
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        if let StoreError::TooLong = error {
            let message = phrase!(
                "This session's log is over 256 MB, which is too much to export, fork, rewind or read at once."
            );
            return Self::new(Reason::TooLarge, message);
        }
        Self::new(
            Reason::Storage,
            say!("The host cannot use its database, so nothing was saved: {error}."),
        )
    }
}
