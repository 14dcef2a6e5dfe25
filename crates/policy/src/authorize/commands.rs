//! The rules for running programs: shell commands, and git for a subagent's worktree.

use protocol::{Access, Approval, Grant, GrantKind, Permissions, SandboxKind, shorten};

use super::{ask_unless_granted, refuse_while_planning};
use crate::{Context, Decision, Denial, ShellArguments, WantedAccess};

/// Linux takes no argument that is longer than 128 KB.
const COMMAND_BYTES: usize = 100_000;
const REASON_CHARS: usize = 500;

pub(super) fn run(context: &Context, arguments: ShellArguments) -> Result<Decision, Denial> {
    let wanted = arguments.access.unwrap_or_default();
    let reason = arguments.reason.as_deref().unwrap_or_default().trim();
    if arguments.command.len() > COMMAND_BYTES {
        return Err(Denial::CommandTooLong);
    }

    if context.role.planning {
        if wanted != WantedAccess::Workspace || arguments.is_background() {
            return Err(Denial::PlanMode(context.role.sandbox));
        }
        return Ok(Decision::Allow(Access::ReadOnly));
    }
    if context.permissions == Permissions::Full {
        return Ok(Decision::Allow(Access::Unconfined));
    }
    if context.grants.for_plan.has_command(&arguments.command) {
        return Ok(Decision::Allow(Access::Unconfined));
    }

    // The plan says why a listed command leaves the sandbox.
    let is_listed = context.listed.has_command(&arguments.command);
    if wanted == WantedAccess::Full && !is_listed && reason.is_empty() {
        return Err(Denial::ReasonMissing);
    }

    let has_sandbox = context.role.sandbox != SandboxKind::None;
    let access = if wanted == WantedAccess::Full || is_listed || !has_sandbox {
        Access::Unconfined
    } else {
        Access::Workspace
    };
    let needed = grants_for(context, &arguments.command, access);
    let card = Approval {
        reason: shorten(reason, REASON_CHARS),
        subject: arguments.command,
        access: access.into(),
        ..Approval::default()
    };
    Ok(ask_unless_granted(context, card, needed))
}

fn grants_for(context: &Context, command: &str, access: Access) -> Vec<Grant> {
    if access == Access::Unconfined {
        vec![Grant::new(GrantKind::UnconfinedCommand, command)]
    } else if every_command_asks(context) {
        vec![Grant::new(GrantKind::Command, command)]
    } else {
        Vec::new()
    }
}

/// Making a worktree runs git, and with it whatever the repository tells git to run.
pub(super) fn add_worktree(context: &Context, job: &str) -> Result<Decision, Denial> {
    if context.role.planning {
        return Err(Denial::WorktreeWhilePlanning);
    }
    if context.permissions == Permissions::Full {
        return Ok(Decision::Allow(Access::Unconfined));
    }

    let mut access = Access::Workspace;
    let mut needed = Vec::new();
    if context.role.sandbox == SandboxKind::None {
        access = Access::Unconfined;
        needed.push(Grant::new(GrantKind::UnconfinedCommand, "git worktree"));
    } else if every_command_asks(context) {
        needed.push(Grant::new(GrantKind::Worktrees, ""));
    }
    let card = Approval {
        subject: job.to_owned(),
        access: access.into(),
        ..Approval::default()
    };
    Ok(ask_unless_granted(context, card, needed))
}

/// Plan mode or tighter permissions may have come since the worktree was made.
pub(super) fn remove_worktree(context: &Context) -> Result<Decision, Denial> {
    refuse_while_planning(context)?;
    let may_be_unconfined =
        context.permissions == Permissions::Full || context.role.sandbox == SandboxKind::None;
    if context.access == Access::Unconfined && !may_be_unconfined {
        return Err(Denial::PermissionsTightened);
    }
    Ok(Decision::Allow(context.access))
}

/// Landlock cannot keep a command from writing `.git/hooks`, which the user's own git would run.
fn every_command_asks(context: &Context) -> bool {
    context.permissions == Permissions::Ask
        || matches!(
            context.role.sandbox,
            SandboxKind::None | SandboxKind::Landlock
        )
}
