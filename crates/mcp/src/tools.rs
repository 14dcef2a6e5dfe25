//! `ToolSearch` and `McpManager`, as the model sees them.

use protocol::{Call, ToolDefinition, ToolKind, shorten};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::catalog::Catalog;

const USUAL_RESULTS: usize = 5;
const MOST_RESULTS: usize = 10;
const QUERY_CHARS: usize = 2000;

#[derive(Deserialize)]
pub struct SearchRequest {
    query: String,
    max_results: Option<usize>,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub enum ManagerRequest {
    List,
    Restart { name: String },
    Add { name: String, config: Value },
}

pub fn definitions() -> [ToolDefinition; 2] {
    let define =
        |name: &str, kind: ToolKind, description: &str, required: &str, properties: Value| {
            ToolDefinition {
                name: name.to_owned(),
                kind: kind.into(),
                description: description.to_owned(),
                schema: json!({"type": "object", "required": [required], "properties": properties})
                    .to_string(),
                ..ToolDefinition::default()
            }
        };
    [
        define(
            "McpManager",
            ToolKind::McpManager,
            "List the MCP servers, restart one, or add one with the user's approval.",
            "action",
            json!({
                "action": {"type": "string", "enum": ["list", "restart", "add"]},
                "name": {"type": "string"},
                "config": {"type": "object", "description": "To add: {command, args, env} or {url, headers}."},
            }),
        ),
        define(
            "ToolSearch",
            ToolKind::ToolSearch,
            "MCP servers have many more tools than those that you see. Search them by keywords before you say that \
             something cannot be done. What you find can be called at once.",
            "query",
            json!({"query": {"type": "string"}, "max_results": {"type": "integer", "description": "5 if absent, 10 at most."}}),
        ),
    ]
}

/// What the row of a call shows.
pub fn subject(kind: ToolKind, call: &Call) -> Option<String> {
    let arguments: Value = call.parse(serde_json::from_str).ok()?;
    let text = |name: &str| arguments[name].as_str().unwrap_or_default();
    let subject = match kind {
        ToolKind::ToolSearch => text("query").to_owned(),
        ToolKind::McpManager => format!("{} {}", text("action"), text("name")),
        ToolKind::Mcp => {
            let values = arguments.as_object()?.values().map(|value| {
                value
                    .as_str()
                    .map_or_else(|| value.to_string(), str::to_owned)
            });
            values.collect::<Vec<String>>().join(", ")
        }
        _ => return None,
    };
    Some(shorten(subject.trim(), 300))
}

impl SearchRequest {
    /// The names that were found, and the result for the model.
    pub fn run(&self, catalog: &Catalog) -> (Vec<String>, String) {
        let hits = catalog.search(
            &shorten(&self.query, QUERY_CHARS),
            self.max_results
                .unwrap_or(USUAL_RESULTS)
                .clamp(1, MOST_RESULTS),
        );
        let line = |tool: &&ToolDefinition| {
            format!(
                "\n- {}: {}",
                tool.name,
                shorten(&tool.description.replace('\n', " "), 160)
            )
        };
        let text = match hits.iter().map(line).collect::<String>() {
            lines if lines.is_empty() => {
                "No tool matches. Try other words, or in another language.".to_owned()
            }
            lines => format!("You can now call these:{lines}"),
        };
        (hits.iter().map(|tool| tool.name.clone()).collect(), text)
    }
}
