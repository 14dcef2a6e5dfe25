//! Why a slash command cannot be used.

use std::io;
use std::path::PathBuf;

use i18n::{Message, message};

use crate::files::OpenError;

/// Why a slash command cannot be expanded.
#[derive(Debug, thiserror::Error)]
#[error("{}", Message::from(self))]
pub enum CommandError {
    /// The command's file cannot be used.
    File {
        path: PathBuf,
        cause: CommandFileError,
    },
    /// With its arguments filled in, the command is longer than a message may be.
    TooLong { name: String },
}

impl From<&CommandError> for Message {
    fn from(error: &CommandError) -> Self {
        match error {
            CommandError::File { path, cause } => message!(
                "workspace-command-unusable",
                path = path.display().to_string(),
                cause = cause
            ),
            CommandError::TooLong { name } => message!("workspace-command-too-long", name = name),
        }
    }
}

impl From<CommandError> for Message {
    fn from(error: CommandError) -> Self {
        Self::from(&error)
    }
}

/// What is wrong with a slash command's file.
#[derive(Debug, thiserror::Error)]
#[error("{}", Message::from(self))]
pub enum CommandFileError {
    Io(#[from] io::Error),
    Workspace(#[from] OpenError),
    LeadsOutside,
    TooLarge,
    NotText,
    Empty,
}

impl From<&CommandFileError> for Message {
    fn from(error: &CommandFileError) -> Self {
        match error {
            CommandFileError::Io(error) => Self::from_error(error),
            CommandFileError::Workspace(error) => error.into(),
            CommandFileError::LeadsOutside => message!("workspace-command-leads-outside"),
            CommandFileError::TooLarge => message!("workspace-command-too-large"),
            CommandFileError::NotText => message!("workspace-command-not-text"),
            CommandFileError::Empty => message!("workspace-command-empty"),
        }
    }
}
