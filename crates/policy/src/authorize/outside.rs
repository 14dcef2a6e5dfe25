//! The rules for an outside agent, which runs its own tools and asks before some calls.

use protocol::{Access, Approval, Grant, GrantKind, Permissions, ToolEffect, ToolKind};

use crate::{Context, Decision, Denial, OutsideRequest, rules_of_kind};

/// Besides the names that start with a dot, these hold an agent's own permissions.
const SETTINGS_FILES: [&str; 2] = ["opencode.json", "opencode.jsonc"];

/// While planning, an edit is refused and only the user can let any other call through.
pub(super) fn request(context: &Context, request: OutsideRequest) -> Result<Decision, Denial> {
    refuse_edit_while_planning(context, request.kind)?;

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
