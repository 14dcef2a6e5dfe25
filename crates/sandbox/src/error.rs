//! The reasons why a process is not started.

use std::io;
use std::path::PathBuf;

use i18n::{Message, message};

/// Why a process was not started. The text is a clause, for the caller to put in a sentence.
#[derive(Debug, thiserror::Error)]
pub enum SpawnError {
    #[error("there is no sandbox")]
    NoSandbox,
    #[error("only bubblewrap can confine an agent, or any process with piped streams")]
    NeedsBubblewrap,
    #[error("only a process with piped streams can have its workspace opened later")]
    OpenedLaterWithoutPipes,
    #[error("the workspace {} is where the agent keeps its own files", .0.display())]
    WorkspaceIsState(PathBuf),
    #[error("a process with no space cannot be confined")]
    ConfinedWithoutSpace,
    /// The thread that applies the confinement panicked.
    #[error("the sandbox could not be set up")]
    SetupPanicked,
    #[error("{}", Message::from(self))]
    LandlockUnavailable,
    /// Landlock can only allow, so it cannot hide a path inside a folder that is writable.
    #[error(
        "Landlock cannot protect {} inside {}, so this needs `access` \"full\"",
        secret.display(),
        folder.display()
    )]
    SecretInWritableFolder { secret: PathBuf, folder: PathBuf },
    #[error("the sandbox protects at most {limit} submodules and worktrees")]
    TooManyGitDirectories { limit: usize },
    #[error("{} cannot be opened: {cause}", path.display())]
    CannotOpen { path: PathBuf, cause: io::Error },
    #[error("{} cannot be copied: {cause}", path.display())]
    CannotCopy { path: PathBuf, cause: io::Error },
    #[error("its protected files cannot be watched ({0}); raise fs.inotify.max_user_instances")]
    CannotWatch(io::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<rustix::io::Errno> for SpawnError {
    fn from(errno: rustix::io::Errno) -> Self {
        Self::Io(errno.into())
    }
}

impl From<&SpawnError> for Message {
    fn from(error: &SpawnError) -> Self {
        match error {
            SpawnError::LandlockUnavailable => message!("sandbox-landlock-unavailable"),
            SpawnError::Io(cause) => Self::from_error(cause),
            other => Self::Text(other.to_string()),
        }
    }
}
