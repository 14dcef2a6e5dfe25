//! All that a session's commands share while the session is in memory: its two spaces in the
//! sandbox, and its network.

use std::io;
use std::sync::Arc;

use protocol::event::Kind;
use protocol::{Access, Event, SessionId};
use sandbox::Space;
use session::{NetworkAccess, State};
use tokio::task::spawn_blocking;
use workspace::Shell;

use super::network::{AgentSite, SessionNetwork};
use crate::agents::driver::Reporter;
use crate::services::Services;

/// A handle to one session's sandbox.
#[derive(Clone)]
pub(super) struct SessionSandbox {
    services: Arc<Services>,
    work: Arc<Space>,
    planning: Arc<Space>,
    pub network: Arc<SessionNetwork>,
}

impl SessionSandbox {
    /// `reporter` takes the inputs that connections lead to.
    pub fn new(services: Arc<Services>, id: &SessionId, state: &State, reporter: Reporter) -> Self {
        let home = state.shared().home().to_owned();
        let spaces = &services.environment.spaces;
        Self {
            work: spaces.for_work(id),
            planning: spaces.for_planning(id),
            network: Arc::new(SessionNetwork::new(services.clone(), home, reporter)),
            services,
        }
    }

    /// Brings the sandbox in line with a commit.
    pub fn follow(&self, state: &State, events: &[Event]) {
        if events
            .iter()
            .any(|event| matches!(event.kind, Some(Kind::RunStarted(_))))
        {
            self.work.refresh();
            self.planning.refresh();
        }

        let kind = self.services.environment.sandbox.kind();
        self.network.follow(NetworkAccess::of(state, kind));
    }

    /// Returns where an outside agent lives. That is the space for work, also while it plans.
    pub fn site_for_agent(&self) -> AgentSite {
        AgentSite {
            space: self.work.clone(),
            network: self.network.clone(),
        }
    }

    /// Returns a shell in `folder`, in the space for planning. It has no copy and no network yet.
    pub fn planning_shell(&self, folder: &str) -> Shell {
        let sandbox = self.services.environment.sandbox.clone();
        Shell::new(folder.into(), sandbox, self.planning.clone())
    }

    /// Gives `shell` what the command with this key and access is to have.
    pub async fn prepare(&self, shell: &mut Shell, key: &str, access: Access) -> io::Result<()> {
        match access {
            Access::Unconfined => {}
            Access::Workspace | Access::Network => {
                let network = self.network.for_work(key, shell).await?;
                shell.network = Some(Arc::new(network));
            }
            Access::ReadOnly | Access::GrantedOnly | Access::Unspecified => {
                shell.space = self.planning.clone();
                let network = self.network.for_planning(key, shell).await?;
                shell.network = network.map(Arc::new);
                if shell.sandbox.has_overlays() {
                    let space = self.planning.clone();
                    let copy = spawn_blocking(move || space.throwaway_copy()).await??;
                    shell.copy = Some(Arc::new(copy));
                }
            }
        }
        Ok(())
    }
}
