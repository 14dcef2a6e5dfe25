//! The driver of an outside agent, which keeps its process from one request to the next.

use std::sync::Arc;

use acp::Agent;
use futures::future::BoxFuture;
use session::Input;
use tokio::sync::OwnedMutexGuard;

use super::ExternalAgents;
use super::processes::Slot;
use super::turn::Turn;
use crate::agents::driver::{Assignment, Driver, Reporter};

/// Drives one session's outside agent. The process stays while the session is in memory, if there
/// is room.
pub(crate) struct ExternalDriver {
    agents: Arc<ExternalAgents>,
    name: String,
    slot: Arc<Slot>,
}

/// Holds the slot for one request, however that ends.
struct Lease(Option<OwnedMutexGuard<Option<Agent>>>);

impl ExternalDriver {
    pub fn new(agents: Arc<ExternalAgents>, name: String) -> Self {
        Self {
            agents,
            name,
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
            let mut turn = Turn::new(self.agents.clone(), assignment, reporter);

            let mut lease = Lease(None);
            let agent = lease.0.insert(self.slot.clone().lock_owned().await);
            self.agents.processes.make_room_for(&self.slot);

            match turn.run(&self.name, agent).await {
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
}

impl Drop for Lease {
    /// After Stop, an agent that may still be at work is ended. The slot stays locked until that is
    /// known.
    fn drop(&mut self) {
        let Some(mut slot) = self.0.take() else {
            return;
        };
        if let Some(agent) = slot.as_mut() {
            agent.release();
        }
        tokio::spawn(async move {
            if let Some(agent) = slot.as_mut()
                && !agent.wait_until_idle().await
            {
                *slot = None;
            }
        });
    }
}
