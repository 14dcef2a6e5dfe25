//! The driver of an outside agent, which keeps its process from one request to the next.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::future::BoxFuture;
use session::{AgentControl, Input};
use tokio::sync::{OwnedMutexGuard, watch};
use tokio::time::{Instant, sleep};

use super::guard_notes::GuardNotes;
use super::processes::Slot;
use super::reach::Reach;
use super::running::RunningAgent;
use super::turn::Turn;
use super::{ExternalAgents, Site};
use crate::agents::driver::{Assignment, Driver, Reporter};

/// A confined agent that can write to the workspace is ended once it has been idle this long. While
/// it lives, its guards would take a hook or an `.mcp.json` that the user adds for the agent's.
const OPEN_IDLE_TIME: Duration = Duration::from_secs(60);

/// Drives one session's outside agent. The process stays while the session is in memory, if there
/// is room.
pub(crate) struct ExternalDriver {
    pub(super) agents: Arc<ExternalAgents>,
    pub(super) name: String,
    pub(super) site: Arc<dyn Site>,
    pub(super) notes: Arc<GuardNotes>,
    /// Whether the user has been told that the host's tools did not reach the agent.
    pub(super) has_warned_of_tools: AtomicBool,
    slot: Arc<Slot>,
}

/// Holds the slot for one request, however that ends.
struct Lease {
    slot: Option<OwnedMutexGuard<Option<RunningAgent>>>,
    control: watch::Receiver<AgentControl>,
}

impl ExternalDriver {
    pub fn new(agents: Arc<ExternalAgents>, name: String, site: Arc<dyn Site>) -> Self {
        Self {
            agents,
            name,
            notes: Arc::new(GuardNotes::new(site.clone())),
            site,
            has_warned_of_tools: AtomicBool::new(false),
            slot: Arc::default(),
        }
    }
}

impl Driver for ExternalDriver {
    fn answer(
        self: Arc<Self>,
        assignment: Assignment,
        reporter: Reporter,
    ) -> BoxFuture<'static, Input> {
        Box::pin(async move {
            let request_id = assignment.request_id();
            let mut lease = Lease {
                slot: None,
                control: reporter.control.clone(),
            };
            let mut turn = Turn::new(self.clone(), assignment, reporter);
            let agent = lease.slot.insert(self.slot.clone().lock_owned().await);
            self.agents.processes.make_room_for(&self.slot);

            match turn.run(agent).await {
                Ok(last_event) => Input::Acted {
                    request: request_id,
                    event: last_event,
                },
                Err(error) => {
                    **agent = None;
                    Input::ModelFailed {
                        request: request_id,
                        partial: String::new(),
                        error,
                        resets_at: 0,
                    }
                }
            }
        })
    }

    /// Ends an idle agent that reaches too far. Whoever holds the slot does that for any other.
    fn follow(&self, control: &AgentControl) {
        if let Ok(mut slot) = self.slot.try_lock() {
            slot.take_if(|running| running.reaches_too_far(&control.settings));
        }
    }
}

impl Drop for Lease {
    /// After Stop, an agent that may still be at work is ended. The slot stays locked until that is
    /// known.
    fn drop(&mut self) {
        let Some(mut slot) = self.slot.take() else {
            return;
        };
        if let Some(running) = slot.as_mut() {
            running.agent.release();
            running.idle_since = None;
        }

        let mut control = self.control.clone();
        tokio::spawn(async move {
            let Some(running) = slot.as_mut() else {
                return;
            };
            if !comes_to_rest(running, &mut control).await {
                *slot = None;
            } else if running.reach == Reach::Workspace {
                running.idle_since = Some(Instant::now());
                let unlocked = Arc::downgrade(OwnedMutexGuard::mutex(&slot));
                drop(slot);
                end_when_idle(unlocked).await;
            }
        });
    }
}

/// Ends the agent in a slot, if it has had no request for [`OPEN_IDLE_TIME`].
async fn end_when_idle(slot: Weak<Slot>) {
    sleep(OPEN_IDLE_TIME).await;
    if let Some(slot) = slot.upgrade()
        && let Ok(mut slot) = slot.try_lock()
    {
        slot.take_if(|running| {
            running
                .idle_since
                .is_some_and(|since| since.elapsed() >= OPEN_IDLE_TIME)
        });
    }
}

/// Waits for an agent to be idle. Returns false if it has to be ended instead.
async fn comes_to_rest(
    running: &mut RunningAgent,
    control: &mut watch::Receiver<AgentControl>,
) -> bool {
    let reach = running.reach;
    let can_confine = running.can_confine;
    // This also ends if the session has gone, and nobody needs the agent then.
    let too_far =
        control.wait_for(|control| can_confine && reach > Reach::for_settings(&control.settings));

    tokio::select! {
        biased;
        _ = too_far => false,
        is_idle = running.agent.wait_until_idle() => is_idle,
    }
}
