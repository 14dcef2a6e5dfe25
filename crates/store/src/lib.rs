//! The host's SQLite database: sessions' event logs, and all that the host keeps about itself.
//!
//! [`Store`] is the only way in. It has one connection, which it uses on a blocking thread. A
//! commit is one transaction, but a long log is read in batches, with other work between them.
//! `migrations/` describes the tables.
//!
//! This crate is internal, and its interface may change in any release.

mod attachments;
mod backup;
mod commit;
mod deletion;
mod devices;
mod domains;
mod error;
mod events;
mod grants;
mod leftovers;
mod log_copy;
pub mod messages;
mod open;
mod receipts;
mod search;
mod settings;
mod states;
mod summaries;

use std::fs::File;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use rusqlite::{Connection, Row};

pub use self::commit::{CommandRecords, Commit};
pub use self::devices::{DeviceChange, PairedDevice};
pub use self::error::{StoreError, UnusableStore};
pub use self::events::Details;
pub use self::log_copy::LogCopy;
pub use self::open::database_format;
pub use self::receipts::StoredReceipt;
pub use self::settings::{Setting, StoredModel};
pub use self::summaries::StoredSummary;

/// An open database. Its clones share one connection.
#[derive(Clone)]
pub struct Store {
    shared: Arc<Shared>,
}

struct Shared {
    connection: Mutex<Connection>,
    /// The database's own file. Closing any handle on it would release SQLite's locks, so this one
    /// is opened once, and is dropped after the connection.
    file: File,
    /// One scrub runs at a time.
    scrubbing: tokio::sync::Mutex<()>,
}

impl Store {
    fn new(connection: Connection, file: File) -> Self {
        let shared = Shared {
            connection: Mutex::new(connection),
            file,
            scrubbing: tokio::sync::Mutex::default(),
        };
        Self {
            shared: Arc::new(shared),
        }
    }

    /// Runs `work` on a blocking thread, while nothing else uses the connection.
    async fn with_connection<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let shared = self.shared.clone();
        let task = tokio::task::spawn_blocking(move || {
            let mut connection = shared
                .connection
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            work(&mut connection)
        });
        task.await.map_err(io::Error::from)?
    }
}

/// Decodes the protobuf message in a column.
fn decode<T: prost::Message + Default>(row: &Row<'_>, column: usize) -> Result<T, StoreError> {
    let bytes: Vec<u8> = row.get(column)?;
    Ok(T::decode(bytes.as_slice())?)
}

/// Decodes the protobuf message in a column that may be null.
fn decode_optional<T: prost::Message + Default>(
    row: &Row<'_>,
    column: usize,
) -> Result<Option<T>, StoreError> {
    let Some(bytes) = row.get::<_, Option<Vec<u8>>>(column)? else {
        return Ok(None);
    };
    Ok(Some(T::decode(bytes.as_slice())?))
}
