//! The paired devices.

use channel::PublicKey;
use prost::Message;
use protocol::{Device, PushSubscription, Rights};
use rusqlite::{Connection, Row};

use crate::{Store, StoreError, decode_optional};

/// A browser that may connect to the host.
#[derive(Clone, PartialEq)]
pub struct PairedDevice {
    pub key: PublicKey,
    /// What other devices may know of it.
    pub device: Device,
    pub push: Option<PushSubscription>,
}

/// A change to one device.
pub enum DeviceChange {
    /// Adds the device. One that pairs again keeps the greater of its rights.
    Pair(Rights),
    /// Notes that it was used at this time, in milliseconds since the Unix epoch.
    UsedAt(i64),
    Name(String),
    Rights(Rights),
    /// Replaces its push subscription, and clears the error of the old one.
    Push(Option<PushSubscription>),
    PushError(String),
    Revoke,
}

impl Store {
    /// Returns the paired devices, oldest first.
    pub async fn devices(&self) -> Result<Vec<PairedDevice>, StoreError> {
        self.with_connection(|connection| read_all(connection))
            .await
    }

    /// Changes one device. `publish` gets the new list before any other change can be made.
    pub async fn change_device(
        &self,
        key: PublicKey,
        change: DeviceChange,
        publish: impl FnOnce(Vec<PairedDevice>) + Send + 'static,
    ) -> Result<(), StoreError> {
        self.with_connection(move |connection| {
            apply(connection, key, change)?;
            publish(read_all(connection)?);
            Ok(())
        })
        .await
    }
}

fn apply(connection: &Connection, key: PublicKey, change: DeviceChange) -> rusqlite::Result<usize> {
    match change {
        DeviceChange::Pair(rights) => connection.execute(
            "INSERT INTO devices (public_key, rights, paired_at, used_at)
             VALUES (?1, ?2, unixepoch() * 1000, unixepoch() * 1000)
             ON CONFLICT DO UPDATE SET rights = max(rights, ?2)",
            (key.0, i32::from(rights)),
        ),
        DeviceChange::UsedAt(time) => connection.execute(
            "UPDATE devices SET used_at = ?2 WHERE public_key = ?1",
            (key.0, time),
        ),
        DeviceChange::Name(name) => connection.execute(
            "UPDATE devices SET name = ?2 WHERE public_key = ?1",
            (key.0, name),
        ),
        DeviceChange::Rights(rights) => connection.execute(
            "UPDATE devices SET rights = ?2 WHERE public_key = ?1",
            (key.0, i32::from(rights)),
        ),
        DeviceChange::Push(push) => connection.execute(
            "UPDATE devices SET push_error = '', push = ?2 WHERE public_key = ?1",
            (key.0, push.map(|push| push.encode_to_vec())),
        ),
        DeviceChange::PushError(error) => connection.execute(
            "UPDATE devices SET push_error = ?2 WHERE public_key = ?1",
            (key.0, error),
        ),
        DeviceChange::Revoke => {
            connection.execute("DELETE FROM devices WHERE public_key = ?1", [key.0])
        }
    }
}

fn read_all(connection: &Connection) -> Result<Vec<PairedDevice>, StoreError> {
    connection
        .prepare_cached(
            "SELECT public_key, name, rights, used_at, push, push_error FROM devices
             ORDER BY paired_at, rowid",
        )?
        .query_and_then([], read_row)?
        .collect()
}

fn read_row(row: &Row<'_>) -> Result<PairedDevice, StoreError> {
    let key = PublicKey(row.get(0)?);
    let push = decode_optional(row, 4)?;
    let device = Device {
        id: key.to_string(),
        name: row.get(1)?,
        rights: row.get(2)?,
        used_at: row.get(3)?,
        has_push: push.is_some(),
        push_error: row.get(5)?,
        // The host knows the rest only in memory.
        ..Device::default()
    };
    Ok(PairedDevice { key, device, push })
}
