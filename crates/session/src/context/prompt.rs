//! The system prompt. It is built once for a run, so that a provider's prefix cache holds.

use policy::Role;
use protocol::{Permissions, SandboxKind};

/// What the prompt says about the place where the agent works.
#[derive(Clone, Debug, Default)]
pub struct PromptFacts {
    pub workspace: String,
    /// The name of the operating system.
    pub system: String,
    pub permissions: Permissions,
    pub is_worktree: bool,
    /// The text of the workspace's `AGENTS.md`.
    pub instructions: Option<String>,
}

/// Builds the system prompt for an agent in this role.
pub fn system_prompt(role: Role, facts: &PromptFacts) -> String {
    let mut prompt = format!(
        "{}\n{}\n# Workspace\n\nFolder: {}\nSystem: {}\n\n{}",
        include_str!("../../prompts/base.md"),
        job(role),
        facts.workspace,
        facts.system,
        reach(role, facts.permissions),
    );
    if facts.is_worktree {
        prompt += include_str!("../../prompts/reach/worktree.md");
    }
    if let Some(instructions) = &facts.instructions {
        prompt += "\n# AGENTS.md\n\nFollow these instructions from the workspace, unless the user \
            or the rules above say otherwise.\n\n";
        prompt += instructions;
    }
    prompt
}

fn job(role: Role) -> &'static str {
    if role.is_subagent {
        include_str!("../../prompts/subagent.md")
    } else if role.planning {
        include_str!("../../prompts/planning.md")
    } else {
        include_str!("../../prompts/working.md")
    }
}

/// Returns the part that says how far the agent's commands reach.
fn reach(role: Role, permissions: Permissions) -> &'static str {
    let has_sandbox = role.sandbox != SandboxKind::None;
    if role.planning && has_sandbox {
        include_str!("../../prompts/reach/read-only.md")
    } else if role.planning {
        include_str!("../../prompts/reach/no-shell.md")
    } else if permissions == Permissions::Full {
        include_str!("../../prompts/reach/full.md")
    } else if has_sandbox {
        include_str!("../../prompts/reach/sandbox.md")
    } else {
        include_str!("../../prompts/reach/no-sandbox.md")
    }
}
