//! What can be wrong with the database or its folder, and the remedy.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use i18n::{Message, message};
use protocol::{Reason, Refusal};
use rusqlite::ErrorCode;

const MAKE_ROOM: &str = "Free some space on its disk, or name another folder with --data-dir.";
const ALLOW_WRITING: &str =
    "Mend its owner, mode or mount, or name another folder with --data-dir.";
const RESTORE: &str = "Move it away, with its -wal and -shm files. \
                       Then put a backup in its place, or start with no sessions.";
const UPDATE: &str =
    "Nothing was changed. Update Countersign, or name another folder with --data-dir.";
const CHECK_DISK: &str = "Check that its disk is sound and has room.";
const CLOSE_OTHER_PROGRAM: &str = "Close the other program that has it open.";

/// Why the database could not be read or written. It displays as the cause in a longer sentence.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("{0}")]
    Sqlite(#[from] rusqlite::Error),
    #[error("{}", damaged_record(.0))]
    DamagedRecord(#[from] prost::DecodeError),
    /// SQLite's own check has found this.
    #[error("it is damaged ({0})")]
    Corrupt(String),
    #[error("the host's key is damaged")]
    DamagedKey,
    #[error("it was written by a newer version of Countersign")]
    TooNew,
    #[error("the session's log is too long to read whole")]
    LogTooLong,
    #[error("{0}")]
    Migration(#[from] rusqlite_migration::Error),
    #[error("it was not upgraded, since no copy of it could be made first ({0})")]
    NoBackup(Box<Self>),
}

/// Why the host cannot start with a database or a data directory, and what to do about it.
#[derive(Debug, thiserror::Error)]
#[error("{} cannot be used: {cause}. {}", .path.display(), .cause.remedy())]
pub struct UnusableStore {
    path: PathBuf,
    cause: StoreError,
}

impl StoreError {
    /// Names the file or folder that the error is about.
    pub fn at(self, path: &Path) -> UnusableStore {
        UnusableStore {
            path: path.to_owned(),
            cause: self,
        }
    }

    fn remedy(&self) -> &'static str {
        match self {
            Self::NoBackup(cause) => cause.remedy(),
            Self::TooNew => UPDATE,
            Self::Io(error) => remedy_for_io(error),
            Self::Sqlite(error)
            | Self::Migration(rusqlite_migration::Error::RusqliteError { err: error, .. }) => {
                remedy_for_sqlite(error)
            }
            Self::DamagedRecord(_)
            | Self::Corrupt(_)
            | Self::DamagedKey
            | Self::LogTooLong
            | Self::Migration(_) => RESTORE,
        }
    }
}

fn remedy_for_io(error: &io::Error) -> &'static str {
    match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => MAKE_ROOM,
        _ => ALLOW_WRITING,
    }
}

fn remedy_for_sqlite(error: &rusqlite::Error) -> &'static str {
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => MAKE_ROOM,
        Some(ErrorCode::SystemIoFailure) => CHECK_DISK,
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            ALLOW_WRITING
        }
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => CLOSE_OTHER_PROGRAM,
        _ => RESTORE,
    }
}

fn damaged_record(cause: &prost::DecodeError) -> Message {
    message!("host-record-damaged", cause = cause.to_string())
}

impl From<&StoreError> for Message {
    fn from(error: &StoreError) -> Self {
        match error {
            StoreError::DamagedRecord(cause) => damaged_record(cause),
            // The others are the system's words, or are read only in a terminal.
            _ => Self::from(error.to_string()),
        }
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::LogTooLong => Self::new(Reason::TooLarge, message!("host-log-too-long")),
            _ => Self::new(
                Reason::Storage,
                message!("host-database-unusable", cause = &error),
            ),
        }
    }
}
