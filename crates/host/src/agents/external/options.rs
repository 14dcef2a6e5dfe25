//! The outside agents that a host is set up with.

use std::ffi::OsString;
use std::path::Path;

use acp::{Agent, Definition, Environment};
use i18n::{Message, message};
use protocol::{AgentInfo, OWN_AGENT, Offer, shorten};
use sandbox::Sandbox;

/// The agents that a host offers besides its own.
#[derive(Clone, Default)]
pub struct AgentOptions {
    pub definitions: Vec<Definition>,
    /// The name of a new session's agent. With none, it is the host's own.
    pub usual: Option<String>,
    /// Providers' keys from the host's environment. An agent gets those that its definition takes.
    pub variables: Vec<(String, String)>,
}

impl AgentOptions {
    /// Returns the name of a new session's agent, or `None` if that is the host's own.
    pub fn outside_default(&self) -> Option<&str> {
        self.usual.as_deref().filter(|name| *name != OWN_AGENT)
    }

    /// Starts an agent to see whether it works. It is sent no prompt, so an agent that minds its
    /// login only then passes without one.
    pub async fn try_out(
        &self,
        name: &str,
        sandbox: &Sandbox,
        folder: &Path,
        secrets: Vec<String>,
    ) -> Result<AgentInfo, Message> {
        let definition = self.find(name)?;
        let environment = Environment {
            sandbox,
            folder,
            variables: self.variables_for(definition, sandbox, &[folder]),
            secrets,
        };
        let agent = Agent::start(definition.clone(), environment, "").await?;
        Ok(agent.info())
    }

    /// Returns every agent that the app may offer, the host's own included, the usual one first.
    pub(crate) fn offers(&self) -> Vec<Offer> {
        let mut offers = vec![Offer {
            id: OWN_AGENT.to_owned(),
            title: "Countersign".to_owned(),
        }];
        for definition in &self.definitions {
            offers.push(Offer {
                id: definition.name.clone(),
                title: definition.title.clone(),
            });
        }
        offers.sort_by_key(|offer| Some(&offer.id) != self.usual.as_ref());
        offers
    }

    pub(super) fn find(&self, name: &str) -> Result<&Definition, Message> {
        self.definitions
            .iter()
            .find(|definition| definition.name.eq_ignore_ascii_case(name))
            .ok_or_else(|| message!("host-no-such-agent", name = shorten(name, 100)))
    }

    /// Returns the variables to start an agent with. It has no sandbox, so no program of a
    /// workspace, which any session may have put there, is on its PATH.
    pub(super) fn variables_for(
        &self,
        definition: &Definition,
        sandbox: &Sandbox,
        workspaces: &[impl AsRef<Path>],
    ) -> Vec<(String, OsString)> {
        let mut variables = Vec::new();
        for (name, key) in &self.variables {
            if definition.takes_key(name, sandbox.home()) {
                variables.push((name.clone(), OsString::from(key)));
            }
        }
        variables.push(("PATH".to_owned(), sandbox::path_outside(workspaces)));
        variables
    }
}
