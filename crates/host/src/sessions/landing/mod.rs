//! Carries out a session's landings. The `landing` crate runs git, and this says what it works on.
//! A landing that a crash cut off is started again, only to undo what it left half done and to find
//! out whether it made its commit. Every later step is safe to ask for a second time.

mod commit;
mod files;
mod merge;
mod preview;
mod publish;
mod waiting;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use i18n::{Message, message};
use landing::{LandingError, Repository, Site};
use protocol::{Event, Land, Landed, Landing, LandingKind, LandingOutcome, SessionId};
use session::State;
use store::{Details, StoreError};
use tokio::sync::watch;
use workspace::Shell;

use crate::services::Services;
use crate::services::checkpoints::WorkspaceCheckpoints;
use crate::util::{lock, short_hash};

/// A message names this many files or commits, and counts the rest.
const NAMED_ENTRIES: usize = 10;

/// Has the landings in each repository take turns, so that a merge is checked against the base
/// that it will really go into.
#[derive(Default)]
pub(super) struct LandingTurns(Mutex<HashMap<PathBuf, Weak<tokio::sync::Mutex<()>>>>);

impl LandingTurns {
    /// Returns the lock of the repository that a workspace is, or is a folder or a worktree of.
    pub fn of(&self, workspace: &str) -> Arc<tokio::sync::Mutex<()>> {
        let workspace = Path::new(workspace);
        let git_dir = workspace.ancestors().find_map(sandbox::git_directory);
        let repository = git_dir.as_deref().unwrap_or(workspace);

        let mut turns = lock(&self.0);
        turns.retain(|_, turn| turn.strong_count() > 0);
        if let Some(turn) = turns.get(repository).and_then(Weak::upgrade) {
            return turn;
        }
        let turn = Arc::default();
        turns.insert(repository.to_owned(), Arc::downgrade(&turn));
        turn
    }
}

/// Why a landing went no further.
struct Setback {
    outcome: LandingOutcome,
    cause: Message,
}

impl Setback {
    fn failed(cause: impl Into<Message>) -> Self {
        Self {
            outcome: LandingOutcome::Failed,
            cause: cause.into(),
        }
    }

    fn held(cause: Message) -> Self {
        Self {
            outcome: LandingOutcome::Held,
            cause,
        }
    }
}

impl From<LandingError> for Setback {
    fn from(error: LandingError) -> Self {
        Self::failed(&error)
    }
}

impl From<io::Error> for Setback {
    fn from(error: io::Error) -> Self {
        Self::failed(Message::from_error(&error))
    }
}

impl From<StoreError> for Setback {
    fn from(error: StoreError) -> Self {
        Self::failed(&error)
    }
}

/// One session's work, and the repository that it is in.
struct Work {
    services: Arc<Services>,
    id: SessionId,
    /// The session as it was when the landing began. No turn runs until that has ended.
    state: State,
    log: Vec<Event>,
    checkpoints: Arc<WorkspaceCheckpoints>,
    shell: Shell,
    repository: Repository,
}

/// Runs a landing to its end. `is_stopping` says whether the user has stopped its checks.
pub(super) async fn land(
    services: Arc<Services>,
    id: SessionId,
    state: State,
    landing: Landing,
    is_stopping: watch::Receiver<bool>,
) -> Landed {
    let mut landed = Landed::of(&landing);
    let scratch = scratch_folder(&services, &landing.id);

    let result = match Work::open(services, id, state, scratch).await {
        Ok(work) => work.land(&landing, &mut landed, is_stopping).await,
        Err(setback) => Err(setback),
    };
    if let Err(Setback { outcome, cause }) = result {
        landed.end_with(outcome, &cause);
    }
    landed
}

/// Deletes what a landing has kept for the case of a crash. Call it once its end is stored.
pub(super) fn forget(services: &Services, landing_id: &str) {
    // The folder holds a few files, and must be gone before the same landing can be resumed.
    let _ = std::fs::remove_dir_all(scratch_folder(services, landing_id));
}

fn scratch_folder(services: &Services, landing_id: &str) -> PathBuf {
    let name = short_hash(landing_id, 12);
    services.environment.landings_root.join(name)
}

impl Work {
    async fn open(
        services: Arc<Services>,
        id: SessionId,
        state: State,
        scratch: PathBuf,
    ) -> Result<Self, Setback> {
        let workspace = &state.shared().workspace;
        let checkpoints = services.checkpoints.of(workspace);
        let shell = guarded_shell(&services, &id, workspace).await;
        let site = Site {
            shell: shell.clone(),
            scratch,
            is_own_worktree: state.shared().worktree.is_some(),
        };
        let repository = Repository::open(site).await?;
        let log = services
            .store
            .events(&id, 0..u64::MAX, Details::Without)
            .await?;

        Ok(Self {
            services,
            id,
            state,
            log,
            checkpoints,
            shell,
            repository,
        })
    }

    /// Takes each step that the landing asks for, and notes in `landed` what it has done.
    async fn land(
        &self,
        landing: &Landing,
        landed: &mut Landed,
        is_stopping: watch::Receiver<bool>,
    ) -> Result<(), Setback> {
        let request: Land = landing.request.clone().unwrap_or_default();
        if let Some(committed) = self.repository.recover_commit().await? {
            commit::note_commit(landed, committed);
        }
        let state = self.state.shared().landing.as_ref();
        if state.is_some_and(|state| state.is_interrupted) {
            return end_interrupted(landed);
        }

        if request.commits() {
            self.commit(landing, &request, landed).await?;
        }
        match request.kind() {
            LandingKind::Unspecified | LandingKind::Commit => Ok(()),
            LandingKind::Push => self.push(&request, landed).await,
            LandingKind::PullRequest => self.open_pull_request(&request, landed).await,
            LandingKind::Merge => self.merge(landing, landed, is_stopping).await,
        }
    }
}

/// A landing that a crash cut off is done only if it was a commit, and that was made.
fn end_interrupted(landed: &Landed) -> Result<(), Setback> {
    if landed.kind() == LandingKind::Commit && !landed.commit.is_empty() {
        return Ok(());
    }
    Err(Setback {
        outcome: LandingOutcome::Interrupted,
        cause: message!("landing-interrupted"),
    })
}

/// Returns a shell whose output is masked, and which protects the user's inner repositories.
async fn guarded_shell(services: &Services, id: &SessionId, folder: &str) -> Shell {
    let checkpoints = services.checkpoints.of(folder);
    let host_secrets = services.secrets.to_mask().await;
    let mut shell = services.environment.shell(id, folder);
    shell.masks = checkpoints
        .masks(host_secrets, folder.into(), Vec::new())
        .await;
    shell.inner_repositories = checkpoints.inner_repositories.to_protect();
    shell
}

/// Lists files or commits for a message.
fn name_some(entries: &[impl AsRef<str>]) -> Message {
    let named: Vec<&str> = entries
        .iter()
        .take(NAMED_ENTRIES)
        .map(AsRef::as_ref)
        .collect();
    let files = named.join(", ");
    match entries.len() - named.len() {
        0 => files.into(),
        count => message!("landing-more-files", files = files, count = count),
    }
}
