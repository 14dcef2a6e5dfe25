//! The outside agents that a host is set up with.

use std::ffi::OsString;
use std::path::Path;

use acp::Definition;
use i18n::{Message, message};
use protocol::{OWN_AGENT, Offer, shorten};
use sandbox::Sandbox;

use super::reach::can_confine;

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

    /// Says whether the usual agent is an outside one that is let into the sandbox.
    pub fn is_default_sandboxed(&self) -> bool {
        let found = self.outside_default().and_then(|name| self.find(name).ok());
        found.is_some_and(|definition| definition.is_sandboxed)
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

    /// Returns the names of the outside agents that are put in `sandbox`.
    pub(crate) fn confined_in(&self, sandbox: &Sandbox) -> Vec<String> {
        self.definitions
            .iter()
            .filter(|definition| can_confine(definition, sandbox))
            .map(|definition| definition.name.clone())
            .collect()
    }

    pub(super) fn find(&self, name: &str) -> Result<&Definition, Message> {
        self.definitions
            .iter()
            .find(|definition| definition.name.eq_ignore_ascii_case(name))
            .ok_or_else(|| message!("host-no-such-agent", name = shorten(name, 100)))
    }

    /// Returns the variables to start an agent with. It holds keys and may have no sandbox, so no
    /// program of a workspace, which any session may have put there, is on its PATH.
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
