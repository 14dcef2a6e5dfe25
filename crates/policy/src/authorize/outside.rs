//! The rules for an outside agent, which runs its own tools and asks before some calls.

use protocol::{Access, Amendment, Approval, Grant, GrantKind, Permissions, ToolEffect, ToolKind};

use crate::{Context, Decision, Denial, OutsideRequest, rules_of_kind};

/// Besides the names that start with a dot, these hold an agent's own permissions.
const SETTINGS_FILES: [&str; 2] = ["opencode.json", "opencode.jsonc"];

/// While planning, an edit is always refused.
pub(super) fn request(context: &Context, request: OutsideRequest) -> Result<Decision, Denial> {
    refuse_edit_while_planning(context, request.kind)?;
    if context.is_agent_confined {
        request_of_confined(context, request)
    } else {
        request_of_unconfined(context, request)
    }
}

/// What the sandbox confines needs no card, just as for the host's own agent.
fn request_of_confined(context: &Context, request: OutsideRequest) -> Result<Decision, Denial> {
    if is_edit(request.kind) {
        return edit_of_confined(context, request);
    }
    let planning = context.role.planning;
    let asks_for_everything = context.permissions == Permissions::Ask;
    let is_allowed = match request.kind {
        ToolKind::Shell => planning || !asks_for_everything || has_command_grant(context, &request),
        ToolKind::Read | ToolKind::Search => planning || !asks_for_everything,
        // The proxy asks about a page's domain, and a subagent asks about its own calls.
        ToolKind::Fetch | ToolKind::Agent => !asks_for_everything,
        // Another tool may act through a server, where the sandbox has no say.
        _ => !planning && context.permissions == Permissions::Full,
    };
    if is_allowed {
        return Ok(Decision::Allow(Access::Workspace));
    }
    let mut grants = Vec::new();
    if request.kind == ToolKind::Shell {
        grants.push(Grant::new(GrantKind::Command, &request.approval.subject));
    }
    Ok(Decision::Ask(Approval {
        access: Access::Workspace.into(),
        grants,
        ..request.approval
    }))
}

/// An edit whose files are not known is like a command: the scan after it finds what it changed.
fn edit_of_confined(context: &Context, request: OutsideRequest) -> Result<Decision, Denial> {
    if request.names_protected_file {
        return Err(Denial::ProtectedFile);
    }
    let mut unplanned = request.files;
    unplanned.retain(|path| {
        context
            .fence
            .as_ref()
            .is_some_and(|fence| !fence.contains(path))
    });
    if unplanned.is_empty() && context.permissions != Permissions::Ask {
        return Ok(Decision::Allow(Access::Workspace));
    }
    let mut card = request.approval;
    if !unplanned.is_empty() {
        card.amendment = Some(Amendment {
            paths: unplanned,
            ..Amendment::default()
        });
    }
    Ok(Decision::Ask(card))
}

/// A command that may always run with no sandbox may run in one too.
fn has_command_grant(context: &Context, request: &OutsideRequest) -> bool {
    let kinds = [GrantKind::Command, GrantKind::UnconfinedCommand];
    let mut grants = kinds
        .into_iter()
        .map(|kind| Grant::new(kind, &request.approval.subject));
    grants.any(|grant| context.grants.for_workspace.contains(&grant))
}

/// While such an agent plans, only the user can let a call through.
fn request_of_unconfined(context: &Context, request: OutsideRequest) -> Result<Decision, Denial> {
    let mut grants = Vec::new();
    if !context.role.planning {
        if request.kind == ToolKind::Shell {
            let command = &request.approval.subject;
            grants.push(Grant::new(GrantKind::UnconfinedCommand, command));
        }
        if is_allowed_while_working(context, &request, &grants) {
            return Ok(Decision::Allow(Access::Unconfined));
        }
    }
    Ok(Decision::Ask(Approval {
        access: Access::Unconfined.into(),
        grants,
        ..request.approval
    }))
}

/// Plan mode may have come on while the user was deciding.
pub(super) fn allowed_call(context: &Context, kind: ToolKind) -> Result<Decision, Denial> {
    refuse_edit_while_planning(context, kind)?;
    Ok(Decision::Allow(Access::Unconfined))
}

fn is_allowed_while_working(context: &Context, request: &OutsideRequest, grants: &[Grant]) -> bool {
    match context.permissions {
        Permissions::Full => true,
        Permissions::Workspace if is_edit(request.kind) => {
            !request.files.is_empty() && request.files.iter().all(|path| is_ordinary(path))
        }
        _ => grants
            .iter()
            .any(|grant| context.grants.for_workspace.contains(grant)),
    }
}

fn refuse_edit_while_planning(context: &Context, kind: ToolKind) -> Result<(), Denial> {
    if context.role.planning && is_edit(kind) {
        return Err(Denial::OutsidePlanMode);
    }
    Ok(())
}

fn is_edit(kind: ToolKind) -> bool {
    rules_of_kind(kind).effect() == ToolEffect::SavesFile
}

/// By editing git's hooks or its own settings, an agent could have commands run unasked.
fn is_ordinary(path: &str) -> bool {
    path.split('/').all(|name| {
        let is_settings = SETTINGS_FILES
            .iter()
            .any(|file| file.eq_ignore_ascii_case(name));
        !name.starts_with('.') && !is_settings
    })
}
