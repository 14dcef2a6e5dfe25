//! The system prompt. It is built once for a run, so a provider's prefix cache holds.

/// What the prompt says about the place where the agent works.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    pub workspace: String,
    pub system: String,
    /// The workspace's `AGENTS.md`.
    pub instructions: Option<String>,
}

pub fn system_prompt(planning: bool, surroundings: &Surroundings) -> String {
    let Surroundings { workspace, system, instructions } = surroundings;
    let base = include_str!("../prompts/base.md");
    let mode = if planning { include_str!("../prompts/planning.md") } else { include_str!("../prompts/working.md") };
    let mut prompt = format!("{base}\n{mode}\n# Workspace\n\nFolder: {workspace}\nSystem: {system}\n");
    if let Some(instructions) = instructions {
        prompt.push_str("\n# AGENTS.md\n\nFollow these instructions from the workspace, unless the user or the rules above say otherwise.\n\n");
        prompt.push_str(instructions);
    }
    prompt
}
