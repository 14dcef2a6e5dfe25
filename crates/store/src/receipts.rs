//! Each command's first outcome, which a repeat of the command gets again.

use prost::Message;
use protocol::Receipt;
use rusqlite::{Connection, Row};

use crate::{Store, StoreError, decode};

/// A receipt, with what tells a repeat of its command from another command with the same id.
pub struct StoredReceipt {
    /// The SHA-256 of the command.
    pub digest: Vec<u8>,
    pub receipt: Receipt,
}

impl Store {
    /// Returns the receipt of the command with this id, if there has been one.
    pub async fn receipt(&self, command_id: &str) -> Result<Option<StoredReceipt>, StoreError> {
        let command_id = command_id.to_owned();
        self.with_connection(move |connection| {
            connection
                .prepare_cached("SELECT digest, body FROM receipts WHERE command_id = ?")?
                .query_and_then([command_id], read_row)?
                .next()
                .transpose()
        })
        .await
    }
}

fn read_row(row: &Row<'_>) -> Result<StoredReceipt, StoreError> {
    Ok(StoredReceipt {
        digest: row.get(0)?,
        receipt: decode(row, 1)?,
    })
}

pub(crate) fn insert(connection: &Connection, stored: &StoredReceipt) -> Result<(), StoreError> {
    let StoredReceipt { digest, receipt } = stored;
    connection
        .prepare_cached("INSERT INTO receipts VALUES (?, ?, ?)")?
        .execute((&receipt.command_id, digest, receipt.encode_to_vec()))?;
    Ok(())
}
