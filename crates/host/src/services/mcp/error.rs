//! Why a server could not be added or changed.

use i18n::{Message, message};
use mcp::{ConfigError, HubError};
use store::StoreError;

const EXPECTED_SHAPE: &str = r#"{"mcpServers": {"NAME": {…}}}"#;

/// Why a request about MCP servers failed. It displays with its cause, so it has no `source`.
#[derive(Debug, thiserror::Error)]
#[error("{}", Message::from(self))]
pub(crate) enum McpError {
    Hub(HubError),
    Config(ConfigError),
    Store(StoreError),
    /// The definition of the server with this name is too large.
    DefinitionTooLarge(String),
    /// The definition of the server with this name switches it off.
    Disabled(String),
    /// The definition cannot be used, for this reason.
    BadDefinition(Message),
    /// What the user pasted is not JSON.
    NotJson(serde_json::Error),
    /// What the user pasted has no servers in it.
    WrongShape,
    UnknownRequest,
}

impl From<&McpError> for Message {
    fn from(error: &McpError) -> Self {
        match error {
            McpError::Hub(error) => error.into(),
            McpError::Config(error) => error.into(),
            McpError::Store(error) => error.into(),
            McpError::DefinitionTooLarge(name) => {
                message!("host-mcp-definition-too-large", name = name)
            }
            McpError::Disabled(name) => message!("host-mcp-disabled", name = name),
            McpError::BadDefinition(reason) => reason.clone(),
            McpError::NotJson(cause) => message!("host-mcp-not-json", cause = cause.to_string()),
            McpError::WrongShape => message!("host-mcp-wrong-shape", format = EXPECTED_SHAPE),
            McpError::UnknownRequest => message!("host-mcp-unknown-request"),
        }
    }
}

impl From<HubError> for McpError {
    fn from(error: HubError) -> Self {
        Self::Hub(error)
    }
}

impl From<ConfigError> for McpError {
    fn from(error: ConfigError) -> Self {
        Self::Config(error)
    }
}

impl From<StoreError> for McpError {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}
