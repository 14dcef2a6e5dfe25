//! Finds which agent a session has, or will have, and what holds it.

use protocol::{Abilities, AgentInfo, HostInfo, OWN_AGENT, Permissions, SandboxKind};

use crate::screen::Screen;

/// Returns the outside agent of the session on screen, or `None` for the host's own agent.
///
/// `chosen` is the user's choice for a new session, if that is what is on screen.
pub fn agent_of(screen: &Screen, chosen: Option<&str>, host: &HostInfo) -> Option<AgentInfo> {
    let Some(name) = chosen.or(screen.awaited_agent.as_deref()) else {
        return screen.agent.clone();
    };

    // The host's default agent comes first.
    let named = host.agents.iter().find(|offer| offer.id == name);
    let offer = named.or(host.agents.first())?;
    if offer.id == OWN_AGENT || host.demo {
        return None;
    }
    Some(AgentInfo::expected(&offer.id, &offer.title))
}

/// What holds an outside agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Supervision {
    /// It runs in the host's sandbox.
    Confined,
    /// It has full access, so it is in the sandbox only while it plans.
    ConfinedWhilePlanning,
    /// It is only watched, since the host has no sandbox that can hold it.
    WatchedForLackOfSandbox,
    /// It is only watched, since the host's config keeps it out of the sandbox.
    WatchedByConfig,
}

impl Supervision {
    /// Says what will hold `agent` from its next turn on. Its abilities would only say what held
    /// its last process.
    pub fn of(agent: &AgentInfo, host: &HostInfo, permissions: Permissions) -> Self {
        let engine = host.sandbox.as_ref().map(|sandbox| sandbox.kind());
        if engine != Some(SandboxKind::Bubblewrap) {
            Self::WatchedForLackOfSandbox
        } else if !host.confined_agents.contains(&agent.name) {
            Self::WatchedByConfig
        } else if permissions == Permissions::Full {
            Self::ConfinedWhilePlanning
        } else {
            Self::Confined
        }
    }

    /// Says whether the agent is never in the sandbox, so that not even plan mode is enforced.
    pub fn is_only_watched(self) -> bool {
        matches!(self, Self::WatchedForLackOfSandbox | Self::WatchedByConfig)
    }
}

/// Says whether a message would have nobody to answer it.
pub fn lacks_model(agent: Option<&AgentInfo>, host: &HostInfo) -> bool {
    agent.is_none() && host.model.is_empty() && !host.demo
}

impl Screen {
    /// Returns the abilities of the session's agent.
    pub fn abilities(&self) -> Abilities {
        Abilities::of(self.agent.as_ref())
    }

    /// Says whether the session's agent would take a steer now.
    pub fn can_steer(&self) -> bool {
        self.abilities().steers_during(self.run)
    }
}

#[cfg(test)]
mod tests {
    use protocol::Offer;

    use protocol::SandboxInfo;

    use super::*;

    fn offer(id: &str) -> Offer {
        Offer {
            id: id.into(),
            title: id.into(),
        }
    }

    fn agent_name(screen: &Screen, chosen: Option<&str>) -> Option<String> {
        let host = HostInfo {
            agents: vec![offer("codex"), offer(OWN_AGENT)],
            ..HostInfo::default()
        };
        agent_of(screen, chosen, &host).map(|agent| agent.name)
    }

    #[test]
    fn an_agent_is_said_to_be_confined_only_if_the_host_puts_it_in_the_sandbox() {
        let supervision = |name: &str, engine: SandboxKind, permissions| {
            let host = HostInfo {
                sandbox: Some(SandboxInfo {
                    kind: engine.into(),
                    ..SandboxInfo::default()
                }),
                confined_agents: vec!["codex".into()],
                ..HostInfo::default()
            };
            Supervision::of(&AgentInfo::expected(name, name), &host, permissions)
        };

        assert_eq!(
            supervision("codex", SandboxKind::Bubblewrap, Permissions::Ask),
            Supervision::Confined
        );
        assert_eq!(
            supervision("codex", SandboxKind::Bubblewrap, Permissions::Full),
            Supervision::ConfinedWhilePlanning
        );
        assert_eq!(
            supervision("mine", SandboxKind::Bubblewrap, Permissions::Ask),
            Supervision::WatchedByConfig
        );
        assert_eq!(
            supervision("mine", SandboxKind::Landlock, Permissions::Ask),
            Supervision::WatchedForLackOfSandbox
        );
    }

    #[test]
    fn a_session_that_the_host_has_not_confirmed_already_shows_the_agent_that_it_will_get() {
        let mut screen = Screen::default();
        assert_eq!(agent_name(&screen, None), None);
        assert_eq!(agent_name(&screen, Some(OWN_AGENT)), None);
        assert_eq!(agent_name(&screen, Some("")).unwrap(), "codex");

        screen.awaited_agent = Some(String::new());
        assert_eq!(agent_name(&screen, None).unwrap(), "codex");
    }
}
