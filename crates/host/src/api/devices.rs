//! The calls that pair, list and revoke devices.

use protocol::change_device::Change;
use protocol::{ChangeDevice, Device, Refusal, Rights};
use serde::Deserialize;
use serde_json::{Value, json};

use super::request::named;
use crate::devices::Sender;
use crate::host::Host;

#[derive(Deserialize)]
pub(super) struct Pair {
    rights: Option<String>,
    remote: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Revoke {
    device_id: String,
}

pub(super) fn pair(host: &Host, Pair { rights, remote }: Pair) -> Result<Value, Refusal> {
    let base = host.public_url.as_ref().filter(|_| remote == Some(true));
    let usual = if base.is_some() {
        Rights::Approve
    } else {
        Rights::Full
    };
    let rights = named(rights.as_deref(), usual)?;
    let fragment = host.offer(rights, None);
    let warning = base
        .map(|_| host.info().gateway_error)
        .filter(|error| !error.is_empty());
    Ok(
        json!({"url": base.map(|base| format!("{base}/{fragment}")), "fragment": fragment, "rights": rights.name(), "warning": warning}),
    )
}

pub(super) fn list(host: &Host) -> Value {
    let entry = |device: &Device| {
        let Device {
            id,
            name,
            used_at,
            is_connected,
            has_push,
            push_error,
            ..
        } = device;
        json!({
            "id": id, "name": name, "rights": device.rights().name(), "usedAt": used_at, "connected": is_connected,
            "push": has_push, "pushError": push_error,
        })
    };
    json!({"devices": host.device_list(&Sender::SCRIPT).others.iter().map(entry).collect::<Value>()})
}

pub(super) async fn revoke(host: &Host, Revoke { device_id }: Revoke) -> Result<Value, Refusal> {
    let request = ChangeDevice {
        id: device_id,
        change: Some(Change::Revoke(true)),
    };
    host.change_device(&Sender::SCRIPT, request)
        .await
        .map(|()| json!({}))
}
