//! Which tools a request offers. Within a run the list only grows, at its end, so a provider's prefix cache holds.

use std::collections::HashSet;

use protocol::{ToolDefinition, ToolKind};

use super::Window;
use crate::permission::{Role, is_offered};

/// Above this many tokens of MCP schemas, or a quarter of the window, they are hidden behind `ToolSearch`.
const SHOWN_TOKENS: usize = 12_000;

#[derive(Clone, Debug, Default)]
pub struct Offer {
    pub tools: Vec<ToolDefinition>,
    /// An estimate of the schemas that are left out.
    pub hidden_tokens: usize,
}

impl Offer {
    /// Adds what has been activated, or has come from a server, since the run's last request.
    pub fn extend(
        &mut self,
        role: Role,
        window: Window,
        built_in: &[ToolDefinition],
        mcp: &[ToolDefinition],
        activated: &[String],
    ) {
        let mcp = if is_offered(ToolKind::Mcp, role) { mcp } else { &[] };
        let total: usize = mcp.iter().map(ToolDefinition::tokens).sum();
        let is_searching = total > SHOWN_TOKENS.min(window.0 / 4);
        let own = built_in
            .iter()
            .filter(|tool| is_offered(tool.kind(), role) && (is_searching || tool.kind() != ToolKind::ToolSearch));
        let mut shown: Vec<&ToolDefinition> = mcp.iter().collect();
        if is_searching {
            // Past a third of the window, the oldest give way. They can be found again.
            let (newest_first, mut size) =
                (activated.iter().rev().filter_map(|name| mcp.iter().find(|tool| tool.name == *name)), 0);
            let has_room = |tool: &&ToolDefinition| {
                size += tool.tokens();
                size == tool.tokens() || size <= window.0 / 3
            };
            shown = newest_first.take_while(has_room).collect();
            shown.reverse();
        }
        let known: HashSet<String> = self.tools.iter().map(|tool| tool.name.clone()).collect();
        self.tools.extend(own.chain(shown).filter(|tool| !known.contains(&tool.name)).cloned());
        let offered = self.tools.iter().filter(|tool| matches!(tool.kind(), ToolKind::Mcp | ToolKind::ToolSearch));
        self.hidden_tokens =
            if is_searching { total.saturating_sub(offered.map(ToolDefinition::tokens).sum()) } else { 0 };
    }
}
