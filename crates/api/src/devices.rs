//! The calls that pair, list and revoke devices.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Makes a link that signs one more browser in. It works once.
#[derive(Debug, Default, Deserialize, JsonSchema, Serialize)]
pub struct PairDevice {
    /// What the device may do. The default is `approve` if the answer has a `url`, and else `full`.
    #[schemars(with = "Option<Rights>")]
    pub rights: Option<String>,
    /// Whether the link is for another machine. It counts only if the host has a public address.
    pub remote: Option<bool>,
    /// The absolute path of a folder, which the app then offers first.
    pub workspace: Option<PathBuf>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct PairingLink {
    /// The whole link, if `remote` was asked for and the host has a public address.
    pub url: Option<String>,
    /// What to add to the host's URL to make the link.
    pub fragment: String,
    pub rights: Rights,
    /// Why `url` does not work yet, if the host is not connected to its gateway.
    pub warning: Option<String>,
}

/// What a device may do.
#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum Rights {
    /// It only reads.
    View,
    /// It also sends messages, stops runs, decides plans and answers cards.
    Approve,
    /// It also loosens permissions, pairs devices and changes the host's settings.
    Full,
}

impl From<protocol::Rights> for Rights {
    fn from(rights: protocol::Rights) -> Self {
        match rights {
            protocol::Rights::Unspecified | protocol::Rights::View => Self::View,
            protocol::Rights::Approve => Self::Approve,
            protocol::Rights::Full => Self::Full,
        }
    }
}

/// Lists the paired devices.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct ListDevices {}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub struct DeviceList {
    pub devices: Vec<Device>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Device {
    pub id: String,
    pub name: String,
    pub rights: Rights,
    /// When it was last used, in milliseconds since the Unix epoch.
    pub used_at: i64,
    pub connected: bool,
    /// Whether it gets push notifications.
    pub push: bool,
    /// Why its last notification was not delivered, or else empty.
    pub push_error: String,
}

impl From<protocol::Device> for Device {
    fn from(device: protocol::Device) -> Self {
        Self {
            rights: device.rights().into(),
            id: device.id,
            name: device.name,
            used_at: device.used_at,
            connected: device.is_connected,
            push: device.has_push,
            push_error: device.push_error,
        }
    }
}

/// Cuts a device off, at once and for good.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RevokeDevice {
    /// An `id` from `device.list`.
    pub device_id: String,
}
