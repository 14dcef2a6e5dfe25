//! Outside agents, which speak ACP and run their own tools: which of them the host offers, starting
//! them, and driving one through a request.

mod driver;
mod options;
mod processes;
mod turn;

use std::path::Path;
use std::sync::Arc;

use acp::{Agent, Environment};
use i18n::Message;
use protocol::{AgentInfo, OWN_AGENT, Reason, Refusal};

pub(crate) use self::driver::ExternalDriver;
pub use self::options::AgentOptions;
use self::processes::Processes;
use crate::services::Services;

/// The outside agents that a host offers, and the processes of those that are running.
pub(crate) struct ExternalAgents {
    services: Arc<Services>,
    options: AgentOptions,
    processes: Processes,
}

impl ExternalAgents {
    pub fn new(services: Arc<Services>, options: AgentOptions) -> Self {
        Self {
            services,
            options,
            processes: Processes::default(),
        }
    }

    /// Returns the agent that a new session names, or `None` for the host's own. An empty name
    /// means the usual one.
    pub fn resolve(&self, name: &str) -> Result<Option<AgentInfo>, Refusal> {
        let name = match name.trim() {
            "" => self.options.usual.as_deref().unwrap_or(OWN_AGENT),
            name => name,
        };
        if name.eq_ignore_ascii_case(OWN_AGENT) {
            return Ok(None);
        }
        match self.options.find(name) {
            Ok(definition) => Ok(Some(definition.info())),
            Err(error) => Err(Refusal::new(Reason::NotFound, error)),
        }
    }

    /// Starts an agent's process in `folder`, and resumes `conversation` unless that is empty.
    async fn start(&self, name: &str, folder: &Path, conversation: &str) -> Result<Agent, Message> {
        let Services {
            environment,
            info,
            secrets,
            ..
        } = &*self.services;
        let sandbox = &environment.sandbox;

        let definition = self.options.find(name)?;
        let variables = self
            .options
            .variables_for(definition, sandbox, &info.current().workspaces);
        let secrets = secrets
            .keys()
            .await
            .map_err(|error| Refusal::from(error).to_message())?;

        let environment = Environment {
            sandbox,
            folder,
            variables,
            secrets,
        };
        Ok(Agent::start(definition.clone(), environment, conversation).await?)
    }
}
