//! What is always allowed in each workspace. It changes in the same transaction as the decision that changes it.

use prost::Message;
use protocol::event::Kind;
use protocol::{Event, Grant, GrantKind, WorkspaceGrants};
use rusqlite::Connection;

use super::{Store, StoreError, decode};

/// Whether the event changed anything.
pub(super) fn project(
    connection: &Connection,
    workspace: &str,
    event: &Event,
) -> Result<bool, StoreError> {
    let (statement, grants) = match &event.kind {
        Some(Kind::AskSettled(settled)) => (
            "INSERT OR IGNORE INTO grants VALUES (?, ?)",
            &settled.granted[..],
        ),
        Some(Kind::Revoked(grant)) => (
            "DELETE FROM grants WHERE workspace = ? AND body = ?",
            std::slice::from_ref(grant),
        ),
        _ => return Ok(false),
    };
    for grant in grants {
        connection.execute(statement, (workspace, grant.encode_to_vec()))?;
    }
    Ok(!grants.is_empty())
}

pub(super) fn all(connection: &Connection) -> Result<Vec<WorkspaceGrants>, StoreError> {
    let mut statement =
        connection.prepare("SELECT workspace, body FROM grants ORDER BY workspace, rowid")?;
    let (mut rows, mut all) = (statement.query([])?, Vec::<WorkspaceGrants>::new());
    while let Some(row) = rows.next()? {
        let (workspace, grant): (String, _) = (row.get(0)?, decode(row, 1)?);
        match all.last_mut().filter(|last| last.workspace == workspace) {
            Some(last) => last.grants.push(grant),
            None => all.push(WorkspaceGrants {
                workspace,
                grants: vec![grant],
            }),
        }
    }
    Ok(all)
}

impl Store {
    pub async fn grants(&self) -> Result<Vec<WorkspaceGrants>, StoreError> {
        self.with(|connection| all(connection)).await
    }

    /// Rewrites or drops each grant of one kind, in every workspace. Gives all that are left.
    pub async fn change_grants(
        &self,
        kind: GrantKind,
        change: impl Fn(Grant) -> Option<Grant> + Send + 'static,
    ) -> Result<Vec<WorkspaceGrants>, StoreError> {
        self.with(move |connection| {
            let transaction = connection.transaction()?;
            for WorkspaceGrants { workspace, grants } in all(&transaction)? {
                for old in grants.into_iter().filter(|grant| grant.kind() == kind) {
                    let body = old.encode_to_vec();
                    match change(old) {
                        Some(new) => transaction.execute(
                            "UPDATE OR REPLACE grants SET body = ? WHERE workspace = ? AND body = ?",
                            (new.encode_to_vec(), &workspace, body),
                        )?,
                        None => transaction
                            .execute("DELETE FROM grants WHERE workspace = ? AND body = ?", (&workspace, body))?,
                    };
                }
            }
            let grants = all(&transaction)?;
            transaction.commit()?;
            Ok(grants)
        })
        .await
    }
}
