//! One tool call from start to end: the checkpoints around it, and the masks over what it shows.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use protocol::{Access, SessionId, ToolKind};
use sandbox::Substitute;
use session::context::Window;
use session::{Input, ToolReport, ToolRun, Watch};
use tokio::sync::Mutex;
use tools::{Outcome, Permit, Toolbox, Workspace};

use crate::archive::{Archive, Doing, WatchedCall};
use crate::host::Host;

/// The folders that the newest round of checks does not see, with the event that began that round. They stay the same
/// for the whole round, so that one check can use what the one before it built.
#[derive(Clone, Default)]
pub(super) struct CheckFolders(Arc<Mutex<(String, Vec<Substitute>)>>);

pub(super) struct ToolCall {
    pub host: Arc<Host>,
    pub session_id: SessionId,
    pub archive: Arc<Archive>,
    pub toolbox: Toolbox,
    pub permit: Permit,
    /// `None` if no checkpoints are taken around it.
    pub watch: Option<Watch>,
    pub window: Option<Window>,
    pub check_folders: CheckFolders,
}

impl ToolCall {
    pub async fn run(mut self, run: ToolRun) -> Input {
        let file = self.file_of(&run).await;
        let doing = match (run.kind, &file) {
            (ToolKind::Write | ToolKind::Edit, file) => file
                .as_ref()
                .and_then(|file| file.to_str())
                .map(|path| Doing::Saving(path.to_owned())),
            (ToolKind::Shell | ToolKind::Check | ToolKind::Mcp, _)
                if run.access != Access::ReadOnly =>
            {
                Some(Doing::Running)
            }
            _ => None,
        };
        let watched = match self.watch.take() {
            Some(watch) => Some(
                self.archive
                    .watch_call(&self.session_id, watch, doing)
                    .await,
            ),
            None => None,
        };
        if let Some(watched) = watched.as_ref().filter(|_| run.kind == ToolKind::Check) {
            self.toolbox.substitutes = self
                .check_folders
                .for_check(&run.key, watched, &self.toolbox)
                .await;
        }
        self.toolbox.inner_repositories = self.archive.inner_repositories.of_the_user();
        let root = self.toolbox.root.clone();
        let masks = async || {
            self.archive
                .masks(
                    self.host.own_secrets().await,
                    root.clone(),
                    file.as_ref().map(|file| root.join(file)),
                )
                .await
        };
        self.toolbox.masks = masks().await;

        let mut outcome = match self
            .host
            .run_own_tool(&self.session_id, &run, self.window)
            .await
        {
            Some(outcome) => outcome,
            None => self.toolbox.run(&run.key, &run.call, self.permit).await,
        };
        let sighting = match watched {
            Some(watched) => Some(watched.end().await),
            None => None,
        };
        // A command may have written a `.env` file, and printed it too.
        outcome.mask(&masks().await);
        match outcome {
            Outcome {
                needs: Some(approval),
                ..
            } => Input::ToolAsked {
                key: run.key,
                approval,
            },
            Outcome {
                summary, detail, ..
            } => Input::ToolReturned {
                key: run.key,
                report: ToolReport {
                    summary,
                    detail,
                    sighting,
                },
            },
        }
    }

    /// The file that a file tool is about, by its path in the workspace.
    async fn file_of(&self, run: &ToolRun) -> Option<PathBuf> {
        let path = tools::subject(&run.call)
            .filter(|_| matches!(run.kind, ToolKind::Read | ToolKind::Write | ToolKind::Edit))?;
        let (root, sandbox) = (self.toolbox.root.clone(), self.toolbox.sandbox.clone());
        tokio::task::spawn_blocking(move || Workspace::open(&root, &sandbox).ok()?.follow(&path))
            .await
            .ok()?
    }
}

impl CheckFolders {
    /// A check's key starts with the number of its round.
    async fn for_check(
        &self,
        key: &str,
        watched: &WatchedCall,
        toolbox: &Toolbox,
    ) -> Vec<Substitute> {
        let round = key.split('.').next().unwrap_or_default();
        let mut known = self.0.lock().await;
        if known.0 != round {
            let places = watched.unreviewed_folders().await;
            let (root, folder) = (toolbox.root.clone(), check_folder(&toolbox.scratch));
            let made =
                tokio::task::spawn_blocking(move || make_substitutes(&root, &folder, &places))
                    .await;
            *known = (round.to_owned(), made.unwrap_or_default());
        }
        known.1.clone()
    }
}

/// It is beside the session's temporary folder, where its commands cannot reach it.
pub(super) fn check_folder(scratch: &Path) -> PathBuf {
    scratch.with_added_extension("checks")
}

fn make_substitutes(root: &Path, folder: &Path, places: &[String]) -> Vec<Substitute> {
    sandbox::empty_folder(folder);
    let substitute = |(number, place): (usize, &String)| {
        let source = folder.join(number.to_string());
        // If it cannot be made, the check fails to start, and says why.
        let _ = fs::create_dir_all(&source);
        Substitute {
            place: root.join(place),
            source,
        }
    };
    places.iter().enumerate().map(substitute).collect()
}
