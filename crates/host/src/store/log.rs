//! Sessions in the database: their events, receipts and summaries.

use prost::Message;
use protocol::{Attachment, Event, Receipt, SessionId, SessionSummary, WorkspaceGrants};
use rusqlite::{Connection, params};

use super::{Copy, Store, StoreError, attachments, decode, grants, library, search, states};

/// Everything that one input changes. It is stored whole, or not at all.
pub(crate) struct Commit {
    pub session_id: SessionId,
    pub workspace: String,
    pub events: Vec<Event>,
    /// With whether the session is active.
    pub summary: Option<(SessionSummary, bool)>,
    /// The state after the events, when it is due to be saved.
    pub saved: Option<Vec<u8>>,
    pub cause: Cause,
}

/// What a command adds to its events.
#[derive(Default)]
pub(crate) struct Cause {
    /// With the digest of the command.
    pub receipt: Option<(Vec<u8>, Receipt)>,
    /// With their data.
    pub attachments: Vec<Attachment>,
    pub copy: Option<Copy>,
}

impl Store {
    /// If the grants change, `publish` gets them all, before any other commit can be made.
    pub async fn commit(
        &self,
        Commit {
            session_id,
            workspace,
            mut events,
            summary,
            saved,
            cause:
                Cause {
                    receipt,
                    attachments,
                    copy,
                },
        }: Commit,
        publish: impl FnOnce(Vec<WorkspaceGrants>) + Send + 'static,
    ) -> Result<(), StoreError> {
        self.with(move |connection| {
            let (transaction, id) = (connection.transaction()?, session_id.as_str());
            let mut are_grants_changed = false;
            copy.map(|copy| library::copy(&transaction, id, copy))
                .transpose()?;
            for event in &mut events {
                are_grants_changed |= grants::project(&transaction, &workspace, event)?;
                insert_event(&transaction, id, event)?;
            }
            search::project(&transaction, id, &events)?;
            attachments
                .iter()
                .try_for_each(|attachment| attachments::insert(&transaction, id, attachment))?;
            receipt
                .map(|receipt| insert_receipt(&transaction, receipt))
                .transpose()?;
            saved
                .map(|saved| states::save(&transaction, id, &saved))
                .transpose()?;
            if let Some((summary, is_active)) = summary {
                let values = params![id, is_active, summary.changed_at, summary.encode_to_vec()];
                transaction
                    .prepare_cached("REPLACE INTO sessions VALUES (?, ?, ?, ?)")?
                    .execute(values)?;
            }
            let grants = are_grants_changed
                .then(|| grants::all(&transaction))
                .transpose()?;
            transaction.commit()?;
            if let Some(grants) = grants {
                publish(grants);
            }
            Ok(())
        })
        .await
    }

    pub async fn receipt(
        &self,
        command_id: String,
    ) -> Result<Option<(Vec<u8>, Receipt)>, StoreError> {
        self.with(move |connection| {
            let mut statement = connection
                .prepare_cached("SELECT digest, body FROM receipts WHERE command_id = ?")?;
            statement
                .query_and_then([command_id], |row| Ok((row.get(0)?, decode(row, 1)?)))?
                .next()
                .transpose()
        })
        .await
    }

    /// Newest first.
    pub async fn summaries(&self) -> Result<Vec<SessionSummary>, StoreError> {
        self.select_summaries("SELECT summary FROM sessions ORDER BY changed_at DESC")
            .await
    }

    pub async fn summary(&self, id: String) -> Result<Option<SessionSummary>, StoreError> {
        self.with(|connection| {
            let mut statement =
                connection.prepare_cached("SELECT summary FROM sessions WHERE session_id = ?")?;
            statement
                .query_and_then([id], |row| decode(row, 0))?
                .next()
                .transpose()
        })
        .await
    }

    /// The sessions that have a run or a job.
    pub async fn active_sessions(&self) -> Result<Vec<SessionSummary>, StoreError> {
        self.select_summaries("SELECT summary FROM sessions WHERE is_active")
            .await
    }

    async fn select_summaries(
        &self,
        query: &'static str,
    ) -> Result<Vec<SessionSummary>, StoreError> {
        self.with(|connection| {
            connection
                .prepare_cached(query)?
                .query_and_then([], |row| decode(row, 0))?
                .collect()
        })
        .await
    }
}

/// Takes its detail.
pub(super) fn insert_event(
    connection: &Connection,
    id: &str,
    event: &mut Event,
) -> Result<(), StoreError> {
    let sequence = event.sequence as i64;
    if let Some(detail) = event.detail.take() {
        connection
            .prepare_cached("INSERT INTO details VALUES (?, ?, ?)")?
            .execute((id, sequence, detail.encode_to_vec()))?;
    }
    Ok(connection
        .prepare_cached("INSERT INTO events VALUES (?, ?, ?)")?
        .execute((id, sequence, event.encode_to_vec()))
        .map(drop)?)
}

pub(super) fn insert_receipt(
    connection: &Connection,
    (digest, receipt): (Vec<u8>, Receipt),
) -> Result<(), StoreError> {
    let values = params![receipt.command_id, digest, receipt.encode_to_vec()];
    Ok(connection
        .prepare_cached("INSERT INTO receipts VALUES (?, ?, ?)")?
        .execute(values)
        .map(drop)?)
}
