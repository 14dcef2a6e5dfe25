//! Describes what a session's agent can do.

use crate::{Abilities, AgentInfo, HeldConnection, SessionState};

/// The name of the host's own agent, wherever an agent is named.
pub const OWN_AGENT: &str = "countersign";

/// This stands for an outside agent's own process wherever a command's key is taken. No call has it.
pub const AGENT_KEY: &str = "agent";

impl Abilities {
    /// The abilities of the host's own agent.
    pub const OWN: Self = Self {
        runs_tools: false,
        keeps_history: false,
        steers: true,
        reads_images: true,
        is_confined: false,
        has_host_tools: false,
    };

    /// The abilities that are expected of an outside agent until it has stated its own.
    pub const OUTSIDE: Self = Self {
        runs_tools: true,
        keeps_history: true,
        ..Self::OWN
    };

    /// Returns the abilities of `agent`. `None` stands for the host's own agent.
    pub fn of(agent: Option<&AgentInfo>) -> Self {
        agent.and_then(|agent| agent.abilities).unwrap_or(Self::OWN)
    }

    /// Says whether the agent takes a steer during `run`, which is zero if no run is active.
    /// Every agent takes one then, since the steer only starts a run.
    pub fn steers_during(self, run: u64) -> bool {
        run == 0 || self.steers
    }
}

impl AgentInfo {
    /// Describes an outside agent that has not started yet.
    pub fn expected(name: &str, title: &str) -> Self {
        Self {
            name: name.to_owned(),
            title: title.to_owned(),
            abilities: Some(Abilities::OUTSIDE),
            ..Self::default()
        }
    }
}

impl HeldConnection {
    /// Says whether an outside agent's process tree connects, and not a command of the host's.
    pub fn is_from_agent(&self) -> bool {
        self.key == AGENT_KEY
    }
}

impl SessionState {
    /// Returns the abilities of the session's agent.
    pub fn abilities(&self) -> Abilities {
        Abilities::of(self.agent.as_ref())
    }

    /// Makes an outside agent start another conversation, since its own history cannot be cut.
    pub(crate) fn leave_conversation(&mut self) {
        if let Some(agent) = &mut self.agent {
            agent.conversation.clear();
        }
    }
}
