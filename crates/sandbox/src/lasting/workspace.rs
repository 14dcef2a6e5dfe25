//! Guards the workspace of a lasting process, and opens it if it started read-only.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::inside::{ClosedMounts, Inside};
use crate::git::{self, MissingHooks, Settings, Upstreams};
use crate::layout::{Layout, Rule};
use crate::note::Note;
use crate::policy::Writes;
use crate::protection::{Protection, Watches};

/// A path that the user has replaced may wait this long for its new cover.
const COVER_TIMEOUT: Duration = Duration::from_secs(1);

/// What guards a workspace that the process may write to, now or later.
pub(super) struct WorkspaceGuard {
    inside: Inside,
    layout: Layout,
    protection: Protection,
    /// The mounts that are still to be made writable.
    closed: Option<ClosedMounts>,
    /// Whether the process may have been able to write.
    is_open: Arc<AtomicBool>,
    watches: Watches,
    upstreams: Option<Upstreams>,
    /// Since when a protected path has had no mount.
    uncovered_since: Option<Instant>,
}

impl WorkspaceGuard {
    /// Closes the workspace if the layout asks for that. The program must not have started.
    pub fn start(
        inside: Inside,
        layout: Layout,
        protection: Protection,
        watches: Watches,
    ) -> io::Result<Self> {
        let mut guard = Self {
            inside,
            layout,
            protection,
            closed: None,
            is_open: Arc::default(),
            watches: Watches::default(),
            upstreams: None,
            uncovered_since: None,
        };
        match guard.layout.limits.writes {
            Writes::WorkspaceLater => guard.closed = Some(guard.inside.close(&guard.layout)?),
            Writes::Workspace | Writes::ScratchOnly => guard.start_watching(watches),
        }
        Ok(guard)
    }

    /// Returns the flag that says whether the process may have been able to write.
    pub fn is_open(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.is_open)
    }

    /// Makes the workspace writable, unless it has got something to protect that has no mount.
    pub fn open(&mut self) -> io::Result<()> {
        if self.closed.is_none() {
            return Ok(());
        }
        let protection = &self.protection;
        let settings = Settings::read(&protection.workspace, protection.home.as_deref());
        let (mut watches, frozen) = protection
            .start(&settings, MissingHooks::Made)
            .map_err(io::Error::other)?;

        let repository = git::trusted_directory(&protection.workspace, &protection.working);
        let new_repository = repository.filter(|it| protection.repository.as_ref() != Some(it));
        let changed = new_repository
            .into_iter()
            .chain(frozen)
            .find(|path| self.layout.rule_at(path) == Rule::Writable)
            .or_else(|| self.uncovered());
        if let Some(path) = changed {
            watches.forget();
            let path = path.display();
            return Err(io::Error::other(format!(
                "{path} is new, and is not protected yet"
            )));
        }

        // Some of the mounts may be opened even if it fails.
        self.start_watching(watches);
        if let Some(closed) = &self.closed {
            self.inside.open(closed)?;
        }
        self.closed = None;
        Ok(())
    }

    /// Undoes what the process must not have done.
    pub fn undo(&mut self) -> Vec<Note> {
        self.watches.undo_all()
    }

    /// Says whether undoing is not enough, so that the process must end.
    pub fn must_end(&self) -> bool {
        self.watches.must_end()
    }

    /// Returns a protected path that has lost its mount for good. That happens when the user
    /// replaces a whole folder around it.
    pub fn lost_cover(&mut self) -> Option<PathBuf> {
        let uncovered = self
            .uncovered()
            .filter(|_| self.is_open.load(Ordering::SeqCst));
        let Some(path) = uncovered else {
            self.uncovered_since = None;
            return None;
        };
        let since = self.uncovered_since.get_or_insert_with(Instant::now);
        (since.elapsed() >= COVER_TIMEOUT).then_some(path)
    }

    /// Records the upstreams of the branches that are new.
    pub fn record_upstreams(&mut self) {
        if let Some(upstreams) = &mut self.upstreams {
            upstreams.record_now();
        }
    }

    fn start_watching(&mut self, watches: Watches) {
        let Protection {
            workspace,
            home,
            repository,
            ..
        } = &self.protection;
        // An agent's command line says nothing of how it will run git.
        self.upstreams = repository
            .as_deref()
            .and_then(|repository| Upstreams::watch(workspace, home.as_deref(), repository, &[]));
        self.watches = watches;
        self.is_open.store(true, Ordering::SeqCst);
    }

    /// Returns a protected path that has no mount, or a folder around one that could be renamed.
    fn uncovered(&self) -> Option<PathBuf> {
        let Layout { rules, .. } = &self.layout;
        let is_in_work = |path: &&PathBuf| {
            path.parent().is_some_and(|folder| {
                self.layout.is_work(folder) && self.layout.rule_at(folder) == Rule::Writable
            })
        };
        let protected = rules.iter().filter(|(_, rule)| **rule != Rule::Writable);
        protected
            .map(|(path, _)| path)
            .filter(is_in_work)
            .filter(|path| path.exists())
            .flat_map(|path| path.ancestors().filter(|it| rules.contains_key(*it)))
            .find(|path| self.inside.is_bare(path))
            .map(PathBuf::from)
    }
}
