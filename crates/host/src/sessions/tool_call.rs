//! One tool call from start to end: the checkpoints around it, and the masks over what it shows.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use masks::Masks;
use protocol::{Access, SessionId, ToolEffect, ToolKind, ToolOutcome};
use sandbox::Substitute;
use session::{Input, ScanOptions, ToolReport, ToolRun};
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use tools::{Ending, Outcome, ToolContext};
use workspace::Workspace;

use super::session_sandbox::SessionSandbox;
use crate::services::Services;
use crate::services::checkpoints::{ActivityKind, WatchedCall, WorkspaceCheckpoints};

/// What the host needs for the work around one call.
pub(super) struct ToolCall {
    pub services: Arc<Services>,
    pub session_id: SessionId,
    pub checkpoints: Arc<WorkspaceCheckpoints>,
    /// How to scan the workspace, or `None` if no checkpoints are taken around the call.
    pub scan_options: Option<ScanOptions>,
    pub check_folders: CheckFolders,
    pub sandbox: SessionSandbox,
}

/// The folders that a plan's checks see in place of unreviewed ones. They stay the same for a whole
/// round of checks, so that one check can use what the one before it built.
#[derive(Clone, Default)]
pub(super) struct CheckFolders(Arc<Mutex<CheckRound>>);

#[derive(Default)]
struct CheckRound {
    /// The sequence of the event that began the round, as its checks' keys spell it.
    number: String,
    substitutes: Vec<Substitute>,
}

impl ToolCall {
    /// Runs the call. Returns its result, or the approval that it turns out to need.
    pub async fn run(mut self, run: ToolRun, mut context: ToolContext) -> Input {
        let files = self.files_of(&run).await;
        let watched = self.start_watching(&run, &files).await;
        if run.kind == ToolKind::Check
            && let Some(watched) = &watched
        {
            context.shell.substitutes = self.substitutes_for_check(&run, watched).await;
        }
        context.shell.inner_repositories = self.checkpoints.inner_repositories.to_protect();
        context.shell.masks = self.current_masks(&run, &files).await;

        let ending = self.run_tool(&run, context).await;
        let scan = match watched {
            Some(watched) => Some(watched.end().await),
            None => None,
        };
        let mut outcome = match ending {
            Ending::Finished(outcome) => outcome,
            Ending::NeedsApproval(approval) => {
                return Input::ToolAsked {
                    key: run.key,
                    approval,
                };
            }
        };

        // The masks are read again, since a command may have written a `.env` file and printed it.
        outcome.mask(&self.current_masks(&run, &files).await);
        Input::ToolReturned {
            key: run.key,
            report: ToolReport {
                summary: outcome.summary,
                detail: outcome.detail,
                scan,
            },
        }
    }

    /// Runs the tool itself. A command first gets its place in the session's sandbox.
    async fn run_tool(&self, run: &ToolRun, mut context: ToolContext) -> Ending {
        if run.effect == ToolEffect::RunsCommand
            && let Err(error) = self
                .sandbox
                .prepare(&mut context.shell, &run.key, run.access)
                .await
        {
            let output =
                format!("The command did not run, since its sandbox could not be set up: {error}.");
            return Ending::Finished(Outcome::new(ToolOutcome::Failed, output));
        }
        // What is read while planning is what the commands of that mode have left.
        if run.effect != ToolEffect::RunsCommand && context.policy.role.planning {
            context.shell.space = self.sandbox.planning_shell(&run.folder).space;
        }
        tools::run(context, run.kind, &run.call).await
    }

    /// Returns the files that a file tool is about, by their paths in the workspace.
    async fn files_of(&self, run: &ToolRun) -> Vec<String> {
        if !matches!(run.effect, ToolEffect::ReadsFile | ToolEffect::SavesFile) {
            return Vec::new();
        }
        let names = tools::files(&run.call);
        let root = PathBuf::from(&run.folder);
        let sandbox = self.services.environment.sandbox.clone();

        let followed = spawn_blocking(move || {
            let workspace = Workspace::open(&root, &sandbox).ok()?;
            let paths = names.iter().filter_map(|name| workspace.follow(name));
            Some(Vec::from_iter(
                paths.filter_map(|path| path.to_str().map(str::to_owned)),
            ))
        });
        followed.await.ok().flatten().unwrap_or_default()
    }

    /// Takes the checkpoint before the call, if it is watched.
    async fn start_watching(&mut self, run: &ToolRun, files: &[String]) -> Option<WatchedCall> {
        let options = self.scan_options.take()?;
        let activity = activity_of(run, files);
        let watched = self
            .checkpoints
            .watch_call(&self.session_id, options, activity);
        Some(watched.await)
    }

    async fn current_masks(&self, run: &ToolRun, files: &[String]) -> Masks {
        let host_secrets = self.services.secrets.to_mask().await;
        let root = PathBuf::from(&run.folder);
        let files = files.iter().map(|file| root.join(file)).collect();
        self.checkpoints.masks(host_secrets, root, files).await
    }

    /// Returns the folders of the check's round, which its first check makes.
    async fn substitutes_for_check(&self, run: &ToolRun, watched: &WatchedCall) -> Vec<Substitute> {
        // A check's key starts with the number of its round.
        let number = run.key.split('.').next().unwrap_or_default();
        let mut round = self.check_folders.0.lock().await;
        if round.number != number {
            let unreviewed = watched.unreviewed_folders().await;
            let root = PathBuf::from(&run.folder);
            let folder = self
                .services
                .environment
                .spaces
                .check_folder(&self.session_id);
            let made = spawn_blocking(move || make_substitutes(&root, &folder, &unreviewed));
            *round = CheckRound {
                number: number.to_owned(),
                substitutes: made.await.unwrap_or_default(),
            };
        }
        round.substitutes.clone()
    }
}

/// Says which files a call can change, or `None` if it can change none.
fn activity_of(run: &ToolRun, files: &[String]) -> Option<ActivityKind> {
    match run.effect {
        ToolEffect::SavesFile if !files.is_empty() => Some(ActivityKind::Saving(files.to_vec())),
        ToolEffect::RunsCommand | ToolEffect::Anything if run.access != Access::ReadOnly => {
            Some(ActivityKind::Running)
        }
        _ => None,
    }
}

/// Makes an empty folder inside `folder` for each of the workspace's `unreviewed` ones.
fn make_substitutes(root: &Path, folder: &Path, unreviewed: &[String]) -> Vec<Substitute> {
    sandbox::empty_folder(folder);

    let mut substitutes = Vec::new();
    for (number, path) in unreviewed.iter().enumerate() {
        let source = folder.join(number.to_string());
        // If it cannot be made, the check fails to start, and says why.
        let _ = fs::create_dir_all(&source);
        substitutes.push(Substitute {
            place: root.join(path),
            source,
        });
    }
    substitutes
}
