//! What every session's tools work with: the sandbox, and the folders that the host keeps for them.

use std::fs::{self, DirBuilder, ReadDir};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use masks::Masks;
use protocol::{SandboxKind, SessionId};
use sandbox::{Places, Sandbox};
use tools::NetworkPolicy;
use workspace::{Shell, Worktree};

use crate::util::{is_older_than, short_hash};

/// A session's temporary folder outlives a restart, since a command that waits for approval may
/// need it.
const SCRATCH_LIFETIME: Duration = Duration::from_secs(3 * 24 * 3600);

/// How far tools may reach.
#[derive(Clone, Default)]
pub struct Confinement {
    pub places: Places,
    /// The only sandbox to try.
    pub choice: Option<SandboxKind>,
    /// Where bubblewrap is, if the system has none.
    pub bubblewrap: Option<PathBuf>,
    /// The addresses that tools may fetch from.
    pub network_policy: NetworkPolicy,
}

/// The sandbox, and where each session's temporary folder and worktrees are.
pub(crate) struct ToolEnvironment {
    pub sandbox: Arc<Sandbox>,
    pub network_policy: NetworkPolicy,
    /// The folder that holds each session's temporary folder.
    scratch_root: PathBuf,
    /// The folder that holds the worktrees. It is beside the data directory, since tools cannot see
    /// into that.
    worktrees_root: PathBuf,
}

impl ToolEnvironment {
    /// Finds the strongest sandbox that works. `data_dir` must be canonical.
    pub async fn new(data_dir: &Path, confinement: Confinement) -> io::Result<Self> {
        let Confinement {
            mut places,
            choice,
            bubblewrap,
            network_policy,
        } = confinement;

        let scratch_root = data_dir.join("tmp");
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&scratch_root)?;
        let scratch_folders = fs::read_dir(&scratch_root)?;
        std::thread::spawn(|| delete_stale_folders(scratch_folders));

        places.hidden.push(data_dir.to_owned());
        let sandbox = Sandbox::detect(places, choice, bubblewrap, &scratch_root).await;

        let mut worktrees_root = data_dir.as_os_str().to_owned();
        worktrees_root.push("-worktrees");

        Ok(Self {
            sandbox: Arc::new(sandbox),
            network_policy,
            scratch_root,
            worktrees_root: worktrees_root.into(),
        })
    }

    /// Returns a shell in `folder`, for a session's tools or for the git that the host runs for it.
    pub fn shell(&self, id: &SessionId, folder: &str) -> Shell {
        Shell {
            root: folder.into(),
            scratch: self.scratch_folder(id),
            sandbox: self.sandbox.clone(),
            masks: Masks::default(),
            inner_repositories: Vec::new(),
            substitutes: Vec::new(),
        }
    }

    /// Returns the folder that holds what a session's checks see in place of unreviewed folders. It
    /// is beside the session's temporary folder, where its commands cannot reach it.
    pub fn check_folder(&self, id: &SessionId) -> PathBuf {
        self.scratch_folder(id).with_added_extension("checks")
    }

    /// Deletes a session's temporary folders. It blocks.
    pub fn delete_folders_of(&self, id: &SessionId) {
        delete_folder(&self.check_folder(id));
        delete_folder(&self.scratch_folder(id));
    }

    /// Returns the worktree with this path or name. A fork works in that of its source.
    pub fn worktree_at(&self, path: &str) -> Worktree {
        let name = path.rsplit('/').next().unwrap_or_default();
        self.worktree_named(name.to_owned())
    }

    /// Returns the worktree that a new session gets, if it asks for one.
    pub fn session_worktree(&self, id: &SessionId) -> Worktree {
        self.subagent_worktree(id, "")
    }

    /// Returns the worktree for the subagent of the `Agent` call with this key.
    pub fn subagent_worktree(&self, id: &SessionId, key: &str) -> Worktree {
        self.worktree_named(short_hash(&format!("{id}/{key}"), 5))
    }

    fn worktree_named(&self, name: String) -> Worktree {
        Worktree {
            folder: self.worktrees_root.join(&name),
            name,
        }
    }

    fn scratch_folder(&self, id: &SessionId) -> PathBuf {
        self.scratch_root.join(id.as_str())
    }
}

fn delete_stale_folders(folders: ReadDir) {
    for entry in folders.flatten() {
        let path = entry.path();
        if is_older_than(&path, SCRATCH_LIFETIME) && path.is_dir() {
            delete_folder(&path);
        }
    }
}

fn delete_folder(folder: &Path) {
    sandbox::empty_folder(folder);
    let _ = fs::remove_dir(folder);
}
