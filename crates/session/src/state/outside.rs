//! What an outside agent knows. It keeps its own history, so the host sends it only new events.

use protocol::event::Kind;
use protocol::{AgentInfo, Event, Offer, SessionState};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct OutsideConversation {
    /// The sequence number of the last event that the agent was told.
    pub heard: u64,
    /// The sequence numbers of the messages and notices that wait to be told.
    pub unheard: Vec<u64>,
    /// The newest request says nothing but that the plan is approved as it was.
    pub is_bare_approval: bool,
    /// The agent's own slash commands.
    pub commands: Vec<Offer>,
}

impl OutsideConversation {
    /// An agent that has begun another conversation knows nothing of the earlier one.
    pub(super) fn switch(&mut self, old: Option<&AgentInfo>, new: &AgentInfo) {
        if old.is_some_and(|old| old.conversation != new.conversation) {
            self.heard = 0;
            self.is_bare_approval = false;
        }
    }

    pub(super) fn apply(&mut self, event: &Event, shared: &SessionState) {
        match &event.kind {
            Some(Kind::ItemClaimed(_) | Kind::Noticed(_)) if shared.abilities().keeps_history => {
                self.unheard.push(event.sequence);
            }
            Some(Kind::Heard(heard)) => {
                self.heard = self.heard.max(heard.through);
                self.unheard.retain(|sequence| *sequence > heard.through);
            }
            Some(Kind::Rewound(rewound)) if rewound.conversation.is_some() => self.unheard.clear(),
            Some(Kind::CommandsOffered(offered)) => self.commands.clone_from(&offered.commands),
            _ => {}
        }
    }
}
