//! The paired devices.

use channel::PublicKey;
use prost::Message;
use protocol::{Device, PushSubscription, Rights};
use rusqlite::Connection;
use rusqlite::types::Value;
use tokio::sync::watch;

use super::{Store, StoreError};
use crate::now;

#[derive(Clone, PartialEq)]
pub(crate) struct Paired {
    pub key: PublicKey,
    pub device: Device,
    pub push: Option<PushSubscription>,
}

pub(crate) enum DeviceChange {
    /// A device that pairs again keeps the greater of its rights.
    Pair(Rights),
    Use,
    Name(String),
    Rights(Rights),
    Push(Option<PushSubscription>),
    PushError(String),
    Revoke,
}

impl Store {
    pub async fn devices(&self) -> Result<Vec<Paired>, StoreError> {
        self.with(|connection| all(connection)).await
    }

    /// `published` gets the new list before any other change can be made.
    pub async fn change_device(
        &self,
        key: PublicKey,
        change: DeviceChange,
        published: watch::Sender<Vec<Paired>>,
    ) -> Result<(), StoreError> {
        let set = |column: &str| format!("UPDATE devices SET {column} = ?2 WHERE public_key = ?1");
        let (statement, value): (String, Value) = match change {
            DeviceChange::Pair(rights) => {
                let insert = "INSERT INTO devices (public_key, rights, paired_at, used_at) VALUES (?1, ?2, unixepoch() * 1000, unixepoch() * 1000)";
                (
                    format!("{insert} ON CONFLICT DO UPDATE SET rights = max(rights, ?2)"),
                    i32::from(rights).into(),
                )
            }
            DeviceChange::Use => (set("used_at"), now().into()),
            DeviceChange::Name(name) => (set("name"), name.into()),
            DeviceChange::Rights(rights) => (set("rights"), i32::from(rights).into()),
            DeviceChange::Push(push) => (
                set("push_error = '', push"),
                push.map(|push| push.encode_to_vec()).into(),
            ),
            DeviceChange::PushError(error) => (set("push_error"), error.into()),
            DeviceChange::Revoke => (
                "DELETE FROM devices WHERE public_key = ?1 AND ?2".to_owned(),
                true.into(),
            ),
        };
        self.with(move |connection| {
            connection.execute(&statement, (key.0, value))?;
            published.send_replace(all(connection)?);
            Ok(())
        })
        .await
    }
}

fn all(connection: &Connection) -> Result<Vec<Paired>, StoreError> {
    let query = "SELECT public_key, name, rights, used_at, push, push_error FROM devices ORDER BY paired_at, rowid";
    let paired = |row: &rusqlite::Row<'_>| {
        let key = PublicKey(row.get(0)?);
        let push = row
            .get::<_, Option<Vec<u8>>>(4)?
            .map(|bytes| PushSubscription::decode(&bytes[..]))
            .transpose()?;
        let (name, rights, used_at, push_error) =
            (row.get(1)?, row.get(2)?, row.get(3)?, row.get(5)?);
        let device = Device {
            push_error_translation: None,
            id: key.to_string(),
            name,
            rights,
            used_at,
            is_connected: false,
            has_push: push.is_some(),
            push_error,
        };
        Ok(Paired { key, device, push })
    };
    connection
        .prepare_cached(query)?
        .query_and_then([], paired)?
        .collect()
}
