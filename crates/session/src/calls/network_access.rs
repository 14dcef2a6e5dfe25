//! What a session's sandboxed commands and its confined agent may reach, as the host's proxy needs
//! to know it.

use std::collections::BTreeMap;

use policy::{
    AgentConnections, Context, Decision, Denial, Grants, Need, Role, agent_domains, authorize,
    reachable_domains,
};
pub use protocol::AGENT_KEY;
use protocol::{AccessRecord, Ask, Contact, Grant, HeldConnection, SandboxKind, Uses, shorten};

use crate::plan::access;
use crate::state::{CallStage, SandboxedCommand, State};

const COMMAND_CHARS: usize = 200;

/// A snapshot that the host takes after each commit, so that no connection waits for the actor.
///
/// A command is named by the key of its call, which is also the id of its job.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NetworkAccess {
    sandbox: SandboxKind,
    is_planning: bool,
    /// The record of the plan that is being carried out, if one is.
    record: Option<AccessRecord>,
    plan_grants: Uses,
    ports: Vec<u16>,
    commands: BTreeMap<String, SandboxedCommand>,
    /// The keys of the commands that have a card open.
    asking: Vec<String>,
    agent: Option<AgentProcess>,
}

/// What is known of the connections that an outside agent's own process tree makes.
#[derive(Clone, Debug, PartialEq)]
struct AgentProcess {
    title: String,
    is_preset: bool,
    /// A request to the agent is open.
    is_at_work: bool,
    /// The subject of its newest call that is running.
    running: Option<String>,
    cards: AgentConnections,
}

impl AgentProcess {
    fn of(state: &State) -> Option<Self> {
        let info = state.shared().agent.as_ref()?;
        let running = state
            .agents_own_calls()
            .filter(|open| open.stage == CallStage::Started)
            .max_by_key(|open| open.opened_at);
        Some(Self {
            title: info.title.clone(),
            is_preset: info.is_preset,
            is_at_work: state.main.awaits_model(),
            running: running.map(|open| open.call.subject.clone()),
            cards: state.outside.connections.clone(),
        })
    }

    /// A preset's own servers are known, so what else it contacts between calls is telemetry or an
    /// update check. Any other agent may need the domain to reach its model.
    fn may_ask(&self) -> bool {
        self.is_at_work && (self.running.is_some() || !self.is_preset)
    }

    fn activity(&self) -> &str {
        match &self.running {
            Some(subject) if !subject.is_empty() => subject,
            _ => &self.title,
        }
    }
}

/// What is to become of a connection.
#[derive(Clone, Debug, PartialEq)]
pub enum ConnectionStatus {
    Allowed,
    /// The text is a sentence for the model, and names the domain.
    Refused(String),
    /// [`crate::Input::ConnectionHeld`] would open a card for it.
    NeedsCard,
    /// Its command has a card open, for this domain or another.
    WaitsForCard,
}

impl NetworkAccess {
    /// Takes the snapshot.
    pub fn of(state: &State, sandbox: SandboxKind) -> Self {
        let plan_grants = state.plan_grants();
        let ports = plan_grants.ports.iter();
        let held = state.shared().asks.iter().filter_map(Ask::connection);
        Self {
            sandbox,
            is_planning: state.is_planning_now(),
            record: state
                .plan_with_access()
                .map(|contract| contract.access.clone().unwrap_or_default()),
            ports: ports.filter_map(|port| u16::try_from(*port).ok()).collect(),
            plan_grants,
            commands: state.commands.clone(),
            asking: held.map(|connection| connection.key.clone()).collect(),
            agent: AgentProcess::of(state),
        }
    }

    /// Says what is to become of a command's connection to a domain. `workspace_grants` is what is
    /// always allowed in the session's workspace.
    pub fn connection(
        &self,
        key: &str,
        domain: &str,
        workspace_grants: &[Grant],
    ) -> ConnectionStatus {
        // A domain is allowed with all of its ports, so only a card needs to know the port.
        match self.authorize(key, domain, 0, workspace_grants) {
            Decision::Allow(_) => ConnectionStatus::Allowed,
            Decision::Refuse(denial) => ConnectionStatus::Refused(denial.to_string()),
            Decision::Ask(_) if self.has_card(key) => ConnectionStatus::WaitsForCard,
            Decision::Ask(_) => ConnectionStatus::NeedsCard,
        }
    }

    /// Returns the patterns of the domains that a command may reach now.
    pub fn domains(&self, key: &str, workspace_grants: &[Grant]) -> Vec<String> {
        if let Some(agent) = self.agent_named(key) {
            return agent_domains(&self.session_context(workspace_grants), &agent.cards);
        }
        match self.commands.get(key) {
            Some(command) => reachable_domains(&self.context(command, workspace_grants)),
            None => Vec::new(),
        }
    }

    /// Says whether the agent is idle or between calls, and so gets no card for a domain.
    ///
    /// A command's connection can overtake the news of its call, so the host should wait a moment
    /// before it refuses one.
    pub fn is_agent_between_calls(&self) -> bool {
        self.agent.as_ref().is_some_and(|agent| !agent.may_ask())
    }

    /// Returns the ports of the host's loopback that are granted now.
    pub fn ports(&self) -> &[u16] {
        &self.ports
    }

    /// Says whether one of a command's connections waits for the user.
    pub fn has_card(&self, key: &str) -> bool {
        self.asking.iter().any(|asking| asking == key)
    }

    /// Says whether [`crate::Input::Contacted`] would record anything.
    pub fn is_news(&self, contact: &Contact) -> bool {
        let record = self.record.as_ref();
        record.is_some_and(|record| access::is_news(record, contact))
    }

    pub(super) fn authorize(
        &self,
        key: &str,
        domain: &str,
        port: u16,
        workspace_grants: &[Grant],
    ) -> Decision {
        let held = |command: &str| HeldConnection {
            key: key.to_owned(),
            domain: domain.to_owned(),
            port: port.into(),
            command: shorten(command, COMMAND_CHARS),
        };
        if let Some(agent) = self.agent_named(key) {
            let need = Need::ConnectAgent {
                connection: held(agent.activity()),
                cards: &agent.cards,
                may_ask: agent.may_ask(),
            };
            return authorize(&self.session_context(workspace_grants), need);
        }
        let Some(command) = self.commands.get(key) else {
            return Decision::Refuse(Denial::CommandEnded(domain.to_owned()));
        };
        let need = Need::Connect(held(&command.call.subject));
        authorize(&self.context(command, workspace_grants), need)
    }

    fn agent_named(&self, key: &str) -> Option<&AgentProcess> {
        self.agent.as_ref().filter(|_| key == AGENT_KEY)
    }

    fn context(&self, command: &SandboxedCommand, workspace_grants: &[Grant]) -> Context {
        Context {
            access: command.call.access(),
            connections: command.cards.clone(),
            ..self.session_context(workspace_grants)
        }
    }

    fn session_context(&self, workspace_grants: &[Grant]) -> Context {
        Context {
            role: Role {
                planning: self.is_planning,
                has_plan: self.record.is_some(),
                sandbox: self.sandbox,
                ..Role::default()
            },
            grants: Grants {
                for_plan: self.plan_grants.clone(),
                for_workspace: workspace_grants.to_vec(),
                ..Grants::default()
            },
            ..Context::default()
        }
    }
}
