//! Finds which agent a session has, or will have.

use protocol::{Abilities, AgentInfo, HostInfo, OWN_AGENT};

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
    fn a_session_that_the_host_has_not_confirmed_already_shows_the_agent_that_it_will_get() {
        let mut screen = Screen::default();
        assert_eq!(agent_name(&screen, None), None);
        assert_eq!(agent_name(&screen, Some(OWN_AGENT)), None);
        assert_eq!(agent_name(&screen, Some("")).unwrap(), "codex");

        screen.awaited_agent = Some(String::new());
        assert_eq!(agent_name(&screen, None).unwrap(), "codex");
    }
}
