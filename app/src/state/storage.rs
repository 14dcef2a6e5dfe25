//! The records that the browser keeps, laid out as `proto/browser.proto` says. Tabs tell each other
//! when they have written.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};

use channel::{PrivateKey, PublicKey};
use futures::future::try_join;
use gloo_events::EventListener;
use prost::Message;
use protocol::{LastKnown, OutboxEntry};
use wasm_bindgen::JsValue;
use web_sys::BroadcastChannel;

use super::database::{Database, StorageError};
use crate::browser::js;

/// The name of the channel between tabs.
const CHANNEL: &str = "countersign";
/// The key of the record that names the host to start with.
const CURRENT_HOST: &str = "current";

// These follow a host's id and a slash in the keys of its records.
const NAME: &str = "name";
const DEVICE_KEY: &str = "device";
const LAST_KNOWN: &str = "known";
const OUTBOX: &str = "outbox/";
const DRAFTS: &str = "draft/";

/// The records of one host.
pub struct Storage {
    database: Rc<Database>,
    host_id: String,
    other_tabs: Option<BroadcastChannel>,
    /// How many writes this tab has begun.
    pub writes_begun: Cell<u64>,
    /// Whether the last write failed, so that the drafts in memory are newer than those here.
    pub is_behind: Cell<bool>,
}

/// What is kept of a host itself. A damaged record counts as none.
#[derive(Default)]
pub struct KnownHost {
    pub name: String,
    pub device_key: Option<PrivateKey>,
    pub last_known: LastKnown,
}

/// What the user has written for one host, and the host does not have yet.
#[derive(Default)]
pub struct Unsent {
    pub outbox: Vec<OutboxEntry>,
    pub drafts: BTreeMap<String, String>,
}

/// A change to the records of one host.
pub enum Record {
    /// A command enters the outbox.
    Entry(OutboxEntry),
    /// A command leaves the outbox.
    Answered {
        command_id: String,
    },
    /// A draft changes. An empty text deletes it.
    Draft {
        key: String,
        text: String,
    },
    /// The app starts with this host from now on.
    Current,
    /// The host has a new name.
    Name(String),
    DeviceKey([u8; 32]),
    LastKnown(LastKnown),
    /// The host leaves the list.
    Forgotten,
}

/// Returns the hosts that this browser has been paired with. The one used last comes first.
pub async fn known_hosts(database: &Database) -> Result<Vec<PublicKey>, StorageError> {
    let (current, keys) = try_join(database.get(CURRENT_HOST), database.keys()).await?;
    let current = current.as_deref().map(to_text);
    let named = keys.iter().filter_map(|key| match key.split_once('/') {
        Some((id, NAME)) => Some(id),
        _ => None,
    });

    let mut hosts = Vec::new();
    for id in current.as_deref().into_iter().chain(named) {
        if let Ok(host) = id.parse()
            && !hosts.contains(&host)
        {
            hosts.push(host);
        }
    }
    Ok(hosts)
}

/// Asks the browser to keep the storage, which Safari otherwise clears after seven days without a
/// visit. Firefox may ask the user, so this is done only once for each page.
pub fn ask_to_persist() {
    static HAS_ASKED: AtomicBool = AtomicBool::new(false);
    if !HAS_ASKED.swap(true, Ordering::Relaxed) {
        drop(js::call(&js::global("navigator.storage"), "persist", &[]));
    }
}

impl Storage {
    pub fn new(
        database: Rc<Database>,
        host_id: String,
        on_write_by_other_tab: impl Fn() + 'static,
    ) -> Self {
        let other_tabs = BroadcastChannel::new(CHANNEL).ok();
        if let Some(channel) = &other_tabs {
            EventListener::new(channel, "message", move |_| on_write_by_other_tab()).forget();
        }
        Self {
            database,
            host_id,
            other_tabs,
            writes_begun: Cell::new(0),
            is_behind: Cell::new(false),
        }
    }

    /// Stores a new key for this device and returns it, unless another tab has just stored one.
    pub async fn create_device_key(&self) -> Result<PrivateKey, StorageError> {
        let new_key = PrivateKey::generate();
        let key = self.key(DEVICE_KEY);
        let stored = self.database.get_or_insert(&key, new_key.0).await?;
        Ok(PrivateKey(stored))
    }

    /// Reads all of the host's records in one transaction.
    pub async fn read(&self) -> Result<(KnownHost, Unsent), StorageError> {
        let mut host = KnownHost::default();
        let mut unsent = Unsent::default();
        for (key, value) in self.database.scan(&self.key("")).await? {
            if let Some(draft_key) = key.strip_prefix(DRAFTS) {
                unsent.drafts.insert(draft_key.to_owned(), to_text(&value));
            } else if key.starts_with(OUTBOX) {
                unsent.outbox.extend(OutboxEntry::decode(&value[..]).ok());
            } else if key == NAME {
                host.name = to_text(&value);
            } else if key == DEVICE_KEY {
                host.device_key = value.try_into().ok().map(PrivateKey);
            } else if key == LAST_KNOWN {
                host.last_known = LastKnown::decode(&value[..]).unwrap_or_default();
            }
        }
        Ok((host, unsent))
    }

    /// Makes all of the changes, or none.
    pub async fn write(&self, records: Vec<Record>) -> Result<(), StorageError> {
        let mut values = Vec::new();
        for record in records {
            values.extend(self.encode(record));
        }
        self.database.write(&values).await?;

        if let Some(channel) = &self.other_tabs {
            let _ = channel.post_message(&JsValue::NULL);
        }
        Ok(())
    }

    /// Returns the keys that a change writes, with their new values. An empty value deletes.
    fn encode(&self, record: Record) -> Vec<(String, Vec<u8>)> {
        let own = |name: &str, value: Vec<u8>| vec![(self.key(name), value)];
        match record {
            Record::Entry(entry) => {
                let id = entry.command.as_ref().map_or("", |command| &command.id);
                own(&format!("{OUTBOX}{id}"), entry.encode_to_vec())
            }
            Record::Answered { command_id } => own(&format!("{OUTBOX}{command_id}"), Vec::new()),
            Record::Draft { key, text } => own(&format!("{DRAFTS}{key}"), text.into_bytes()),
            Record::Current => vec![(CURRENT_HOST.to_owned(), self.host_id.clone().into_bytes())],
            Record::Name(name) => own(NAME, name.into_bytes()),
            Record::DeviceKey(key) => own(DEVICE_KEY, key.to_vec()),
            Record::LastKnown(known) => own(LAST_KNOWN, known.encode_to_vec()),
            Record::Forgotten => vec![
                (self.key(LAST_KNOWN), Vec::new()),
                (self.key(NAME), Vec::new()),
                (CURRENT_HOST.to_owned(), Vec::new()),
            ],
        }
    }

    fn key(&self, name: &str) -> String {
        format!("{}/{name}", self.host_id)
    }
}

fn to_text(value: &[u8]) -> String {
    String::from_utf8_lossy(value).into_owned()
}
