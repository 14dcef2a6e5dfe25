//! What every session's tools work with: the sandbox, and the folders that the host keeps for them.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use masks::Masks;
use protocol::{SandboxKind, SessionId};
use sandbox::{Places, Sandbox};
use tools::{Jobs, NetworkPolicy, Toolbox, Worktree};

use crate::archive::Archives;

/// A session's temporary folder outlives a restart, since a command that waits for approval may need it.
const SCRATCH_LIFE: Duration = Duration::from_secs(3 * 24 * 3600);

#[derive(Clone, Default)]
pub struct Confinement {
    pub places: Places,
    /// The only sandbox to try.
    pub choice: Option<SandboxKind>,
    /// Where bubblewrap is, if the system has none.
    pub bubblewrap: Option<PathBuf>,
    pub reachable: NetworkPolicy,
}

pub(crate) struct Outfit {
    pub sandbox: Arc<Sandbox>,
    pub reachable: NetworkPolicy,
    pub archives: Archives,
    scratch: PathBuf,
    /// Beside the data directory, since tools cannot see into it.
    worktrees: PathBuf,
}

impl Outfit {
    pub async fn new(data_dir: &Path, confinement: Confinement) -> io::Result<Self> {
        let Confinement {
            mut places,
            choice,
            bubblewrap,
            reachable,
        } = confinement;
        let data_dir = data_dir.canonicalize()?;
        let (scratch, mut worktrees) = (data_dir.join("tmp"), data_dir.clone().into_os_string());
        worktrees.push("-worktrees");
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&scratch)?;
        let folders = fs::read_dir(&scratch)?;
        std::thread::spawn(|| {
            let stale = folders
                .flatten()
                .map(|folder| folder.path())
                .filter(|path| is_older(path, SCRATCH_LIFE));
            for path in stale.filter(|path| path.is_dir()) {
                sandbox::empty_folder(&path);
                let _ = fs::remove_dir(path);
            }
        });

        places.hidden.push(data_dir.clone());
        let sandbox = Arc::new(Sandbox::detect(places, choice, bubblewrap, &scratch).await);
        let archives = Archives::new(data_dir.join("checkpoints"), sandbox.clone());
        Ok(Self {
            sandbox,
            reachable,
            archives,
            scratch,
            worktrees: worktrees.into(),
        })
    }

    pub fn toolbox(&self, id: &SessionId, folder: &str, jobs: Jobs) -> Toolbox {
        let (sandbox, reachable) = (self.sandbox.clone(), self.reachable.clone());
        let scratch = self.scratch.join(id.as_str());
        Toolbox {
            root: folder.into(),
            scratch,
            jobs,
            sandbox,
            reachable,
            masks: Masks::default(),
            inner_repositories: Vec::new(),
            substitutes: Vec::new(),
        }
    }

    /// The one that a session works in. A fork's is its source's.
    pub fn worktree_at(&self, workspace: &str) -> Worktree {
        let name = workspace.rsplit('/').next().unwrap_or_default().to_owned();
        Worktree {
            folder: self.worktrees.join(&name),
            name,
        }
    }

    /// For the `Agent` call with this key, or with none for the session itself.
    pub fn worktree(&self, id: &SessionId, key: &str) -> Worktree {
        let name = crate::name_after(&format!("{id}/{key}"), 5);
        Worktree {
            folder: self.worktrees.join(&name),
            name,
        }
    }
}

pub(crate) fn is_older(folder: &Path, age: Duration) -> bool {
    let changed_at = folder.metadata().and_then(|metadata| metadata.modified());
    changed_at.is_ok_and(|time| time.elapsed().unwrap_or_default() > age)
}
