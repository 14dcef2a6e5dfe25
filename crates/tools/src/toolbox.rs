//! The way from a call to the code that runs it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use masks::Masks;
use protocol::{Access, Approval, Call, Grant, ToolOutcome};
use sandbox::{Sandbox, Substitute};
use serde::de::DeserializeOwned;
use tokio::sync::watch;

use crate::fetch::NetworkPolicy;
use crate::jobs::Jobs;
use crate::workspace::Workspace;
use crate::{Outcome, edit, fetch, read, search, shell};

/// The tools of one agent.
#[derive(Clone, Default)]
pub struct Toolbox {
    pub root: PathBuf,
    /// The commands' private temporary folder. It is made when it is first needed.
    pub scratch: PathBuf,
    pub jobs: Jobs,
    pub sandbox: Arc<Sandbox>,
    pub reachable: NetworkPolicy,
    /// The secrets that no tool shows.
    pub masks: Masks,
    /// The git directories of the user's other repositories in the workspace.
    pub inner_repositories: Vec<PathBuf>,
    /// For a check: the folders that it must not see, and the empty ones that it finds in their places.
    pub substitutes: Vec<Substitute>,
}

/// What one call may do.
#[derive(Clone, Default)]
pub struct Permit {
    pub access: Access,
    /// What is always allowed.
    pub grants: Vec<Grant>,
    /// What the user allowed this call, when it last stopped to ask.
    pub approved: Option<Approval>,
    /// A file tool asks before it changes a path that this is false for.
    pub fence: Option<Fence>,
    /// The version of each file of which the model has seen all, by its path. `Write` replaces no other.
    pub seen: HashMap<String, u64>,
    /// Gets the last lines of a command while it runs.
    pub tail: Option<watch::Sender<String>>,
}

pub type Fence = Arc<dyn Fn(&str) -> bool + Send + Sync>;

impl Permit {
    pub(crate) fn covers(&self, grant: &Grant) -> bool {
        self.grants
            .iter()
            .chain(self.approved.iter().flat_map(|approved| &approved.grants))
            .any(|had| had == grant)
    }
}

impl Toolbox {
    /// Dropping the future ends the call's processes. A job that the call starts gets `key` as its id.
    pub async fn run(&self, key: &str, call: &Call, permit: Permit) -> Outcome {
        let start = Instant::now();
        let mut outcome = self
            .dispatch(key, call, permit)
            .await
            .unwrap_or_else(|error| Outcome::new(ToolOutcome::Failed, error));
        outcome.summary.duration_ms = start.elapsed().as_millis().try_into().unwrap_or(u32::MAX);
        outcome
    }

    async fn dispatch(&self, key: &str, call: &Call, permit: Permit) -> Result<Outcome, String> {
        match call.name.as_str() {
            "Read" => self.on_files(call, read::read).await,
            "Glob" => self.on_files(call, search::glob).await,
            "Grep" => self.on_files(call, search::grep).await,
            "Write" => {
                self.on_files(call, move |workspace, arguments| {
                    edit::write(workspace, arguments, &permit)
                })
                .await
            }
            "Edit" => {
                self.on_files(call, move |workspace, arguments| {
                    edit::edit(workspace, arguments, &permit)
                })
                .await
            }
            "Bash" => shell::bash(self, key, call.parse(serde_json::from_str)?, &permit).await,
            "JobOutput" => self.jobs.read(call.parse(serde_json::from_str)?).await,
            "JobEnd" => self.jobs.end(call.parse(serde_json::from_str)?).await,
            "WebFetch" => {
                fetch::fetch(&self.reachable, call.parse(serde_json::from_str)?, &permit).await
            }
            name => Err(format!("There is no tool named {name}.")),
        }
    }

    async fn on_files<A: DeserializeOwned + Send + 'static>(
        &self,
        call: &Call,
        tool: impl FnOnce(&Workspace, A) -> Result<Outcome, String> + Send + 'static,
    ) -> Result<Outcome, String> {
        let (root, sandbox, arguments) = (
            self.root.clone(),
            self.sandbox.clone(),
            call.parse(serde_json::from_str)?,
        );
        let masks = self.masks.clone();
        let work = tokio::task::spawn_blocking(move || {
            let mut workspace = Workspace::open(&root, &sandbox)?;
            workspace.masks = masks;
            tool(&workspace, arguments)
        });
        work.await
            .map_err(|error| format!("{} failed: {error}", call.name))?
    }
}
