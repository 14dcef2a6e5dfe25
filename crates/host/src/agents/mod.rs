//! Who answers a session's model requests. Each kind of agent is a [`Driver`]: our own, which asks
//! a model or the demo's script, or an outside agent that speaks ACP.

pub(crate) mod builtin;
mod demo;
pub(crate) mod driver;
pub(crate) mod external;
mod history;

use std::sync::Arc;

use protocol::SessionState;

use self::builtin::BuiltinDriver;
pub(crate) use self::demo::create_sample_project;
use self::driver::Driver;
use self::external::{ExternalAgents, ExternalDriver};
use crate::services::Services;

/// Makes a driver for a session, or for one of its subagents.
pub(crate) fn new_driver(
    session: &SessionState,
    services: &Arc<Services>,
    external_agents: &Arc<ExternalAgents>,
) -> Arc<dyn Driver> {
    match &session.agent {
        Some(agent) => Arc::new(ExternalDriver::new(
            external_agents.clone(),
            agent.name.clone(),
        )),
        None => Arc::new(BuiltinDriver::new(services.clone())),
    }
}
