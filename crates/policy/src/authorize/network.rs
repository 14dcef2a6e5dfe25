//! The rules for reaching a domain, with `WebFetch` or from a sandboxed command.

use std::net::Ipv6Addr;

use protocol::{
    Access, Approval, Contact, Grant, GrantKind, HeldConnection, matches_domain, shorten,
};

use super::ask_unless_granted;
use crate::{AgentConnections, Context, Decision, Denial};

/// The limit on the cards of one command, or of an outside agent's run, so that neither can wear
/// the user down.
const CARDS_PER_COMMAND: usize = 20;

/// DNS has no longer name.
const NAME_BYTES: usize = 253;

/// Says whether `domain` names one host: by a name in lower case with no final dot, or by an
/// address. An IPv6 address is in brackets.
///
/// What a card allows is later read as a pattern, so a card must never be about `*.com`.
pub fn is_host_name(domain: &str) -> bool {
    if let Some(rest) = domain.strip_prefix('[') {
        let address = rest.strip_suffix(']').unwrap_or_default();
        return address.parse::<Ipv6Addr>().is_ok();
    }

    let is_label = |label: &str| {
        let mut bytes = label.bytes();
        !label.is_empty()
            && bytes.all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
    };
    domain.len() <= NAME_BYTES && domain.split('.').all(is_label)
}

/// Returns the patterns of the domains that a command may reach with no card.
pub fn reachable_domains(context: &Context) -> Vec<String> {
    if is_offline(context) {
        return Vec::new();
    }

    granted_domains(context, &context.connections.allowed)
}

/// Returns the patterns of the domains, besides its own, that a confined agent may reach with no
/// card. Its research needs the network, so what is always granted holds while it plans too.
pub fn agent_domains(context: &Context, cards: &AgentConnections) -> Vec<String> {
    granted_domains(context, &cards.allowed)
}

fn granted_domains(context: &Context, allowed_once: &[String]) -> Vec<String> {
    let mut domains = allowed_once.to_vec();
    if !context.role.planning {
        domains.splice(..0, context.grants.for_plan.domains.clone());
    }
    for grant in &context.grants.for_workspace {
        if grant.kind() == GrantKind::CommandDomain {
            domains.push(grant.subject.clone());
        }
    }
    domains
}

/// Each new domain is asked about at every level of permissions, since a URL can carry data out.
pub(super) fn contact(context: &Context, url: &str, domain: &str) -> Decision {
    let name = domain.strip_suffix('.').unwrap_or(domain);
    let is_one_host = is_host_name(name);
    let grants = &context.grants;
    // The grant of every domain is for commands alone, so only this very name counts.
    let always = Grant::new(GrantKind::CommandDomain, name);
    if is_one_host && (grants.for_plan.has_domain(name) || grants.for_workspace.contains(&always)) {
        return Decision::Allow(Access::Unspecified);
    }

    let card = Approval {
        subject: url.to_owned(),
        is_for_plan: is_one_host && context.role.has_plan && !context.role.planning,
        ..Approval::default()
    };
    ask_unless_granted(context, card, vec![Grant::new(GrantKind::Domain, domain)])
}

/// A connection to a domain that nobody has allowed waits on a card, while its command goes on.
pub(super) fn connect(context: &Context, connection: HeldConnection) -> Result<Decision, Denial> {
    let domain = connection.domain.clone();
    if !is_host_name(&domain) {
        return Err(Denial::NotADomain(shorten(&domain, NAME_BYTES)));
    }
    if is_offline(context) {
        return Err(Denial::NetworkWhilePlanning(domain));
    }

    let mut patterns = reachable_domains(context).into_iter();
    if patterns.any(|pattern| matches_domain(&pattern, &domain)) {
        return Ok(Decision::Allow(context.access));
    }

    let cards = &context.connections;
    match cards.denied.clone() {
        Some(denied) if denied == domain => return Err(Denial::DomainDenied(domain)),
        Some(denied) => return Err(Denial::OtherDomainDenied { domain, denied }),
        None => {}
    }
    if cards.settled >= CARDS_PER_COMMAND {
        return Err(Denial::TooManyDomains {
            domain,
            cards: CARDS_PER_COMMAND,
        });
    }

    Ok(Decision::Ask(connection_card(context, connection)))
}

/// An agent has many things to do, so one denial does not close its other domains.
pub(super) fn connect_agent(
    context: &Context,
    connection: HeldConnection,
    cards: &AgentConnections,
    may_ask: bool,
) -> Result<Decision, Denial> {
    let domain = connection.domain.clone();
    if !is_host_name(&domain) {
        return Err(Denial::NotADomain(shorten(&domain, NAME_BYTES)));
    }
    let mut patterns = agent_domains(context, cards).into_iter();
    if patterns.any(|pattern| matches_domain(&pattern, &domain)) {
        return Ok(Decision::Allow(Access::Workspace));
    }
    if cards.denied.contains(&domain) {
        return Err(Denial::DomainDenied(domain));
    }
    if cards.settled >= CARDS_PER_COMMAND {
        return Err(Denial::TooManyAgentDomains {
            domain,
            cards: CARDS_PER_COMMAND,
        });
    }
    if !may_ask {
        return Err(Denial::NoCallOpen(domain));
    }
    Ok(Decision::Ask(connection_card(context, connection)))
}

fn connection_card(context: &Context, connection: HeldConnection) -> Approval {
    let server = Contact {
        domain: connection.domain.clone(),
        port: connection.port,
        is_refused: false,
    };
    Approval {
        subject: server.to_string(),
        grants: vec![Grant::new(GrantKind::CommandDomain, &connection.domain)],
        connection: Some(connection),
        is_for_plan: context.role.has_plan,
        ..Approval::default()
    }
}

/// A command that was started in plan mode stays in it.
fn is_offline(context: &Context) -> bool {
    context.role.planning || context.access == Access::ReadOnly
}
