//! Protects the files that make git or an outside agent run programs, from a process that can write
//! to the workspace. What exists is made read-only, and the other names are watched.

mod agent_files;
mod entry;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use self::agent_files::AgentFileWatch;
pub(crate) use self::agent_files::{AgentFiles, links_in};
pub(crate) use self::entry::Entry;
use crate::SpawnError;
use crate::git::{self, GitWatch, MissingHooks, Settings, Worktrees};
use crate::note::Note;
use crate::places::{Places, existing};
use crate::policy::Policy;

/// A process must end once this many checks within [`BREACH_PERIOD`] have had something to undo.
/// One that keeps making a file would have it in place nearly all the time.
const MAX_BREACHES: usize = 5;
const BREACH_PERIOD: Duration = Duration::from_secs(2);

/// Knows where to look for what must be protected from one process.
pub(crate) struct Protection {
    pub workspace: PathBuf,
    pub home: Option<PathBuf>,
    /// The workspace and the other folders that share its rule.
    pub working: Vec<PathBuf>,
    /// The git directory, if the process may write to it.
    pub repository: Option<PathBuf>,
    inner_repositories: Vec<PathBuf>,
    worktrees: Worktrees,
    frozen: Vec<PathBuf>,
}

/// The watches on the names that cannot be made read-only. Dropping them undoes any last change.
#[derive(Default)]
pub(crate) struct Watches {
    pub git: GitWatch,
    agent_files: AgentFileWatch,
    /// The recent times at which something had to be undone.
    breaches: Vec<Instant>,
    has_failed: bool,
}

impl Protection {
    pub fn new(
        places: &Places,
        policy: &Policy<'_>,
        working: &[PathBuf],
        repository: Option<PathBuf>,
    ) -> Self {
        // A command that adds or removes a worktree has to change that worktree's git directory.
        let worktrees = match policy.worktree_folder {
            Some(_) => Worktrees::Skipped,
            None => Worktrees::Included,
        };
        Self {
            workspace: policy.workspace.to_owned(),
            home: places.home.clone(),
            working: working.to_vec(),
            repository,
            inner_repositories: policy.inner_repositories.to_vec(),
            worktrees,
            frozen: places.frozen.clone(),
        }
    }

    /// Starts the watches, and returns them with the real paths that must be read-only.
    pub fn start(
        &self,
        settings: &Settings,
        hooks: MissingHooks,
    ) -> Result<(Watches, Vec<PathBuf>), SpawnError> {
        let mut watches = Watches::default();
        let mut frozen = self.protect_git(&mut watches.git, settings, hooks)?;
        frozen.extend_from_slice(&self.frozen);

        let agent_files = AgentFiles::find(&self.workspace);
        frozen.extend(agent_files.existing());
        watches.agent_files = agent_files.watch(&self.working);
        Ok((watches, existing(frozen).collect()))
    }

    /// Watches the workspace's repositories, and returns the paths of git's that must be read-only.
    fn protect_git(
        &self,
        watch: &mut GitWatch,
        settings: &Settings,
        hooks: MissingHooks,
    ) -> Result<Vec<PathBuf>, SpawnError> {
        let repository = self.repository.as_deref();
        let mut frozen = watch.protect(&self.workspace, repository, self.worktrees, hooks)?;

        for directory in &self.inner_repositories {
            // It may have gone, or been replaced by a link, since it was found.
            if !is_real_folder(directory) {
                continue;
            }
            let top = directory.parent().unwrap_or(directory);
            frozen.extend(watch.protect(top, Some(directory), Worktrees::Skipped, hooks)?);
            frozen.extend(git::named_by(&Settings::read(top, self.home.as_deref())));
        }

        if hooks == MissingHooks::Made {
            git::make_hooks_folder(&self.workspace, settings);
        }
        frozen.extend(git::named_by(settings));
        Ok(frozen)
    }
}

impl Watches {
    /// Puts back every watched name that has changed.
    pub fn undo_all(&mut self) -> Vec<Note> {
        let mut notes = self.git.undo();
        notes.extend(self.agent_files.undo());
        self.count(notes)
    }

    /// Puts back the agent files that have changed.
    pub fn undo_agent_files(&mut self) -> Vec<Note> {
        let notes = self.agent_files.undo();
        self.count(notes)
    }

    /// Says whether undoing is not enough, so that the process must end.
    pub fn must_end(&self) -> bool {
        self.has_failed
    }

    /// Stops watching, and leaves everything as it is.
    pub fn forget(&mut self) {
        self.git.forget();
        self.agent_files.forget();
    }

    /// Counts a check that has led to these notes, and adds one if the process must now end.
    fn count(&mut self, mut notes: Vec<Note>) -> Vec<Note> {
        if notes.is_empty() || self.has_failed {
            return notes;
        }
        self.breaches.retain(|time| time.elapsed() < BREACH_PERIOD);
        self.breaches.push(Instant::now());

        self.has_failed = notes.iter().any(|note| matches!(note, Note::NotUndone(_)));
        if self.breaches.len() >= MAX_BREACHES {
            self.has_failed = true;
            notes.push(Note::KeptChanging);
        }
        notes
    }
}

fn is_real_folder(path: &Path) -> bool {
    path.canonicalize()
        .is_ok_and(|real| real == path && real.is_dir())
}
