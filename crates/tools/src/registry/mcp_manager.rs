//! `McpManager`: lists the MCP servers, restarts one, or adds one.

use policy::{Need, ToolSpec};
use protocol::{McpServer, McpState, Sharing, ToolCallers, ToolEffect, ToolKind, ToolModes};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::mcp_call::as_subject;
use crate::{Outcome, Tool, ToolContext, ToolError};

pub(super) struct McpManager;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    action: Action,
    name: Option<String>,
    /// To add: {command, args, env} or {url, headers}.
    #[schemars(with = "Option<Map<String, Value>>")]
    config: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    List,
    Restart,
    Add,
}

/// The action needs an argument that the call lacks.
#[derive(Debug, thiserror::Error)]
#[error("Bad arguments for McpManager: missing field `{0}`.")]
struct Missing(&'static str);

impl Tool for McpManager {
    const SPEC: ToolSpec = ToolSpec {
        name: "McpManager",
        description: "List the MCP servers, restart one, or add one with the user's approval.",
        kind: ToolKind::McpManager,
        effect: ToolEffect::ChangesSettings,
        modes: ToolModes::Working,
        callers: ToolCallers::MainAgent,
        sharing: Sharing::Redacted,
    };

    type Arguments = Arguments;

    fn subject(arguments: &Value) -> Option<String> {
        let action = arguments["action"].as_str().unwrap_or_default();
        let name = arguments["name"].as_str().unwrap_or_default();
        Some(as_subject(&format!("{action} {name}")))
    }

    async fn run(context: ToolContext, arguments: Arguments) -> Result<Outcome, ToolError> {
        let hub = context.host.hub();
        match arguments.action {
            Action::List => {}
            Action::Restart => {
                let name = arguments.name.ok_or(Missing("name"))?;
                hub.restart(&name)?;
                hub.wait_for_start(&name).await;
            }
            Action::Add => {
                let name = arguments.name.ok_or(Missing("name"))?;
                let config = arguments.config.ok_or(Missing("config"))?;
                add(&context, &name, &config).await?;
                hub.wait_for_start(&name).await;
            }
        }

        let lines: Vec<String> = hub.servers.borrow().iter().map(describe).collect();
        if lines.is_empty() {
            return Ok(Outcome::success("There are no MCP servers.".to_owned()));
        }
        Ok(Outcome::success(lines.join("\n")))
    }
}

/// The user is not asked about a definition that could not work.
async fn add(context: &ToolContext, name: &str, config: &Value) -> Result<(), ToolError> {
    context
        .host
        .check_server(name, config)
        .map_err(ToolError::Failed)?;
    let definition = format!("{:#}", json!({name: config}));
    context.require(Need::AddServer { definition })?;
    context
        .host
        .add_server(name, config)
        .await
        .map_err(ToolError::Failed)
}

fn describe(server: &McpServer) -> String {
    let state = match server.state() {
        McpState::Ready => format!("ready, with {} tools", server.tools),
        McpState::Starting => "starting".to_owned(),
        McpState::NeedsSignIn => "the user has to sign in, under Settings, MCP servers".to_owned(),
        McpState::Failed => format!("failed. {}", server.error),
    };
    format!("{}: {state}", server.name)
}
