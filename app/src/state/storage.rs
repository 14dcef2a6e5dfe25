//! IndexedDB, laid out as `proto/browser.proto` says. Tabs tell each other when they have written.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use channel::{PrivateKey, PublicKey};
use gloo_events::EventListener;
use js_sys::Uint8Array;
use prost::Message;
use protocol::OutboxEntry;
use rexie::{KeyRange, ObjectStore, Rexie, Store, Transaction, TransactionMode};
use wasm_bindgen::JsValue;
use web_sys::BroadcastChannel;

const NAME: &str = "countersign";
const STORE: &str = "records";
const CURRENT_HOST: &str = "current";

pub struct StorageError;

impl From<rexie::Error> for StorageError {
    fn from(_: rexie::Error) -> Self {
        Self
    }
}

pub struct Database(Rexie);

/// One host's records.
pub struct Storage {
    database: Rc<Database>,
    host_id: String,
    tabs: Option<BroadcastChannel>,
    /// How many writes this tab has begun.
    pub writes: Cell<u64>,
    /// The last one failed, so drafts in memory are newer than those here.
    pub is_behind: Cell<bool>,
}

pub enum Record {
    Entry(OutboxEntry),
    Answered {
        command_id: String,
    },
    Draft {
        key: String,
        text: String,
    },
    /// Start with this host from now on.
    Current,
    Name(String),
    DeviceKey([u8; 32]),
    Forgotten,
}

impl Database {
    pub async fn open() -> Result<Self, StorageError> {
        Ok(Self(
            Rexie::builder(NAME)
                .version(client::BROWSER_FORMAT)
                .add_object_store(ObjectStore::new(STORE))
                .build()
                .await?,
        ))
    }

    pub async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, StorageError> {
        let (_transaction, store) = self.begin(TransactionMode::ReadOnly)?;
        Ok(store.get(key.into()).await?.map(|value| bytes(&value)))
    }

    pub async fn put(&self, key: &str, value: &[u8]) -> Result<(), StorageError> {
        let (transaction, store) = self.begin(TransactionMode::ReadWrite)?;
        store
            .put(&Uint8Array::from(value), Some(&key.into()))
            .await?;
        finish(transaction).await
    }

    /// Each with its name. The one that was used last comes first.
    pub async fn hosts(&self) -> Result<Vec<(PublicKey, String)>, StorageError> {
        let (_transaction, store) = self.begin(TransactionMode::ReadOnly)?;
        let current = store
            .get(CURRENT_HOST.into())
            .await?
            .map(|value| text(&value));
        let keys = store.get_all_keys(None, None).await?;
        let named = keys
            .iter()
            .filter_map(|key| Some(key.as_string()?.strip_suffix("/name")?.to_owned()));
        let mut hosts = Vec::new();
        for id in current
            .clone()
            .into_iter()
            .chain(named.filter(|id| Some(id) != current.as_ref()))
        {
            let name = store
                .get(format!("{id}/name").into())
                .await?
                .map(|value| text(&value))
                .unwrap_or_default();
            hosts.extend(id.parse().ok().map(|host| (host, name)));
        }
        Ok(hosts)
    }

    fn begin(&self, mode: TransactionMode) -> Result<(Transaction, Store), StorageError> {
        let transaction = self.0.transaction(&[STORE], mode)?;
        let store = transaction.store(STORE)?;
        Ok((transaction, store))
    }
}

impl Storage {
    pub fn new(
        database: Rc<Database>,
        host_id: String,
        on_other_tabs_write: impl Fn() + 'static,
    ) -> Self {
        let tabs = BroadcastChannel::new(NAME).ok();
        if let Some(tabs) = &tabs {
            EventListener::new(tabs, "message", move |_| on_other_tabs_write()).forget();
        }
        Self {
            database,
            host_id,
            tabs,
            writes: Cell::new(0),
            is_behind: Cell::new(false),
        }
    }

    pub async fn device_key_or(&self, first_key: PrivateKey) -> Result<PrivateKey, StorageError> {
        let (transaction, store) = self.database.begin(TransactionMode::ReadWrite)?;
        let stored = store.get(self.key("device", "")).await?;
        if let Some(key) = stored.and_then(|value| bytes(&value).try_into().ok()) {
            return Ok(PrivateKey(key));
        }
        store
            .put(
                &Uint8Array::from(&first_key.0[..]),
                Some(&self.key("device", "")),
            )
            .await?;
        finish(transaction).await.map(|()| first_key)
    }

    /// The outbox and the drafts.
    pub async fn read(&self) -> Result<(Vec<OutboxEntry>, BTreeMap<String, String>), StorageError> {
        let (_transaction, store) = self.database.begin(TransactionMode::ReadOnly)?;
        let all = async |folder: &str| {
            let range = KeyRange::bound(
                &self.key(folder, ""),
                &self.key(folder, "\u{ffff}"),
                None,
                None,
            );
            store
                .scan(Some(range.map_err(rexie::Error::from)?), None, None, None)
                .await
        };
        let outbox = all("outbox/")
            .await?
            .iter()
            .filter_map(|(_, value)| OutboxEntry::decode(&bytes(value)[..]).ok())
            .collect();
        let draft = |(key, value): &(JsValue, JsValue)| {
            Some((
                key.as_string()?.splitn(3, '/').nth(2)?.to_owned(),
                text(value),
            ))
        };
        Ok((
            outbox,
            all("draft/").await?.iter().filter_map(draft).collect(),
        ))
    }

    /// All of the writes happen, or none.
    pub async fn write(&self, writes: Vec<Record>) -> Result<(), StorageError> {
        let (transaction, store) = self.database.begin(TransactionMode::ReadWrite)?;
        for (key, value) in writes.into_iter().flat_map(|write| self.records(write)) {
            let written = match value.is_empty() {
                true => store.delete(key).await,
                false => store
                    .put(&Uint8Array::from(&value[..]), Some(&key))
                    .await
                    .map(drop),
            };
            if written.is_err() {
                let _ = transaction.abort().await;
                return Err(StorageError);
            }
        }
        finish(transaction).await?;
        let _ = self
            .tabs
            .as_ref()
            .map(|tabs| tabs.post_message(&JsValue::NULL));
        Ok(())
    }

    /// An empty value means that there is no record.
    fn records(&self, write: Record) -> Vec<(JsValue, Vec<u8>)> {
        vec![match write {
            Record::Forgotten => {
                return vec![
                    (self.key("name", ""), Vec::new()),
                    (CURRENT_HOST.into(), Vec::new()),
                ];
            }
            Record::Name(name) => (self.key("name", ""), name.into_bytes()),
            Record::DeviceKey(key) => (self.key("device", ""), key.to_vec()),
            Record::Entry(entry) => (
                self.key(
                    "outbox/",
                    entry.command.as_ref().map_or("", |command| &command.id),
                ),
                entry.encode_to_vec(),
            ),
            Record::Answered { command_id } => (self.key("outbox/", &command_id), Vec::new()),
            Record::Draft { key, text } => (self.key("draft/", &key), text.into_bytes()),
            Record::Current => (CURRENT_HOST.into(), self.host_id.clone().into_bytes()),
        }]
    }

    fn key(&self, folder: &str, name: &str) -> JsValue {
        format!("{}/{folder}{name}", self.host_id).into()
    }
}

/// A full disk shows only here, as an aborted transaction.
async fn finish(transaction: Transaction) -> Result<(), StorageError> {
    transaction
        .done()
        .await?
        .is_committed()
        .then_some(())
        .ok_or(StorageError)
}

fn bytes(value: &JsValue) -> Vec<u8> {
    Uint8Array::new(value).to_vec()
}

fn text(value: &JsValue) -> String {
    String::from_utf8_lossy(&bytes(value)).into_owned()
}
