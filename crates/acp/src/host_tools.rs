//! The host's own tools, as an agent is told of them and as it reports their calls.

use agent_client_protocol::v1::schema::{
    EnvVariable, HttpHeader, McpServer, McpServerHttp, McpServerStdio, ToolCallUpdate, ToolKind,
};
use serde_json::Value;
use tokio::sync::watch;

/// The name under which an agent knows the host's MCP server.
pub(crate) const SERVER: &str = "countersign";

/// How an agent reaches the host's MCP server.
#[derive(Clone)]
pub struct HostTools {
    /// The tools' own names. An agent puts the server's before them.
    pub names: Vec<String>,
    pub url: String,
    pub token: String,
    /// The program and the arguments of a stdio server that leads to the same tools.
    pub bridge_command: Vec<String>,
    /// The variable in which that program takes the token.
    pub token_variable: &'static str,
    /// Whether the agent has asked the server for its tools.
    pub is_listed: watch::Receiver<bool>,
}

impl HostTools {
    pub(crate) fn is_listed(&self) -> bool {
        *self.is_listed.borrow()
    }

    /// Describes the server for an agent that opens or resumes a conversation.
    pub(crate) fn server(&self, speaks_http: bool) -> McpServer {
        if speaks_http {
            let header = HttpHeader::new("Authorization", format!("Bearer {}", self.token));
            return McpServer::Http(McpServerHttp::new(SERVER, &self.url).headers(vec![header]));
        }

        let mut words = self.bridge_command.iter().cloned();
        let server = McpServerStdio::new(SERVER, words.next().unwrap_or_default())
            .args(words.collect())
            .env(vec![EnvVariable::new(self.token_variable, &self.token)]);
        McpServer::Stdio(server)
    }

    /// Says whether the first message about a call is about one of these tools. Later messages will
    /// not do, since they may have a title that the model chose.
    pub(crate) fn is_called_by(&self, first: &ToolCallUpdate) -> bool {
        // An agent that has not listed them may have another server of the same name.
        self.is_listed()
            && tool_of(first).is_some_and(|tool| self.names.iter().any(|name| name == tool))
    }
}

/// Returns the name of the tool, if the call is to a server with the name of ours.
fn tool_of(call: &ToolCallUpdate) -> Option<&str> {
    let fields = &call.fields;
    let meta = |key: &str| call.meta.as_ref().and_then(|meta| meta.get(key));

    // Codex marks an MCP call, and wraps its arguments.
    if meta("is_mcp_tool_call") == Some(&Value::Bool(true)) {
        let input = fields.raw_input.as_ref()?;
        return input["tool"].as_str().filter(|_| input["server"] == SERVER);
    }

    let of_claude_code = meta("claudeCode").and_then(|meta| meta["toolName"].as_str());
    let name = match fields.name.as_deref().or(of_claude_code) {
        Some(name) => name,
        // The title of a command or an edit is the model's text.
        None if fields.kind.unwrap_or_default() == ToolKind::Other => fields.title.as_deref()?,
        None => return None,
    };
    name.strip_prefix(&format!("mcp__{SERVER}__"))
        .or(name.strip_prefix(&format!("{SERVER}_")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn is_ours(mut call: Value, is_listed: bool) -> bool {
        let tools = HostTools {
            names: vec!["Bash".to_owned()],
            url: String::new(),
            token: String::new(),
            bridge_command: Vec::new(),
            token_variable: "",
            is_listed: watch::channel(is_listed).1,
        };
        call["toolCallId"] = "1".into();
        tools.is_called_by(&serde_json::from_value(call).unwrap())
    }

    #[test]
    fn each_agents_name_for_our_tool_counts_once_our_server_is_listed() {
        let input = json!({"server": "countersign", "tool": "Bash"});
        for call in [
            json!({"name": "mcp__countersign__Bash"}),
            json!({"title": "countersign_Bash", "kind": "other"}),
            json!({"kind": "execute", "rawInput": input, "_meta": {"is_mcp_tool_call": true}}),
        ] {
            assert!(is_ours(call.clone(), true), "{call}");
            assert!(!is_ours(call.clone(), false), "{call}");
        }
    }

    #[test]
    fn a_call_that_only_looks_like_ours_does_not_count() {
        let input = json!({"command": "ls", "server": "countersign", "tool": "Bash"});
        for call in [
            json!({"name": "mcp__countersign__Deploy"}),
            json!({"name": "Task", "title": "countersign_Bash"}),
            json!({"title": "countersign_Bash", "kind": "execute"}),
            json!({"kind": "execute", "rawInput": input}),
        ] {
            assert!(!is_ours(call.clone(), true), "{call}");
        }
    }
}
