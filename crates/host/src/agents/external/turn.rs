//! One turn of an outside agent. The host tells it what it has not heard, records what it does, and
//! scans the workspace meanwhile.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use acp::{Agent, Update};
use i18n::Message;
use models::Progress;
use protocol::history_entry::Entry;
use protocol::{Activity, ToolKind};
use session::context::OutsidePrompt;
use session::{AgentControl, AgentEvent, WorkspaceScan};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::ExternalAgents;
use crate::agents::driver::{Assignment, Reporter, command_output};
use crate::agents::history::{Attachments, read_history};
use crate::services::checkpoints::{ActivityGuard, WorkspaceCheckpoints};

/// The time between two scans of the workspace while the agent plans.
const SCAN_INTERVAL: Duration = Duration::from_secs(1);
/// Where a scan is slow, the time until the next is this many times what it took.
const SCAN_PAUSE_FACTOR: u32 = 10;

pub(super) struct Turn {
    agents: Arc<ExternalAgents>,
    assignment: Assignment,
    reporter: Reporter,
    checkpoints: Arc<WorkspaceCheckpoints>,
    next_scan_at: Instant,
    /// Tells other sessions that the agent could be changing the workspace, unless it only plans.
    _activity: Option<ActivityGuard>,
}

/// The last lines that one of the agent's calls has printed.
#[derive(Default)]
struct Tail {
    call_key: String,
    last_lines: String,
}

impl Turn {
    pub fn new(agents: Arc<ExternalAgents>, assignment: Assignment, reporter: Reporter) -> Self {
        let checkpoints = agents.services.checkpoints.of(&assignment.request.folder);
        let activity = if assignment.request.planning {
            None
        } else {
            Some(checkpoints.note_running(&assignment.session_id))
        };
        Self {
            agents,
            assignment,
            reporter,
            checkpoints,
            next_scan_at: Instant::now() + SCAN_INTERVAL,
            _activity: activity,
        }
    }

    /// Prompts the agent in `slot`, which is started first if need be. Returns the event that ends
    /// the turn, which has not been recorded.
    pub async fn run(
        &mut self,
        name: &str,
        slot: &mut Option<Agent>,
    ) -> Result<AgentEvent, Message> {
        let control = self.newest_control();
        let folder = Path::new(&self.assignment.request.folder);
        if let Some(agent) = slot {
            let is_usable = folder.is_dir() && agent.make_ready(&control).await;
            if !is_usable {
                *slot = None;
            }
        }
        let agent = match slot {
            Some(agent) => agent,
            None => slot.insert(
                self.agents
                    .start(name, folder, &control.conversation)
                    .await?,
            ),
        };

        // If this is a new conversation, it has heard nothing, so the control is read again.
        self.record(AgentEvent::Described(agent.info())).await;
        let control = self.newest_control();
        let unheard = self.retell(control.unheard.clone()).await?;
        agent.prompt(&control, unheard).await?;

        let (tail, tail_changes) = watch::channel(Tail::default());
        let show_output = self.reporter.clone().show_output(tail_changes, |tail| {
            command_output(&tail.call_key, &tail.last_lines)
        });
        tokio::select! {
            never = show_output => match never {},
            outcome = self.supervise(agent, tail) => outcome,
        }
    }

    /// Records what the agent does and passes the user's decisions on, until its turn ends.
    async fn supervise(
        &mut self,
        agent: &mut Agent,
        tail: watch::Sender<Tail>,
    ) -> Result<AgentEvent, Message> {
        let request_id = self.assignment.request_id();
        let mut control = self.newest_control();
        loop {
            if self.reporter.control.has_changed().unwrap_or(false) {
                control = self.newest_control();
            }
            if agent.is_caught_up() {
                agent.apply_control(&control)?;
                if let Some(events) = agent.due_steer(&control) {
                    agent.steer(&control, self.retell(events).await?);
                }
            }

            let update = tokio::select! {
                update = agent.next() => update?,
                Ok(()) = self.reporter.control.changed() => {
                    control = self.newest_control();
                    continue;
                }
                () = sleep_until(self.next_scan_at), if control.settings.planning => {
                    self.scan_and_record().await;
                    continue;
                }
            };

            match update {
                Update::Text(text) => self.reporter.progress(request_id, Progress::Text(text)),
                Update::Thinking => {
                    let thinking = Progress::Activity(Activity::Thinking);
                    self.reporter.progress(request_id, thinking);
                }
                Update::Output {
                    call_id,
                    last_lines,
                } => {
                    if let Some(key) = control.key(&call_id) {
                        let _ = tail.send(Tail {
                            call_key: key.to_owned(),
                            last_lines,
                        });
                    }
                }
                Update::ReadyForSteer => {}
                Update::Event(mut event) => {
                    self.scan_for(&mut event, &control).await;
                    if let AgentEvent::Ended(_) = event {
                        return Ok(event);
                    }
                    self.record(event).await;
                }
            }
        }
    }

    /// Scans the workspace before an event is recorded, if files may have changed with it.
    async fn scan_for(&mut self, event: &mut AgentEvent, control: &AgentControl) {
        match event {
            AgentEvent::Finished(_, label, report) => {
                let only_reads = matches!(label.kind, ToolKind::Read | ToolKind::Search);
                if control.settings.planning || !only_reads {
                    report.scan = self.scan().await;
                }
            }
            AgentEvent::Planned(..) | AgentEvent::Ended(_) => self.scan_and_record().await,
            _ => {}
        }
    }

    /// Scans the workspace, and records the scan if anything has changed or it has failed.
    async fn scan_and_record(&mut self) {
        let Some(scan) = self.scan().await else {
            return;
        };
        if !scan.span.is_empty() || !scan.uncovered.error.is_empty() {
            self.record(AgentEvent::Seen(scan)).await;
        }
    }

    /// Scans the workspace, if the rules want it watched.
    async fn scan(&mut self) -> Option<WorkspaceScan> {
        let started_at = Instant::now();
        self.next_scan_at = started_at + SCAN_INTERVAL;

        let options = self.reporter.control.borrow().scan_options.clone()?;
        let session_id = &self.assignment.session_id;
        let scan = self.checkpoints.scan_since(session_id, options).await;

        let pause = SCAN_INTERVAL.max(started_at.elapsed() * SCAN_PAUSE_FACTOR);
        self.next_scan_at = Instant::now() + pause;
        Some(scan)
    }

    fn newest_control(&mut self) -> AgentControl {
        self.reporter.control.borrow_and_update().clone()
    }

    async fn record(&self, event: AgentEvent) {
        let request_id = self.assignment.request_id();
        self.reporter.record(request_id, event).await;
    }

    /// Puts events of the log into words for the agent.
    async fn retell(&self, mut events: Range<u64>) -> Result<Vec<Entry>, Message> {
        let mut prompt = OutsidePrompt::default();
        read_history(
            &self.agents.services.store,
            &self.assignment.session_id,
            &mut events,
            Attachments::Load,
            |event| prompt.apply(event),
        )
        .await
        .map_err(|error| Message::from(&error))?;
        Ok(prompt.entries())
    }
}
