//! Adds to a layout what an outside agent needs.
//!
//! The user's settings are mounted at the paths that the agent looks at, with their links already
//! followed. Those paths are in folders of the agent's own, where it could replace a link. And a
//! mount there stays on when the user replaces the real file.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use super::{Layout, Rule};
use crate::SpawnError;
use crate::agent::{AgentView, Sealed, StateFolder};
use crate::places::is_in_any;
use crate::view::LINKS_FOLLOWED;

/// opencode exits if it can neither find nor make this file in the workspace's `.opencode`.
const OPENCODE_IGNORE: &str = ".opencode/.gitignore";

/// What is mounted for an agent, by the places at which it finds it.
#[derive(Clone, Default)]
pub(crate) struct AgentMounts {
    /// The user's files and folders, which it cannot change.
    pub lent: BTreeMap<PathBuf, PathBuf>,
    /// The files that the sandbox has written for it.
    pub files: BTreeMap<PathBuf, PathBuf>,
    pub empty_folders: Vec<PathBuf>,
    /// Its state folders, which are also among the layout's private folders.
    pub state: BTreeMap<PathBuf, PathBuf>,
    /// The folder that has those files.
    saved: Option<Arc<TempDir>>,
}

impl AgentMounts {
    /// Returns every place at which something is mounted.
    pub fn places(&self) -> impl Iterator<Item = &PathBuf> {
        let mapped = [&self.lent, &self.files, &self.state];
        let places = mapped.into_iter().flat_map(BTreeMap::keys);
        places.chain(&self.empty_folders)
    }

    /// Says whether the agent finds one of the user's files at a path.
    pub fn lends(&self, path: &Path) -> bool {
        path.ancestors().any(|place| self.lent.contains_key(place))
    }

    fn add_file(&mut self, place: PathBuf, text: &[u8], own_folder: &Path) -> io::Result<()> {
        let saved = match self.saved.take() {
            Some(saved) => saved,
            None => Arc::new(TempDir::with_prefix_in("agent-", own_folder)?),
        };
        let file = tempfile::NamedTempFile::new_in(saved.path())?;
        self.saved = Some(saved);
        fs::write(&file, text)?;
        let path = file.into_temp_path().keep()?;
        self.files.insert(place, path.canonicalize()?);
        Ok(())
    }
}

impl Layout {
    /// `found` is what [`AgentView::find`] has returned. Files are saved in `own_folder`.
    pub(super) fn add_agent(
        &mut self,
        agent: &AgentView,
        found: &BTreeMap<PathBuf, PathBuf>,
        own_folder: &Path,
    ) -> Result<(), SpawnError> {
        for folder in &agent.state {
            self.add_state_folder(folder)?;
        }
        let sealed: Vec<PathBuf> = agent
            .sealed
            .iter()
            .map(|it| self.claim(it.place()))
            .collect();
        for file in &agent.files {
            let place = self.claim(&file.place);
            self.agent.add_file(place, &file.text, own_folder)?;
        }

        // Outer folders come first, since they already show what is inside them.
        let located = found.iter().map(|(path, real)| (self.locate(path), real));
        for (place, real) in BTreeMap::from_iter(located) {
            self.lend(place, real);
        }

        for (name, place) in agent.sealed.iter().zip(sealed) {
            let is_there = self.agent.lent.contains_key(&place)
                || self.agent.files.contains_key(&place)
                || (self.rule_at(&place) != Rule::Hidden && place.exists());
            match name {
                _ if is_there => {}
                Sealed::Folder(_) => self.agent.empty_folders.push(place),
                Sealed::File(file) => self.agent.add_file(place, &file.text, own_folder)?,
            }
        }

        let ignore = self.locate(&self.workspace.join(OPENCODE_IGNORE));
        let is_in_shown_folder = ignore
            .parent()
            .is_some_and(|folder| folder.is_dir() && self.rule_at(folder) != Rule::Hidden);
        if is_in_shown_folder && !ignore.exists() {
            self.agent.add_file(ignore, b".gitignore\n", own_folder)?;
        }
        Ok(())
    }

    fn add_state_folder(&mut self, folder: &StateFolder) -> Result<(), SpawnError> {
        let place = self.claim(&folder.place);
        let source = folder.source.canonicalize().map_err(|cause| {
            let path = folder.source.clone();
            SpawnError::CannotOpen { path, cause }
        })?;
        if self.working.contains(&place) {
            return Err(SpawnError::WorkspaceIsState(place));
        }

        // What is hidden of the real folder, such as its login, must not be hidden of this one.
        if self.rule_at(&place) != Rule::Hidden {
            self.rules.insert(place.clone(), Rule::Hidden);
        }
        let needless: Vec<PathBuf> = self
            .rules
            .iter()
            .filter(|(path, rule)| **rule == Rule::Hidden && path.starts_with(&place))
            .map(|(path, _)| path.clone())
            .filter(|path| {
                *path != place
                    && path
                        .parent()
                        .is_some_and(|it| self.rule_at(it) == Rule::Hidden)
            })
            .collect();
        for path in needless {
            self.rules.remove(&path);
        }

        self.links.retain(|link, _| !link.starts_with(&place));
        self.private_folders.insert(place.clone(), source.clone());
        self.agent.state.insert(place, source);
        Ok(())
    }

    /// Shows one of the user's files or folders at a place, and keeps the real one from changing.
    fn lend(&mut self, place: PathBuf, real: &Path) {
        if self.working.iter().any(|folder| folder.starts_with(real)) {
            return;
        }
        if is_in_any(real, &self.working) {
            self.freeze(real.to_owned());
        }
        let is_taken = self.rule_at(&place) != Rule::Hidden
            || self.agent.lends(&place)
            || self.agent.files.contains_key(&place)
            || self.private_folders.contains_key(&place);
        if !is_taken {
            self.agent.lent.insert(place, real.to_owned());
        }
    }

    /// Returns the place at which to mount something for `path`. If the sandbox would have made a
    /// link there, it no longer does.
    fn claim(&mut self, path: &Path) -> PathBuf {
        if let (Some(folder), Some(name)) = (path.parent(), path.file_name()) {
            self.links.remove(&self.locate(folder).join(name));
        }
        self.locate(path)
    }

    /// Returns where a path leads for the process, which finds only some of the user's links.
    fn locate(&self, path: &Path) -> PathBuf {
        let mut reached = PathBuf::new();
        let mut rest = path.to_owned();
        let mut links = 0;

        while let Some(component) = rest.components().next() {
            let mut after: PathBuf = rest.components().skip(1).collect();
            match component {
                Component::ParentDir => drop(reached.pop()),
                Component::CurDir => {}
                _ => reached.push(component),
            }

            let is_seen =
                self.links.contains_key(&reached) || self.rule_at(&reached) != Rule::Hidden;
            if is_seen
                && links < LINKS_FOLLOWED
                && let Ok(target) = fs::read_link(&reached)
            {
                links += 1;
                reached.pop();
                after = target.join(after);
            }
            rest = after;
        }
        reached
    }
}
