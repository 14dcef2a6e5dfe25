//! IndexedDB, as a map from keys to bytes. `storage.rs` says what the keys are.
//!
//! Each answer from IndexedDB waits for whatever the page is drawing, so a transaction makes all of
//! its requests at once where it can.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use futures::FutureExt;
use futures::future::{LocalBoxFuture, Shared, try_join};
use idb::{KeyRange, ObjectStore, Query, Transaction, TransactionMode};
use js_sys::Uint8Array;
use wasm_bindgen::JsValue;

const NAME: &str = "countersign";
const STORE: &str = "records";

/// The browser refused to read or write. The user is told the same whatever the cause was.
pub struct StorageError;

impl From<idb::Error> for StorageError {
    fn from(_: idb::Error) -> Self {
        Self
    }
}

/// The database that all hosts share.
pub struct Database(RefCell<Connection>);

/// A connection that is open, is being opened, or could not be. Those who wait for it go on in the
/// order in which they came, so their transactions keep their order.
type Connection = Shared<LocalBoxFuture<'static, Option<Rc<idb::Database>>>>;

impl Database {
    pub async fn open() -> Result<Self, StorageError> {
        let connection = connect();
        connection.clone().await.ok_or(StorageError)?;
        Ok(Self(RefCell::new(connection)))
    }

    pub async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, StorageError> {
        let (_transaction, store) = self.begin(TransactionMode::ReadOnly).await?;
        let value = store.get(JsValue::from(key))?.await?;
        Ok(value.as_ref().map(to_bytes))
    }

    pub async fn keys(&self) -> Result<Vec<String>, StorageError> {
        let (_transaction, store) = self.begin(TransactionMode::ReadOnly).await?;
        let keys = store.get_all_keys(None, None)?.await?;
        Ok(keys.iter().filter_map(JsValue::as_string).collect())
    }

    /// Returns the records whose keys start with `prefix`, by the rest of their keys.
    pub async fn scan(&self, prefix: &str) -> Result<BTreeMap<String, Vec<u8>>, StorageError> {
        let (_transaction, store) = self.begin(TransactionMode::ReadOnly).await?;
        let last = format!("{prefix}\u{ffff}");
        let range = Query::from(KeyRange::bound(&prefix.into(), &last.into(), None, None)?);
        let keys = store.get_all_keys(Some(range.clone()), None)?;
        let values = store.get_all(Some(range), None)?;
        let (keys, values) = try_join(keys.into_future(), values.into_future()).await?;

        let mut records = BTreeMap::new();
        for (key, value) in keys.iter().zip(&values) {
            let key = key.as_string().unwrap_or_default();
            if let Some(rest) = key.strip_prefix(prefix) {
                records.insert(rest.to_owned(), to_bytes(value));
            }
        }
        Ok(records)
    }

    /// Writes all of the records, or none. An empty value deletes its record.
    pub async fn write(&self, records: &[(String, Vec<u8>)]) -> Result<(), StorageError> {
        let (transaction, store) = self.begin(TransactionMode::ReadWrite).await?;
        for (key, value) in records {
            if set(&store, key, value).is_err() {
                let _ = transaction.abort();
                return Err(StorageError);
            }
        }
        commit(transaction).await
    }

    /// Returns the value of a record, which becomes `first_value` unless it has one of that size.
    pub async fn get_or_insert<const SIZE: usize>(
        &self,
        key: &str,
        first_value: [u8; SIZE],
    ) -> Result<[u8; SIZE], StorageError> {
        let (transaction, store) = self.begin(TransactionMode::ReadWrite).await?;
        if let Some(stored) = store.get(JsValue::from(key))?.await?
            && let Ok(value) = to_bytes(&stored).try_into()
        {
            return Ok(value);
        }

        set(&store, key, &first_value)?;
        commit(transaction).await?;
        Ok(first_value)
    }

    /// Begins a transaction. If the browser has closed the connection, as iOS does to a page in the
    /// background, a new one is opened.
    async fn begin(
        &self,
        mode: TransactionMode,
    ) -> Result<(Transaction, ObjectStore), StorageError> {
        let tried = self.connection();
        if let Ok(begun) = begin_on(tried.clone(), mode).await {
            return Ok(begun);
        }
        // Another task may have replaced it already.
        if self.connection().ptr_eq(&tried) {
            *self.0.borrow_mut() = connect();
        }
        begin_on(self.connection(), mode).await
    }

    fn connection(&self) -> Connection {
        self.0.borrow().clone()
    }
}

fn connect() -> Connection {
    let opening = idb::Database::builder(NAME)
        .version(client::BROWSER_FORMAT)
        .add_object_store(ObjectStore::builder(STORE))
        .build();
    let connection = async { opening.await.ok().map(Rc::new) };
    connection.boxed_local().shared()
}

async fn begin_on(
    connection: Connection,
    mode: TransactionMode,
) -> Result<(Transaction, ObjectStore), StorageError> {
    let database = connection.await.ok_or(StorageError)?;
    let transaction = database.transaction(&[STORE], mode)?;
    let store = transaction.object_store(STORE)?;
    Ok((transaction, store))
}

/// Asks for one record to be written. If that fails later, its whole transaction does.
fn set(store: &ObjectStore, key: &str, value: &[u8]) -> Result<(), idb::Error> {
    let key = JsValue::from(key);
    if value.is_empty() {
        store.delete(key)?;
    } else {
        store.put(&Uint8Array::from(value), Some(&key))?;
    }
    Ok(())
}

/// Ends a transaction. A full disk shows only here, as an aborted one.
async fn commit(transaction: Transaction) -> Result<(), StorageError> {
    if transaction.commit()?.await?.is_committed() {
        Ok(())
    } else {
        Err(StorageError)
    }
}

fn to_bytes(value: &JsValue) -> Vec<u8> {
    Uint8Array::new(value).to_vec()
}
