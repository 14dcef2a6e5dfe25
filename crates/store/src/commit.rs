//! Appending to a session's log. All that follows from the events changes in the same transaction.

use protocol::{Attachment, Event, SessionId, WorkspaceGrants};
use rusqlite::Connection;

use crate::{
    LogCopy, Store, StoreError, StoredReceipt, StoredSummary, attachments, domains, events, grants,
    log_copy, receipts, search, states, summaries,
};

/// Everything that one input changes. It is stored whole, or not at all.
pub struct Commit {
    pub session_id: SessionId,
    /// The workspace to which any grants in the events belong.
    pub workspace: String,
    pub events: Vec<Event>,
    /// The session's line in the list, if that has changed.
    pub summary: Option<StoredSummary>,
    /// The state after the events, when it is due to be saved.
    pub saved_state: Option<Vec<u8>>,
    pub records: CommandRecords,
}

/// What a command stores besides its events. Other inputs store none of this.
#[derive(Default)]
pub struct CommandRecords {
    pub receipt: Option<StoredReceipt>,
    /// The attachments that are new to the session, with their data.
    pub attachments: Vec<Attachment>,
    /// For a fork: the part of its source's log that comes before the events.
    pub log_copy: Option<LogCopy>,
}

impl Store {
    /// Stores a commit, and returns once it is on disk.
    ///
    /// If the grants change, `publish_grants` gets them all before any other commit can be made.
    pub async fn commit(
        &self,
        commit: Commit,
        publish_grants: impl FnOnce(Vec<WorkspaceGrants>) + Send + 'static,
    ) -> Result<(), StoreError> {
        self.with_connection(move |connection| {
            let transaction = connection.transaction()?;
            let changed_grants = write(&transaction, commit)?;
            transaction.commit()?;

            if let Some(grants) = changed_grants {
                publish_grants(grants);
            }
            Ok(())
        })
        .await
    }
}

/// Writes all of a commit. Returns the grants of every workspace, if it has changed any.
fn write(
    connection: &Connection,
    mut commit: Commit,
) -> Result<Option<Vec<WorkspaceGrants>>, StoreError> {
    let session_id = commit.session_id.as_str();
    let records = commit.records;

    if let Some(copy) = records.log_copy {
        log_copy::copy_log(connection, session_id, copy)?;
    }

    let mut are_grants_changed = false;
    for event in &mut commit.events {
        are_grants_changed |= grants::apply(connection, &commit.workspace, event)?;
        events::insert(connection, session_id, event)?;
    }
    domains::apply(connection, session_id, &commit.events)?;
    search::index_new_events(connection, session_id, &commit.events)?;

    for attachment in &records.attachments {
        attachments::insert(connection, session_id, attachment)?;
    }
    if let Some(receipt) = &records.receipt {
        receipts::insert(connection, receipt)?;
    }
    if let Some(saved_state) = &commit.saved_state {
        states::save(connection, session_id, saved_state)?;
    }
    if let Some(summary) = &commit.summary {
        summaries::save(connection, session_id, summary)?;
    }

    if !are_grants_changed {
        return Ok(None);
    }
    Ok(Some(grants::read_all(connection)?))
}
