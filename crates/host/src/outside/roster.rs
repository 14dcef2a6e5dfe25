//! The agents that a host offers, and starting one.

use std::ffi::OsString;
use std::path::Path;

use acp::{Agent, Definition, Place};
use protocol::{AgentInfo, OWN_AGENT, Offer, Reason, Refusal, shorten};
use sandbox::Sandbox;
use wording::say;

use crate::host::Host;

#[derive(Clone, Default)]
pub struct AgentOptions {
    pub definitions: Vec<Definition>,
    /// The name of a new session's. With none, it is the host's own.
    pub usual: Option<String>,
    /// Providers' keys from the host's environment. An agent gets those that its definition takes.
    pub variables: Vec<(String, String)>,
}

impl AgentOptions {
    pub(crate) fn offers(&self) -> Vec<Offer> {
        let outside = self.definitions.iter().map(|agent| Offer {
            id: agent.name.clone(),
            title: agent.title.clone(),
        });
        let own = Offer {
            id: OWN_AGENT.to_owned(),
            title: "Countersign".to_owned(),
        };
        let mut offers: Vec<Offer> = [own].into_iter().chain(outside).collect();
        offers.sort_by_key(|offer| Some(&offer.id) != self.usual.as_ref());
        offers
    }

    /// `None` if it is the host's own.
    pub fn outside_default(&self) -> Option<&str> {
        self.usual.as_deref().filter(|name| *name != OWN_AGENT)
    }

    /// It is sent no prompt, so an agent that minds its login only then passes without one.
    pub async fn try_out(
        &self,
        name: &str,
        sandbox: &Sandbox,
        folder: &Path,
        secrets: Vec<String>,
    ) -> Result<AgentInfo, String> {
        let agent = self.find(name)?;
        let place = Place {
            sandbox,
            folder,
            variables: self.environment(agent, sandbox, &[folder]),
            secrets,
        };
        Ok(Agent::start(agent.clone(), place, "").await?.info())
    }

    /// It has no sandbox, so no program of a workspace, which any session may have put there, is on its PATH.
    fn environment(
        &self,
        agent: &Definition,
        sandbox: &Sandbox,
        workspaces: &[impl AsRef<Path>],
    ) -> Vec<(String, OsString)> {
        let keys = self
            .variables
            .iter()
            .filter(|(name, _)| agent.takes_key(name, sandbox.home()));
        let keys = keys.map(|(name, key)| (name.clone(), OsString::from(key)));
        keys.chain([("PATH".to_owned(), sandbox::path_outside(workspaces))])
            .collect()
    }

    fn find(&self, name: &str) -> Result<&Definition, String> {
        let found = self
            .definitions
            .iter()
            .find(|agent| agent.name.eq_ignore_ascii_case(name));
        found.ok_or_else(|| {
            say!(
                "This host has no agent \"{}\". Name it with --agent or in the config file.",
                shorten(name, 100)
            )
        })
    }
}

impl Host {
    /// `None` for the host's own. An empty name means the usual one.
    pub(crate) fn agent_named(&self, name: &str) -> Result<Option<AgentInfo>, Refusal> {
        let name = Some(name.trim())
            .filter(|name| !name.is_empty())
            .or(self.agents.usual.as_deref());
        let found = name
            .filter(|name| !name.eq_ignore_ascii_case(OWN_AGENT))
            .map(|name| self.agents.find(name));
        Ok(found
            .transpose()
            .map_err(|cause| Refusal::new(Reason::NotFound, cause))?
            .map(Definition::info))
    }

    pub(super) async fn start_agent(
        &self,
        name: &str,
        folder: &Path,
        conversation: &str,
    ) -> Result<Agent, String> {
        let agent = self.agents.find(name)?;
        let variables =
            self.agents
                .environment(agent, &self.outfit.sandbox, &self.info.borrow().workspaces);
        let secrets = self.secrets().await.map_err(|refusal| refusal.message)?;
        let place = Place {
            sandbox: &self.outfit.sandbox,
            folder,
            variables,
            secrets,
        };
        Agent::start(agent.clone(), place, conversation).await
    }
}
