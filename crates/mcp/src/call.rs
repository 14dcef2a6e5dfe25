//! Calls one tool of one server.

use std::time::Duration;

use protocol::McpState;
use rmcp::model::CallToolRequestParams;
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Map, Value};
use tokio::time::timeout;

use crate::error::{ConnectionError, auth_challenge};
use crate::output::Output;
use crate::server::Server;

/// How long a call waits for a server that is starting again.
const RESTART_TIMEOUT: Duration = Duration::from_secs(30);

/// Why a call has no result. It is worded for the model, with the server's secrets masked.
#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("{tool} is no longer there. McpManager lists the servers.")]
    NoSuchTool { tool: String },
    #[error("Bad arguments for {tool}: {cause}.")]
    BadArguments {
        tool: String,
        cause: serde_json::Error,
    },
    #[error(
        "The server {server} needs the user to sign in, under Settings, MCP servers. Tell them."
    )]
    NeedsSignIn { server: String },
    #[error("The token for {server} had expired. Call it again.")]
    TokenExpired { server: String },
    #[error("The server {server} is not running. {cause}")]
    NotRunning { server: String, cause: String },
    #[error(
        "The server {server} gave no answer in {seconds} seconds. The call may have had its effect."
    )]
    TimedOut { server: String, seconds: u64 },
    #[error("The server {server} sent a result of over 16 MB, which was dropped. Ask for less.")]
    ResultTooLarge { server: String },
    #[error("The server {server} refused the call: {cause}")]
    Refused { server: String, cause: String },
    #[error("The server {server} failed during the call, which may have had its effect: {cause}")]
    Failed { server: String, cause: String },
}

impl Server {
    /// Calls a tool. Dropping the future cancels the request, and a call is never sent twice.
    pub async fn call(
        &self,
        tool: String,
        arguments: Map<String, Value>,
    ) -> Result<Output, CallError> {
        let peer = self.running_peer().await?;
        let seconds = self.definition.timeout_seconds;
        let request = CallToolRequestParams::new(tool).with_arguments(arguments);

        match timeout(Duration::from_secs(seconds), peer.call_tool(request)).await {
            Ok(Ok(result)) => Ok(Output::new(
                &serde_json::to_value(result).unwrap_or_default(),
            )),
            Ok(Err(error)) => Err(self.handle_call_error(error)),
            Err(_) => Err(CallError::TimedOut {
                server: self.name.clone(),
                seconds,
            }),
        }
    }

    /// Returns the connection to the server, which is first started again if it is down.
    async fn running_peer(&self) -> Result<Peer<RoleClient>, CallError> {
        let is_down = self.status.borrow().is_down();
        if is_down {
            self.restart();
        }

        let status = self.wait_for_start(RESTART_TIMEOUT).await;
        if let Some(peer) = status.peer {
            return Ok(peer);
        }
        let server = self.name.clone();
        if status.state == McpState::NeedsSignIn {
            return Err(CallError::NeedsSignIn { server });
        }
        Err(CallError::NotRunning {
            server,
            cause: status.error,
        })
    }

    /// Words the error for the model. If it asks for a sign-in, the server's status says so too.
    fn handle_call_error(&self, error: ServiceError) -> CallError {
        let server = self.name.clone();

        if auth_challenge(&error).is_some() {
            self.record_failure(&ConnectionError::Request(error));
            if self.state() == McpState::NeedsSignIn {
                return CallError::NeedsSignIn { server };
            }
            return CallError::TokenExpired { server };
        }

        match error {
            ServiceError::ResponseTooLarge { .. } => CallError::ResultTooLarge { server },
            ServiceError::McpError(refusal) => CallError::Refused {
                server,
                cause: self.log.mask(&refusal.message),
            },
            other => CallError::Failed {
                server,
                cause: self.log.mask(&other.to_string()),
            },
        }
    }
}
