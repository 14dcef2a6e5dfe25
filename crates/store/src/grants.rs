//! What is always allowed in each workspace. It changes in the same transaction as the decision
//! that changes it.

use prost::Message;
use protocol::event::Kind;
use protocol::{ANY_DOMAIN, Event, Grant, GrantKind, WorkspaceGrants};
use rusqlite::Connection;

use crate::{Store, StoreError, decode};

impl Store {
    /// Returns the grants of every workspace.
    pub async fn grants(&self) -> Result<Vec<WorkspaceGrants>, StoreError> {
        self.with_connection(|connection| read_all(connection))
            .await
    }

    /// Rewrites each grant of one kind, in every workspace, or deletes it if `change` gives `None`.
    /// Returns all the grants that are left.
    pub async fn change_grants(
        &self,
        kind: GrantKind,
        change: impl Fn(Grant) -> Option<Grant> + Send + 'static,
    ) -> Result<Vec<WorkspaceGrants>, StoreError> {
        self.with_connection(move |connection| {
            let transaction = connection.transaction()?;
            for WorkspaceGrants { workspace, grants } in read_all(&transaction)? {
                for old in grants.iter().filter(|grant| grant.kind() == kind) {
                    match change(old.clone()) {
                        Some(new) => replace(&transaction, &workspace, old, &new)?,
                        None => delete(&transaction, &workspace, old)?,
                    }
                }
            }

            let grants = read_all(&transaction)?;
            transaction.commit()?;
            Ok(grants)
        })
        .await
    }
}

/// Stores what an event grants or revokes. Returns whether it did either.
pub(crate) fn apply(
    connection: &Connection,
    workspace: &str,
    event: &Event,
) -> Result<bool, StoreError> {
    match &event.kind {
        Some(Kind::AskSettled(settled)) => {
            for grant in &settled.granted {
                insert(connection, workspace, grant)?;
            }
            Ok(!settled.granted.is_empty())
        }
        Some(Kind::Revoked(grant)) => {
            delete(connection, workspace, grant)?;
            Ok(true)
        }
        _ => Ok(false),
    }
}

/// Turns each grant of the whole network into one that lets commands reach every domain through
/// the proxy, for the migration to format 7.
pub(crate) fn replace_network_grants(connection: &Connection) -> Result<(), StoreError> {
    let any_domain = Grant::new(GrantKind::CommandDomain, ANY_DOMAIN);
    for WorkspaceGrants { workspace, grants } in read_all(connection)? {
        for old in &grants {
            if old.kind() == GrantKind::Network {
                replace(connection, &workspace, old, &any_domain)?;
            }
        }
    }
    Ok(())
}

pub(crate) fn read_all(connection: &Connection) -> Result<Vec<WorkspaceGrants>, StoreError> {
    let mut statement =
        connection.prepare("SELECT workspace, body FROM grants ORDER BY workspace, rowid")?;
    let mut rows = statement.query([])?;

    let mut all: Vec<WorkspaceGrants> = Vec::new();
    while let Some(row) = rows.next()? {
        let workspace: String = row.get(0)?;
        let grant = decode(row, 1)?;
        match all.last_mut() {
            Some(last) if last.workspace == workspace => last.grants.push(grant),
            _ => all.push(WorkspaceGrants {
                workspace,
                grants: vec![grant],
            }),
        }
    }
    Ok(all)
}

fn insert(connection: &Connection, workspace: &str, grant: &Grant) -> Result<(), StoreError> {
    connection.execute(
        "INSERT OR IGNORE INTO grants VALUES (?, ?)",
        (workspace, grant.encode_to_vec()),
    )?;
    Ok(())
}

fn replace(
    connection: &Connection,
    workspace: &str,
    old: &Grant,
    new: &Grant,
) -> Result<(), StoreError> {
    connection.execute(
        "UPDATE OR REPLACE grants SET body = ? WHERE workspace = ? AND body = ?",
        (new.encode_to_vec(), workspace, old.encode_to_vec()),
    )?;
    Ok(())
}

fn delete(connection: &Connection, workspace: &str, grant: &Grant) -> Result<(), StoreError> {
    connection.execute(
        "DELETE FROM grants WHERE workspace = ? AND body = ?",
        (workspace, grant.encode_to_vec()),
    )?;
    Ok(())
}
