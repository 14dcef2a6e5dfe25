//! Which tools a request offers. Within a run the list only grows, at its end, so a provider's prefix cache holds.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use protocol::{ToolDefinition, ToolKind};

use super::Window;
use super::history::Activated;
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
        activated: &[Activated],
    ) {
        let mcp = if is_offered(ToolKind::Mcp, role) {
            mcp
        } else {
            &[]
        };
        let total: usize = mcp.iter().map(ToolDefinition::tokens).sum();
        let is_searching = total > SHOWN_TOKENS.min(window.0 / 4);
        let own = built_in.iter().filter(|tool| {
            is_offered(tool.kind(), role) && (is_searching || tool.kind() != ToolKind::ToolSearch)
        });
        let shown = if is_searching {
            fitting(mcp, activated, window.0 / 3)
        } else {
            mcp.iter().collect()
        };
        let known: HashSet<String> = self.tools.iter().map(|tool| tool.name.clone()).collect();
        self.tools.extend(
            own.chain(shown)
                .filter(|tool| !known.contains(&tool.name))
                .cloned(),
        );
        let offered = self
            .tools
            .iter()
            .filter(|tool| matches!(tool.kind(), ToolKind::Mcp | ToolKind::ToolSearch));
        self.hidden_tokens = if is_searching {
            total.saturating_sub(offered.map(ToolDefinition::tokens).sum())
        } else {
            0
        };
    }
}

/// In the order of their first use. Those used longest ago give way, and can be found again.
fn fitting<'a>(
    mcp: &'a [ToolDefinition],
    activated: &[Activated],
    mut room: usize,
) -> Vec<&'a ToolDefinition> {
    let mut wanted: Vec<(usize, &Activated)> = activated.iter().enumerate().collect();
    wanted.sort_by_key(|(_, used)| (Reverse(used.sequence), used.rank));
    let take = |(place, used): (usize, &Activated)| {
        let tool = mcp.iter().find(|tool| tool.name == used.name)?;
        room = room.checked_sub(tool.tokens())?;
        Some((place, tool))
    };
    let taken: BTreeMap<usize, &ToolDefinition> = wanted.into_iter().filter_map(take).collect();
    taken.into_values().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn room_goes_to_the_newest_and_best_hits_and_never_to_a_tool_that_is_too_large() {
        let tool = |name: &str, size| ToolDefinition {
            name: name.into(),
            schema: "a".repeat(size),
            ..Default::default()
        };
        let mcp = [
            tool("old", 400),
            tool("again", 400),
            tool("huge", 9000),
            tool("good", 400),
            tool("poor", 400),
        ];
        let used = [
            ("old", 1, 0),
            ("again", 9, 0),
            ("huge", 5, 0),
            ("good", 5, 1),
            ("poor", 5, 2),
        ];
        let used = used.map(|(name, sequence, rank)| Activated {
            name: name.into(),
            sequence,
            rank,
        });

        let shown = fitting(&mcp, &used, mcp[0].tokens() * 5 / 2);
        assert_eq!(
            shown
                .iter()
                .map(|tool| tool.name.as_str())
                .collect::<Vec<_>>(),
            ["again", "good"]
        );
    }
}
