//! Which agent a session has, or will have.

use protocol::{Abilities, AgentInfo, HostInfo, OWN_AGENT};

use crate::screen::Screen;

/// `None` is the host's own. `chosen` is the choice for a new session, if that is what is on screen.
pub fn agent_of(screen: &Screen, chosen: Option<&str>, host: &HostInfo) -> Option<AgentInfo> {
    let Some(name) = chosen.or(screen.awaited_agent.as_deref()) else {
        return screen.agent.clone();
    };
    let offer = host
        .agents
        .iter()
        .find(|offer| offer.id == name)
        .or(host.agents.first())?;
    (offer.id != OWN_AGENT && !host.demo).then(|| AgentInfo::expected(&offer.id, &offer.title))
}

/// Whether a message would have nobody to answer it.
pub fn lacks_model(agent: Option<&AgentInfo>, host: &HostInfo) -> bool {
    agent.is_none() && host.model.is_empty() && !host.demo
}

impl Screen {
    pub fn abilities(&self) -> Abilities {
        Abilities::of(self.agent.as_ref())
    }

    pub fn can_steer(&self) -> bool {
        self.abilities().steers_during(self.run)
    }
}

#[cfg(test)]
mod tests {
    use protocol::Offer;

    use super::*;

    #[test]
    fn a_session_that_the_host_has_not_confirmed_already_shows_the_agent_that_it_will_get() {
        let agents = ["codex", OWN_AGENT]
            .map(|id| Offer {
                id: id.into(),
                title: id.into(),
            })
            .to_vec();
        let (host, screen) = (
            HostInfo {
                agents,
                ..HostInfo::default()
            },
            Screen::default(),
        );
        let name =
            |screen: &Screen, chosen| agent_of(screen, chosen, &host).map(|agent| agent.name);
        assert_eq!(
            [name(&screen, None), name(&screen, Some(OWN_AGENT))],
            [None, None]
        );
        assert_eq!(name(&screen, Some("")).unwrap(), "codex");
        assert_eq!(
            name(
                &Screen {
                    awaited_agent: Some(String::new()),
                    ..screen
                },
                None
            )
            .unwrap(),
            "codex"
        );
    }
}
