//! Outside agents: tells one what it has not heard, records what it does, and watches the workspace meanwhile.

mod processes;
mod roster;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use acp::{Agent, News};
use futures::future::BoxFuture;
use models::Progress;
use protocol::history_entry::Entry;
use protocol::{Activity, Event, ToolKind};
use session::context::Retelling;
use session::{AgentControl, AgentEvent, Input, WorkspaceScan};
use tokio::sync::{OwnedMutexGuard, watch};
use tokio::time::{Instant, sleep_until};

pub(crate) use self::processes::Processes;
use self::processes::Slot;
pub use self::roster::AgentOptions;
use crate::agent::Assignment;
use crate::archive::Archive;
use crate::driver::{Driver, Report, Reporter};
use crate::host::Host;

/// Between two looks at the workspace while the agent plans. Where a look is slow, it is this many times that.
const LOOK_INTERVAL: Duration = Duration::from_secs(1);
const LOOK_FACTOR: u32 = 10;

/// The agent's process stays while its session is in memory, if there is room.
pub(crate) struct Supervisor {
    name: String,
    agent: Arc<Slot>,
}

/// The agent, for one request.
struct Hold(Option<OwnedMutexGuard<Option<Agent>>>);

struct Turn {
    host: Arc<Host>,
    assignment: Assignment,
    reporter: Reporter,
    archive: Arc<Archive>,
    next_look: Instant,
}

impl Supervisor {
    pub fn new(name: String) -> Self {
        Self {
            name,
            agent: Arc::default(),
        }
    }
}

impl Driver for Supervisor {
    fn answer(
        self: Arc<Self>,
        host: Arc<Host>,
        assignment: Assignment,
        reporter: Reporter,
    ) -> BoxFuture<'static, Input> {
        Box::pin(async move {
            let (step, archive) = (
                assignment.step.step,
                host.outfit.archives.of(&assignment.step.folder),
            );
            let _activity =
                (!assignment.step.planning).then(|| archive.note_running(&assignment.session_id));
            let mut turn = Turn {
                host,
                assignment,
                reporter,
                archive,
                next_look: Instant::now() + LOOK_INTERVAL,
            };
            let mut hold = Hold(None);
            let agent = hold.0.insert(self.agent.clone().lock_owned().await);
            turn.host.processes.make_room_for(&self.agent);
            match turn.run(&self.name, agent).await {
                Ok(deed) => Input::Acted { step, deed },
                Err(error) => {
                    **agent = None;
                    Input::ModelFailed {
                        step,
                        partial: String::new(),
                        error: error.trim_end().to_owned(),
                        resets_at: 0,
                    }
                }
            }
        })
    }
}

impl Drop for Hold {
    /// After Stop, an agent that may still be at work is ended.
    fn drop(&mut self) {
        let Some(mut held) = self.0.take() else {
            return;
        };
        held.iter_mut().for_each(Agent::release);
        tokio::spawn(async move {
            if let Some(agent) = held.as_mut()
                && !agent.comes_to_rest().await
            {
                *held = None;
            }
        });
    }
}

impl Turn {
    async fn run(&mut self, name: &str, slot: &mut Option<Agent>) -> Result<AgentEvent, String> {
        let directions = self.directions();
        let folder = Path::new(&self.assignment.step.folder);
        if let Some(agent) = slot
            && !(folder.is_dir() && agent.make_ready(&directions).await)
        {
            *slot = None;
        }
        let agent = match slot {
            Some(agent) => agent,
            None => slot.insert(
                self.host
                    .start_agent(name, folder, &directions.conversation)
                    .await?,
            ),
        };
        // In a new conversation it has heard nothing.
        self.record(AgentEvent::Described(agent.info())).await;
        let directions = self.directions();
        agent
            .prompt(&directions, self.retell(directions.unheard.clone()).await?)
            .await?;

        let (tail, tails) = watch::channel(<(String, String)>::default());
        tokio::select! {
            never = self.reporter.clone().show_output(tails, |(key, lines)| (key.clone(), lines)) => match never {},
            outcome = self.attend(agent, tail) => outcome,
        }
    }

    async fn attend(
        &mut self,
        agent: &mut Agent,
        tail: watch::Sender<(String, String)>,
    ) -> Result<AgentEvent, String> {
        let step = self.assignment.step.step;
        let mut directions = self.directions();
        loop {
            if self.reporter.directions.has_changed().unwrap_or(false) {
                directions = self.directions();
            }
            if agent.is_caught_up() {
                agent.follow(&directions)?;
                if let Some(events) = agent.due_steer(&directions) {
                    agent.steer(&directions, self.retell(events).await?);
                }
            }
            let news = tokio::select! {
                news = agent.next() => news?,
                Ok(()) = self.reporter.directions.changed() => {
                    directions = self.directions();
                    continue;
                }
                () = sleep_until(self.next_look), if directions.settings.planning => {
                    self.look_and_record().await;
                    continue;
                }
            };
            match news {
                News::Text(text) => self
                    .reporter
                    .send(Report::Progress(step, Progress::Text(text))),
                News::Thinking => self
                    .reporter
                    .send(Report::Progress(step, Progress::Doing(Activity::Thinking))),
                News::Tail(id, lines) => directions
                    .key(&id)
                    .into_iter()
                    .for_each(|key| drop(tail.send((key.to_owned(), lines.clone())))),
                News::Listening => {}
                News::Did(AgentEvent::Finished(id, label, mut report)) => {
                    if directions.settings.planning
                        || !matches!(label.kind, ToolKind::Read | ToolKind::Search)
                    {
                        report.sighting = self.look().await;
                    }
                    self.record(AgentEvent::Finished(id, label, report)).await;
                }
                News::Did(deed @ AgentEvent::Ended(_)) => {
                    self.look_and_record().await;
                    return Ok(deed);
                }
                News::Did(deed @ AgentEvent::Planned(..)) => {
                    self.look_and_record().await;
                    self.record(deed).await;
                }
                News::Did(deed) => self.record(deed).await,
            }
        }
    }

    fn directions(&mut self) -> AgentControl {
        self.reporter.directions.borrow_and_update().clone()
    }

    async fn record(&self, deed: AgentEvent) {
        self.reporter.record(self.assignment.step.step, deed).await;
    }

    async fn retell(&self, events: Range<u64>) -> Result<Vec<Entry>, String> {
        let mut retelling = Retelling::default();
        let apply = |event: &Event| retelling.apply(event);
        self.host
            .read_history(&self.assignment.session_id, &mut { events }, true, apply)
            .await?;
        Ok(retelling.entries())
    }

    async fn look(&mut self) -> Option<WorkspaceScan> {
        let (watch, start) = (
            self.reporter.directions.borrow().watch.clone(),
            Instant::now(),
        );
        self.next_look = start + LOOK_INTERVAL;
        let sighting = self
            .archive
            .look_since(&self.assignment.session_id, watch?)
            .await;
        self.next_look = Instant::now() + LOOK_INTERVAL.max(start.elapsed() * LOOK_FACTOR);
        Some(sighting)
    }

    async fn look_and_record(&mut self) {
        if let Some(sighting) = self
            .look()
            .await
            .filter(|seen| !seen.span.is_empty() || !seen.uncovered.error.is_empty())
        {
            self.record(AgentEvent::Seen(sighting)).await;
        }
    }
}
