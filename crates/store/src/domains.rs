//! The domains that the user has allowed on this machine, of which a planning model is told.
//!
//! The list grants nothing. It changes in the same transaction as the decision that changes it.

use protocol::event::Kind;
use protocol::{
    ANY_DOMAIN, Approval, Ask, AskSettled, Decision, Event, Grant, GrantKind, PlanStatus,
};
use rusqlite::{Connection, OptionalExtension};

use crate::{Store, StoreError, decode, grants};

/// How many domains are listed.
const LISTED: u32 = 50;

/// How many rows are kept. A domain has one for each session that allowed it.
const KEPT_ROWS: u32 = 5000;

/// Stands for the session in the row of a domain that is always allowed. Like its grant, such a row
/// outlives the session.
const NO_SESSION: &str = "";

impl Store {
    /// Returns the 50 domains that were allowed last, newest first.
    pub async fn known_domains(&self) -> Result<Vec<String>, StoreError> {
        self.with_connection(|connection| {
            let mut statement = connection.prepare_cached(
                "SELECT domain FROM known_domains GROUP BY domain ORDER BY max(id) DESC LIMIT ?",
            )?;
            let domains = statement.query_map([LISTED], |row| row.get(0))?;
            Ok(domains.collect::<Result<_, _>>()?)
        })
        .await
    }
}

/// Takes in the decisions among the events of one commit, which must be stored already.
///
/// A contract is logged again at every change, in a fork too, so it counts only beside a decision.
pub(crate) fn apply(
    connection: &Connection,
    session_id: &str,
    events: &[Event],
) -> Result<(), StoreError> {
    for event in events {
        match &event.kind {
            Some(Kind::PlanMarked(marked)) => {
                let status = marked.marker.as_ref().map(|marker| marker.status());
                if status == Some(PlanStatus::Approved) {
                    remember(connection, session_id, granted_to_plan(events))?;
                }
            }
            Some(Kind::AskSettled(settled)) => {
                if settled.verdict().decision() == Decision::Execute
                    && let Some(approval) = stored_approval(connection, session_id, settled)?
                {
                    let allowed = allowed_by(&approval, granted_to_plan(events));
                    remember(connection, session_id, &allowed)?;
                }
                remember(connection, NO_SESSION, &domains_of(&settled.granted))?;
            }
            Some(Kind::Revoked(grant)) if is_for_domain(grant) => {
                let query = "DELETE FROM known_domains WHERE domain = ?";
                connection.execute(query, [&grant.subject])?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// Starts the list with the domains that are always allowed, for the migration that adds it.
pub(crate) fn seed_from_grants(connection: &Connection) -> Result<(), StoreError> {
    for workspace in grants::read_all(connection)? {
        remember(connection, NO_SESSION, &domains_of(&workspace.grants))?;
    }
    Ok(())
}

/// Returns the domains that the last contract among the events is granted.
fn granted_to_plan(events: &[Event]) -> &[String] {
    let contract = events.iter().rev().find_map(|event| match &event.kind {
        Some(Kind::ContractSet(contract)) => Some(contract),
        _ => None,
    });
    match contract.and_then(|contract| contract.access.as_ref()?.granted.as_ref()) {
        Some(granted) => &granted.domains,
        None => &[],
    }
}

/// Returns the domains that the user allowed by allowing this approval.
fn allowed_by(approval: &Approval, granted_to_plan: &[String]) -> Vec<String> {
    let mut domains = domains_of(&approval.grants);
    if let Some(connection) = &approval.connection {
        domains.push(connection.domain.clone());
    }
    if let Some(request) = &approval.request
        && let Some(uses) = &request.uses
    {
        // An app that cannot show access allows the request without granting its domains.
        let requested = uses.domains.iter();
        let granted = requested.filter(|domain| granted_to_plan.contains(domain));
        domains.extend(granted.cloned());
    }
    domains
}

/// Reads the approval that was settled from the log. A question has none.
fn stored_approval(
    connection: &Connection,
    session_id: &str,
    settled: &AskSettled,
) -> Result<Option<Approval>, StoreError> {
    let ask = Ask {
        marker: settled.marker.clone(),
        ..Ask::default()
    };
    let event = connection
        .prepare_cached("SELECT body FROM events WHERE session_id = ? AND sequence = ?")?
        .query_row((session_id, ask.sequence() as i64), |row| {
            Ok(decode::<Event>(row, 0))
        })
        .optional()?;

    // The list is only advice, so a damaged event must not fail the user's decision.
    match event.and_then(|event| event.ok()?.kind) {
        Some(Kind::Asked(ask)) => Ok(ask.approval().cloned()),
        _ => Ok(None),
    }
}

fn domains_of(grants: &[Grant]) -> Vec<String> {
    let for_domains = grants.iter().filter(|grant| is_for_domain(grant));
    for_domains.map(|grant| grant.subject.clone()).collect()
}

fn is_for_domain(grant: &Grant) -> bool {
    matches!(grant.kind(), GrantKind::Domain | GrantKind::CommandDomain)
}

/// Makes the domains the newest, and drops the oldest rows if there are too many.
fn remember(
    connection: &Connection,
    session_id: &str,
    domains: &[String],
) -> Result<(), StoreError> {
    if domains.is_empty() {
        return Ok(());
    }

    let mut insert = connection
        .prepare_cached("REPLACE INTO known_domains (domain, session_id) VALUES (?, ?)")?;
    for domain in domains.iter().filter(|domain| *domain != ANY_DOMAIN) {
        insert.execute((domain, session_id))?;
    }
    connection.execute(
        "DELETE FROM known_domains
         WHERE id <= (SELECT id FROM known_domains ORDER BY id DESC LIMIT 1 OFFSET ?)",
        [KEPT_ROWS],
    )?;
    Ok(())
}
