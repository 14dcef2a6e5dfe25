//! The one function that decides, and the rules for starting a call.

mod commands;
mod files;
mod network;
mod outside;

use protocol::{
    Access, Approval, Call, Grant, GrantKind, Permissions, ToolCall, ToolEffect, ToolKind,
    ToolModes,
};

pub use self::network::{agent_domains, is_host_name, reachable_domains};
use crate::rules::{is_allowed_for, is_allowed_while_planning};
use crate::{Context, Decision, Denial, Need, parse_arguments, rules_of};

/// Decides whether `need` is met, waits for the user, or is refused.
pub fn authorize(context: &Context, need: Need<'_>) -> Decision {
    let decision = match need {
        Need::StartCall { call, request } => start_call(context, call, request),
        Need::ChangeGitFile { path } => files::change_git_file(context, path),
        Need::ChangeAgentFile { path } => files::change_agent_file(context, path),
        Need::SaveFile(save) => files::save(context, &save),
        Need::Contact { url, domain } => Ok(network::contact(context, url, domain)),
        Need::Connect(connection) => network::connect(context, connection),
        Need::ConnectAgent {
            connection,
            cards,
            may_ask,
        } => network::connect_agent(context, connection, cards, may_ask),
        Need::AddServer { definition } => add_server(context, definition),
        Need::AddWorktree { job } => commands::add_worktree(context, job),
        Need::RemoveWorktree => commands::remove_worktree(context),
        Need::OutsideCall(request) => outside::request(context, request),
        Need::AllowedOutsideCall(kind) => outside::allowed_call(context, kind),
    };
    decision.unwrap_or_else(Decision::Refuse)
}

fn start_call(context: &Context, call: &ToolCall, request: &Call) -> Result<Decision, Denial> {
    let rules = rules_of(call);
    let role = context.role;
    if rules.effect() == ToolEffect::Unspecified {
        return Err(Denial::UnknownTool(call.name.clone()));
    }
    if role.planning && !is_allowed_while_planning(rules, role.sandbox) {
        return Err(Denial::PlanMode(role.sandbox));
    }
    if request.malformed {
        return Err(Denial::Malformed);
    }
    if !is_allowed_for(rules, role) {
        return Err(Denial::NotForSubagents(call.name.clone()));
    }
    if !role.planning && rules.modes() == ToolModes::Planning {
        return Err(match call.kind() {
            ToolKind::Plan => Denial::NoPlanToSubmit,
            _ => Denial::OnlyWhilePlanning(call.name.clone()),
        });
    }

    if !role.has_plan && rules.modes() == ToolModes::UnderPlan {
        return Err(Denial::OnlyUnderPlan(call.name.clone()));
    }

    Ok(match rules.effect() {
        ToolEffect::RunsCommand => commands::run(context, parse_arguments(request)?)?,
        ToolEffect::Anything => call_unconfined_tool(context, call, request),
        ToolEffect::SavesFile => Decision::Allow(files::access(context.permissions)),
        // The tool asks about each domain as it comes to it.
        ToolEffect::ContactsWeb => Decision::Allow(Access::GrantedOnly),
        ToolEffect::ChangesSession => Decision::Allow(Access::Unspecified),
        // A tool that can change settings asks before it does.
        ToolEffect::Unspecified
        | ToolEffect::Nothing
        | ToolEffect::ReadsFile
        | ToolEffect::AwaitsJob
        | ToolEffect::ChangesSettings => Decision::Allow(Access::ReadOnly),
    })
}

/// Such is every MCP tool: its server runs outside the sandbox, and the server's word that a tool
/// only reads is not taken.
fn call_unconfined_tool(context: &Context, call: &ToolCall, request: &Call) -> Decision {
    let grant = Grant {
        server: call.server.clone(),
        ..Grant::new(GrantKind::Tool, &request.name)
    };
    let lasts_for_session = context.permissions != Permissions::Ask;
    if context.permissions == Permissions::Full
        || (lasts_for_session && context.grants.for_session.contains(&grant))
    {
        return Decision::Allow(Access::Unconfined);
    }

    let arguments: serde_json::Value = parse_arguments(request).unwrap_or_default();
    let card = Approval {
        subject: format!("{} {arguments:#}", request.name),
        access: Access::Unconfined.into(),
        lasts: lasts_for_session,
        ..Approval::default()
    };
    ask_unless_granted(context, card, vec![grant])
}

/// A new server is a program that runs as the user, so it is always asked about.
fn add_server(context: &Context, definition: String) -> Result<Decision, Denial> {
    refuse_while_planning(context)?;
    if context.grants.for_call.is_some() {
        return Ok(Decision::Allow(Access::Unconfined));
    }
    Ok(Decision::Ask(Approval {
        subject: definition,
        access: Access::Unconfined.into(),
        needs_full_control: true,
        ..Approval::default()
    }))
}

fn refuse_while_planning(context: &Context) -> Result<(), Denial> {
    if context.role.planning {
        return Err(Denial::PlanMode(context.role.sandbox));
    }
    Ok(())
}

/// Allows the card's access if the user has given all of `needed`, and shows the card otherwise.
fn ask_unless_granted(context: &Context, card: Approval, mut needed: Vec<Grant>) -> Decision {
    let grants = &context.grants;
    let access = card.access();
    if needed.iter().all(|grant| grants.cover(grant, access)) {
        return Decision::Allow(access);
    }
    needed.retain(|grant| !grants.for_workspace.contains(grant));
    Decision::Ask(Approval {
        grants: needed,
        ..card
    })
}
