//! The handle on a repository, and the questions that change nothing.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use workspace::Shell;

use crate::checkout::Checkout;
use crate::error::LandingError;
use crate::journal::Journal;
use crate::remote::Remote;

/// Where one landing takes place.
pub struct Site {
    /// A shell in the workspace, which may be a subfolder of its repository or a worktree.
    pub shell: Shell,
    /// A folder for this one landing, which no sandbox sees. It is made when an action needs it, and
    /// must outlast a crash.
    pub scratch: PathBuf,
    /// Whether the host made the checkout for a session, so that nobody else works in it.
    pub is_own_worktree: bool,
}

/// A workspace's repository, for the length of one landing.
#[derive(Clone)]
pub struct Repository {
    pub(crate) checkout: Arc<Checkout>,
    pub(crate) scratch: PathBuf,
    pub(crate) is_own_worktree: bool,
}

/// Where a repository stands, as far as is known without asking a remote.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Position {
    pub branch: Option<String>,
    /// The name of the remote that a push would go to.
    pub remote: Option<String>,
    /// Its address, without credentials.
    pub remote_url: String,
    /// Its default branch.
    pub default_branch: Option<String>,
    /// Every local branch.
    pub branches: Vec<String>,
}

/// A file that differs from the last commit.
#[derive(Clone, Debug, PartialEq)]
pub struct Uncommitted {
    /// Its path in the workspace.
    pub path: PathBuf,
    /// Its blob id in the last commit.
    pub head: Option<String>,
    /// Its blob id in the index.
    pub staged: Option<String>,
    pub is_deleted: bool,
}

impl Repository {
    /// Finds the repository, and reads its settings.
    pub async fn open(site: Site) -> Result<Self, LandingError> {
        Ok(Self {
            checkout: Arc::new(Checkout::open(site.shell).await?),
            scratch: site.scratch,
            is_own_worktree: site.is_own_worktree,
        })
    }

    pub async fn position(&self) -> Result<Position, LandingError> {
        let refs = self.checkout.refs().await?;
        let mut position = Position {
            branch: refs.branch().map(str::to_owned),
            branches: refs.branches.keys().cloned().collect(),
            ..Position::default()
        };

        // A remote that cannot be believed is shown too, so that a push can say why it is refused.
        if let Some(remote) = Remote::for_branch(&self.checkout.config.as_written(), refs.branch())
        {
            let urls = remote
                .addresses
                .iter()
                .map(|address| address.without_login());
            position.remote_url = urls.collect::<Vec<_>>().join(", ");
            position.default_branch = refs.default_branch(&remote.name);
            position.remote = Some(remote.name);
        }
        Ok(position)
    }

    /// Returns what differs from the last commit in the workspace, except for what git ignores.
    pub async fn uncommitted(&self) -> Result<Vec<Uncommitted>, LandingError> {
        let mut files = Vec::new();
        for (path, status) in self.checkout.status().await? {
            if let Ok(inside) = path.strip_prefix(self.checkout.prefix()) {
                files.push(Uncommitted {
                    path: inside.to_owned(),
                    head: status.head.map(|entry| entry.id),
                    staged: status.staged.map(|entry| entry.id),
                    is_deleted: status.is_deleted,
                });
            }
        }
        Ok(files)
    }

    /// Returns the blob id that these bytes would get at a path of the workspace, through the
    /// repository's filters and its rules for line ends.
    pub async fn blob_id(&self, path: &Path, bytes: Vec<u8>) -> Result<String, LandingError> {
        let path = self.checkout.prefix().join(path);
        self.checkout.blob_id(&path, bytes).await
    }

    /// Returns the journal, once the locks that a crash has left are gone.
    pub(crate) async fn journal(&self) -> Result<Journal, LandingError> {
        let mut journal = Journal::load(&self.scratch)?;
        journal.remove_stale_locks(&self.checkout).await?;
        Ok(journal)
    }
}
