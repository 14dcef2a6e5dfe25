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
    /// Each planning command gets a throwaway writable copy of the workspace.
    pub has_overlays: bool,
    /// The domains that have been allowed on this machine before, newest first.
    pub known_domains: Vec<String>,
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
        reach(role, facts),
    );
    if role.planning && !role.is_subagent {
        prompt += &access_to_plan_for(role, facts);
    }
    if role.has_plan {
        prompt += include_str!("../../prompts/reach/amend.md");
    }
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
fn reach(role: Role, facts: &PromptFacts) -> &'static str {
    if role.planning {
        return match role.sandbox {
            SandboxKind::None => include_str!("../../prompts/reach/no-shell.md"),
            SandboxKind::Bubblewrap if facts.has_overlays => {
                include_str!("../../prompts/reach/copy.md")
            }
            SandboxKind::Bubblewrap => include_str!("../../prompts/reach/read-only.md"),
            SandboxKind::Landlock | SandboxKind::Seatbelt => {
                include_str!("../../prompts/reach/read-only-basic.md")
            }
        };
    }
    if facts.permissions == Permissions::Full {
        return include_str!("../../prompts/reach/full.md");
    }
    match role.sandbox {
        SandboxKind::None => include_str!("../../prompts/reach/no-sandbox.md"),
        SandboxKind::Bubblewrap => include_str!("../../prompts/reach/sandbox.md"),
        SandboxKind::Landlock | SandboxKind::Seatbelt => {
            include_str!("../../prompts/reach/sandbox-basic.md")
        }
    }
}

/// Returns the part that says how to fill in a plan's `uses`.
fn access_to_plan_for(role: Role, facts: &PromptFacts) -> String {
    let mut text = match role.sandbox {
        SandboxKind::None => return include_str!("../../prompts/uses/no-sandbox.md").to_owned(),
        SandboxKind::Bubblewrap => include_str!("../../prompts/uses/sandbox.md").to_owned(),
        SandboxKind::Landlock | SandboxKind::Seatbelt => format!(
            "{}{}",
            include_str!("../../prompts/uses/sandbox.md"),
            include_str!("../../prompts/uses/basic.md")
        ),
    };
    if !facts.known_domains.is_empty() {
        let domains = facts.known_domains.join(", ");
        text += &format!(
            "\nThe user has allowed these domains on this machine before. List any that you need \
             again: {domains}\n"
        );
    }
    text
}
