//! The host's models, agents and MCP servers, and the calls that change a session's settings.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Turns plan mode on or off. Turning it off sets a pending plan aside.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct SetPlanMode {
    pub enabled: bool,
}

/// Sets what the agent may do outside plan mode.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct SetPermissions {
    #[schemars(with = "Option<Permissions>")]
    pub permissions: Option<String>,
}

/// What an agent may do outside plan mode.
#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Permissions {
    /// Every change and command needs approval.
    Ask,
    /// Changes inside the workspace run unasked, in the sandbox.
    Workspace,
    /// There is no sandbox.
    Full,
}

impl From<protocol::Permissions> for Permissions {
    fn from(permissions: protocol::Permissions) -> Self {
        match permissions {
            protocol::Permissions::Ask => Self::Ask,
            protocol::Permissions::Unspecified | protocol::Permissions::Workspace => {
                Self::Workspace
            }
            protocol::Permissions::Full => Self::Full,
        }
    }
}

/// Chooses the session's models, from its next turn on.
///
/// An absent `model` stays as it is, unless all three fields are absent. The other two return to
/// the default if they are absent.
#[derive(Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SetModel {
    /// An `id` from `model.list`, or from the `models` of the session's outside agent.
    pub model: Option<String>,
    /// The model to use in plan mode. The default is `model`.
    pub planning_model: Option<String>,
    #[schemars(with = "Option<Effort>")]
    pub effort: Option<String>,
}

/// How much a model reasons. A model that takes no such setting ignores it.
#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Effort {
    Default,
    Off,
    Low,
    Medium,
    High,
}

impl From<protocol::Effort> for Effort {
    fn from(effort: protocol::Effort) -> Self {
        match effort {
            protocol::Effort::Default => Self::Default,
            protocol::Effort::Off => Self::Off,
            protocol::Effort::Low => Self::Low,
            protocol::Effort::Medium => Self::Medium,
            protocol::Effort::High => Self::High,
        }
    }
}

/// Lists the models that the host can use.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct ListModels {}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct ModelList {
    /// The models, with the default one first.
    pub models: Vec<Model>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct Model {
    /// The provider and the model, as `PROVIDER/MODEL`.
    pub id: String,
}

/// Lists the agents that a new session can have.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct ListAgents {}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct AgentList {
    /// The agents, with the default one first. The host's own has the id `countersign`.
    pub agents: Vec<Choice>,
}

/// An agent, or an outside agent's model, that can be chosen by its id.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct Choice {
    pub id: String,
    pub title: String,
}

impl From<protocol::Offer> for Choice {
    fn from(offer: protocol::Offer) -> Self {
        Self {
            id: offer.id,
            title: offer.title,
        }
    }
}

/// Lists the host's MCP servers.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct ListMcpServers {}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct McpServerList {
    pub servers: Vec<McpServer>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct McpServer {
    pub name: String,
    pub state: McpState,
    /// Why the server is not ready, or else empty.
    pub error: String,
    /// How many tools it has.
    pub tools: u32,
    /// An estimate of the tokens that their schemas take.
    pub tokens: u32,
}

impl From<&protocol::McpServer> for McpServer {
    fn from(server: &protocol::McpServer) -> Self {
        Self {
            name: server.name.clone(),
            state: server.state().into(),
            error: server.error.clone(),
            tools: server.tools,
            tokens: server.tokens,
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum McpState {
    Starting,
    Ready,
    Failed,
    NeedsSignIn,
}

impl From<protocol::McpState> for McpState {
    fn from(state: protocol::McpState) -> Self {
        match state {
            protocol::McpState::Starting => Self::Starting,
            protocol::McpState::Ready => Self::Ready,
            protocol::McpState::Failed => Self::Failed,
            protocol::McpState::NeedsSignIn => Self::NeedsSignIn,
        }
    }
}
