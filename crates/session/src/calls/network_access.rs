//! What a session's sandboxed commands may reach, as the host's proxy needs to know it.

use std::collections::BTreeMap;

use policy::{Context, Decision, Denial, Grants, Need, Role, authorize, reachable_domains};
use protocol::{AccessRecord, Ask, Contact, Grant, HeldConnection, SandboxKind, Uses, shorten};

use crate::plan::access;
use crate::state::{SandboxedCommand, State};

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
        match self.commands.get(key) {
            Some(command) => reachable_domains(&self.context(command, workspace_grants)),
            None => Vec::new(),
        }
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
        let Some(command) = self.commands.get(key) else {
            return Decision::Refuse(Denial::CommandEnded(domain.to_owned()));
        };
        let need = Need::Connect(HeldConnection {
            key: key.to_owned(),
            domain: domain.to_owned(),
            port: port.into(),
            command: shorten(&command.call.subject, COMMAND_CHARS),
        });
        authorize(&self.context(command, workspace_grants), need)
    }

    fn context(&self, command: &SandboxedCommand, workspace_grants: &[Grant]) -> Context {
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
            access: command.call.access(),
            connections: command.cards.clone(),
            ..Context::default()
        }
    }
}
