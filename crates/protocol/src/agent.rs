//! What a session's agent can do.

use crate::{Abilities, AgentInfo, SessionState};

/// The host's own agent, wherever an agent is named.
pub const OWN_AGENT: &str = "countersign";

impl Abilities {
    /// Of the host's own agent.
    pub const OWN: Self = Self {
        runs_tools: false,
        keeps_history: false,
        steers: true,
        reads_images: true,
    };
    /// What is expected of an outside agent until it has said.
    pub const OUTSIDE: Self = Self {
        runs_tools: true,
        keeps_history: true,
        ..Self::OWN
    };

    /// `None` is the host's own agent.
    pub fn of(agent: Option<&AgentInfo>) -> Self {
        agent.and_then(|agent| agent.abilities).unwrap_or(Self::OWN)
    }

    /// With no run active, a steer only starts one.
    pub fn steers_during(self, run: u64) -> bool {
        run == 0 || self.steers
    }
}

impl AgentInfo {
    /// Before it has started.
    pub fn expected(name: &str, title: &str) -> Self {
        Self {
            name: name.to_owned(),
            title: title.to_owned(),
            abilities: Some(Abilities::OUTSIDE),
            ..Self::default()
        }
    }
}

impl SessionState {
    pub fn abilities(&self) -> Abilities {
        Abilities::of(self.agent.as_ref())
    }

    /// A history that the agent keeps cannot be cut, so it starts another.
    pub(crate) fn leave_conversation(&mut self) {
        self.agent
            .iter_mut()
            .for_each(|agent| agent.conversation.clear());
    }
}
