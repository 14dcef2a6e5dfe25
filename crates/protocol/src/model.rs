//! The names of efforts, and the size of what goes to a model.

use crate::block::Content;
use crate::{Effort, ModelChoice, Reply, ToolDefinition, estimate_tokens};

impl Effort {
    pub const ALL: [Self; 5] = [
        Self::Default,
        Self::Off,
        Self::Low,
        Self::Medium,
        Self::High,
    ];

    /// As the JSON API spells it.
    pub fn name(self) -> &'static str {
        ["default", "off", "low", "medium", "high"][self as usize]
    }
}

impl std::str::FromStr for Effort {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let known = Self::ALL
            .into_iter()
            .find(|known| known.name().eq_ignore_ascii_case(name.trim()));
        known.ok_or("the effort must be default, off, low, medium or high")
    }
}

impl ModelChoice {
    /// Empty means the host's default.
    pub fn in_use(&self, is_planning: bool) -> &str {
        if is_planning && !self.planning_model.is_empty() {
            &self.planning_model
        } else {
            &self.model
        }
    }
}

impl ToolDefinition {
    /// An estimate, with the JSON around it.
    pub fn tokens(&self) -> usize {
        [&self.name, &self.description, &self.schema]
            .into_iter()
            .map(|text| estimate_tokens(text))
            .sum::<usize>()
            + 18
    }
}

impl Reply {
    /// As far as the provider shows it.
    pub fn reasoning(&self) -> String {
        let texts = self.blocks.iter().filter_map(|block| match &block.content {
            Some(Content::Reasoning(reasoning)) if !reasoning.redacted => {
                Some(reasoning.text.trim())
            }
            _ => None,
        });
        texts
            .filter(|text| !text.is_empty())
            .collect::<Vec<&str>>()
            .join("\n\n")
    }
}
