//! How far an outside agent's process can reach, and how far it should.

use acp::Definition;
use protocol::Permissions;
use sandbox::Sandbox;
use session::AgentSettings;

/// What an agent's process can change, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    /// It is in the sandbox, and the workspace is read-only for it.
    ReadOnly,
    /// It is in the sandbox, and can change the workspace.
    Workspace,
    Unconfined,
}

impl Reach {
    /// Returns the reach that a session's settings call for, if the agent can be confined.
    pub fn for_settings(settings: &AgentSettings) -> Self {
        if settings.planning {
            Self::ReadOnly
        } else if settings.permissions == Permissions::Full {
            Self::Unconfined
        } else {
            Self::Workspace
        }
    }
}

/// Says whether an agent is ever put in the sandbox. If not, it is only watched.
pub(super) fn can_confine(definition: &Definition, sandbox: &Sandbox) -> bool {
    definition.is_sandboxed && sandbox.can_confine_agents()
}
