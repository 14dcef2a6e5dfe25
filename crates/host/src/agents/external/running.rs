//! An outside agent's process, and what the host keeps up around it for as long as it lives.

use std::mem;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use acp::{Agent, AgentError, CurrentMasks, Definition};
use i18n::{Message, message};
use logins::{Loan, RefreshGate};
use masks::Masks;
use sandbox::{Advice, Process, ProcessHandle};
use session::AgentSettings;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::Instant;
use workspace::NetworkStatus;

use super::network::Refusals;
use super::reach::Reach;
use super::state_folders::StateFolder;
use super::tools::ToolServer;

/// An agent that has started. Dropping it ends the agent.
pub(super) struct RunningAgent {
    pub agent: Agent,
    pub tools: Arc<ToolServer>,
    pub process: ProcessHandle,
    pub reach: Reach,
    /// Whether another process of this agent could be confined.
    pub can_confine: bool,
    /// When its last request ended, unless it has another.
    pub idle_since: Option<Instant>,
    pub enclosure: Enclosure,
}

/// What serves one process. Once dropped, it is taken down in order, after the process has gone.
pub(super) struct Enclosure {
    name: String,
    title: String,
    state_path: PathBuf,
    state: Option<StateFolder>,
    process: Option<ProcessHandle>,
    advice: Option<Advice>,
    pub masks: CurrentMasks,
    pub is_confined: bool,
    pub loans: Vec<Loan>,
    /// These serve its proxy, its own ports and the host's tools.
    pub tasks: JoinSet<()>,
    pub network: watch::Receiver<NetworkStatus>,
    pub refusals: Refusals,
    /// Its proxy reads this.
    pub is_prompted: Arc<AtomicBool>,
}

impl RunningAgent {
    /// Says whether the process can change more than the settings allow, and so has to be ended.
    pub fn reaches_too_far(&self, settings: &AgentSettings) -> bool {
        self.can_confine && self.reach > Reach::for_settings(settings)
    }

    /// Says whether only a new process can have the reach that the settings call for.
    pub fn needs_restart(&self, settings: &AgentSettings) -> bool {
        let lacks_full_access =
            Reach::for_settings(settings) == Reach::Unconfined && self.reach != Reach::Unconfined;
        lacks_full_access || self.reaches_too_far(settings)
    }

    /// Makes the workspace writable, if the settings call for that. Returns false if it cannot be
    /// done in this process.
    pub async fn open_workspace_for(&mut self, settings: &AgentSettings) -> bool {
        if self.reach != Reach::ReadOnly || Reach::for_settings(settings) == Reach::ReadOnly {
            return true;
        }

        // This comes first, since the opening goes on even if the future is dropped.
        self.reach = Reach::Workspace;
        let process = self.process.clone();
        let opened = spawn_blocking(move || process.open_workspace()).await;
        if let Ok(Err(error)) = &opened {
            tracing::warn!("An outside agent is restarted to open its workspace: {error}.");
        }
        matches!(opened, Ok(Ok(())))
    }
}

impl Enclosure {
    pub fn new(definition: &Definition, state: StateFolder) -> Self {
        Self {
            name: definition.name.clone(),
            title: definition.title.clone(),
            state_path: state.path().to_owned(),
            state: Some(state),
            process: None,
            advice: None,
            masks: Arc::new(Masks::default),
            is_confined: false,
            loans: Vec::new(),
            tasks: JoinSet::new(),
            network: watch::Sender::default().subscribe(),
            refusals: Refusals::default(),
            is_prompted: Arc::default(),
        }
    }

    pub fn state_folder(&self) -> &Path {
        &self.state_path
    }

    /// Notes the process that this serves, and the masks for what is said about it.
    pub fn hold(&mut self, process: &mut Process, masks: CurrentMasks) -> ProcessHandle {
        self.masks = masks;
        self.advice = process.take_advice();

        // An agent that is ended in the middle of a refresh has used its token up, and has no new
        // one. Each gate is closed, so the counting must not stop at the first.
        let gates: Vec<RefreshGate> = self.loans.iter().map(Loan::gate).collect();
        process.spare_while(move || gates.iter().filter(|gate| gate.close()).count() > 0);
        self.process.insert(process.handle()).clone()
    }

    /// Returns an error with what the sandbox has refused the agent, and what to do about that.
    pub fn explain(&self, error: &AgentError) -> Message {
        let summary = Message::from(error);
        if !self.is_confined || !error.may_come_from_sandbox() {
            return summary;
        }

        let advice = self.advice.as_ref();
        let hints = advice.map(|advice| advice.explain_to_user(&summary.to_string()));
        let mut sentences = vec![summary];
        sentences.extend(hints.filter(|hints| *hints != Message::default()));
        if let Some(process) = &self.process {
            sentences.extend(process.take_notes().into_iter().map(Message::from));
        }

        let refused = self.refusals.list();
        if !refused.is_empty() {
            sentences.push(message!(
                "agents-refused-domains",
                domains = refused.join(", ")
            ));
        }
        sentences.push(message!(
            "agents-sandbox-remedy",
            title = &self.title,
            name = &self.name
        ));

        let masks = (self.masks)();
        Message::join(sentences).map_text(&|text| masks.apply_to_domain(&masks.apply(text)))
    }
}

impl Drop for Enclosure {
    fn drop(&mut self) {
        let Ok(runtime) = Handle::try_current() else {
            return;
        };
        let process = self.process.take();
        let mut tasks = mem::take(&mut self.tasks);
        let loans = mem::take(&mut self.loans);
        let state = self.state.take();

        // An agent that is ending may still finish refreshing its login, so it keeps its proxy.
        runtime.spawn(async move {
            if let Some(process) = process {
                process.ended().await;
            }
            tasks.shutdown().await;
            let _ = spawn_blocking(move || drop(loans)).await;
            drop(state);
        });
    }
}
