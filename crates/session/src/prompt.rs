//! The system prompt. It is built once for a run, so a provider's prefix cache holds.

use protocol::{Permissions, SandboxKind};

use crate::permission::Role;

/// What the prompt says about the place where the agent works.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    pub workspace: String,
    pub system: String,
    pub permissions: Permissions,
    pub is_worktree: bool,
    /// The workspace's `AGENTS.md`.
    pub instructions: Option<String>,
}

pub fn system_prompt(role: Role, surroundings: &Surroundings) -> String {
    let Surroundings {
        workspace,
        system,
        permissions,
        is_worktree,
        instructions,
    } = surroundings;
    let job = match (role.is_subagent, role.planning) {
        (true, _) => include_str!("../prompts/subagent.md"),
        (false, true) => include_str!("../prompts/planning.md"),
        (false, false) => include_str!("../prompts/working.md"),
    };
    let reach = match (role.planning, permissions, role.sandbox) {
        (true, _, SandboxKind::None) => include_str!("../prompts/reach/no-shell.md"),
        (true, ..) => include_str!("../prompts/reach/read-only.md"),
        (false, Permissions::Full, _) => include_str!("../prompts/reach/full.md"),
        (false, _, SandboxKind::None) => include_str!("../prompts/reach/no-sandbox.md"),
        (false, ..) => include_str!("../prompts/reach/sandbox.md"),
    };
    let base = include_str!("../prompts/base.md");
    let mut prompt =
        format!("{base}\n{job}\n# Workspace\n\nFolder: {workspace}\nSystem: {system}\n\n{reach}");
    if *is_worktree {
        prompt.push_str(include_str!("../prompts/reach/worktree.md"));
    }
    if let Some(instructions) = instructions {
        prompt.push_str("\n# AGENTS.md\n\nFollow these instructions from the workspace, unless the user or the rules above say otherwise.\n\n");
        prompt.push_str(instructions);
    }
    prompt
}
