//! The paired devices: their names and rights, and who may change those.

mod pairing;
mod presence;

use channel::PublicKey;
use protocol::change_device::Change;
use protocol::{ChangeDevice, Device, DeviceList, Introduce, Reason, Refusal, Rights, shorten};
use wording::phrase;

pub(crate) use self::pairing::Links;
pub(crate) use self::presence::{Presence, Visit};
use crate::host::Host;
use crate::store::{DeviceChange, Paired};

const NAME_CHARS: usize = 60;

/// Who a command or a request comes from.
#[derive(Clone)]
pub(crate) struct Sender {
    /// `None` for the JSON API.
    pub key: Option<PublicKey>,
    pub name: String,
    pub rights: Rights,
}

impl Sender {
    pub const SCRIPT: Self = Self {
        key: None,
        name: String::new(),
        rights: Rights::Full,
    };
}

impl Host {
    /// Refuses a device that is not paired, or is no longer.
    pub(crate) fn paired(&self, key: PublicKey) -> Result<Paired, Refusal> {
        let message =
            "This browser is not signed in to this host. Run `countersign pair` and open the link.";
        let paired = self
            .devices
            .borrow()
            .iter()
            .find(|paired| paired.key == key)
            .cloned();
        paired.ok_or_else(|| Refusal::new(Reason::UnknownDevice, message))
    }

    pub(crate) fn sender(&self, key: PublicKey) -> Result<Sender, Refusal> {
        let device = self.paired(key)?.device;
        let name = if device.name.is_empty() {
            shorten(&device.id, 9)
        } else {
            device.name.clone()
        };
        Ok(Sender {
            key: Some(key),
            name,
            rights: device.rights(),
        })
    }

    pub(crate) fn device_list(&self, viewer: &Sender) -> DeviceList {
        let mut list = DeviceList::default();
        for Paired { key, device, .. } in self.devices.borrow().iter() {
            let device = Device {
                is_connected: self.presence.has(*key),
                ..device.clone()
            };
            match viewer.rights {
                _ if viewer.key == Some(*key) => list.own = Some(device),
                Rights::Full => list.others.push(device),
                _ => {}
            }
        }
        list
    }

    pub(crate) async fn introduce(
        &self,
        key: PublicKey,
        Introduce { name, push }: Introduce,
    ) -> Result<(), Refusal> {
        let known = self.paired(key)?;
        if let Some(name) = device_name(&name)
            .ok()
            .filter(|_| known.device.name.is_empty())
        {
            self.store_device(key, DeviceChange::Name(name)).await?;
        }
        if known.push != push {
            push.as_ref()
                .map(|push| self.notifier.check(push))
                .transpose()?;
            self.store_device(key, DeviceChange::Push(push)).await?;
        }
        Ok(())
    }

    pub(crate) async fn change_device(
        &self,
        sender: &Sender,
        request: ChangeDevice,
    ) -> Result<(), Refusal> {
        let key = request.id.parse().ok();
        if key != sender.key || matches!(request.change, Some(Change::Rights(_))) {
            sender.rights.require(Rights::Full)?;
        }
        let known = key.and_then(|key| self.paired(key).ok());
        let key = known
            .ok_or_else(|| Refusal::new(Reason::NotFound, phrase!("There is no such device.")))?
            .key;
        let change = match request.change {
            Some(Change::Name(name)) => DeviceChange::Name(device_name(&name)?),
            Some(Change::Rights(rights)) => DeviceChange::Rights(known_rights(rights)?),
            Some(Change::Revoke(true)) => DeviceChange::Revoke,
            _ => {
                return Err(Refusal::new(
                    Reason::Invalid,
                    phrase!("That request changes nothing."),
                ));
            }
        };
        if !matches!(change, DeviceChange::Name(_)) {
            self.links.void_those_of(key);
        }
        self.store_device(key, change).await
    }

    pub(crate) async fn store_device(
        &self,
        key: PublicKey,
        change: DeviceChange,
    ) -> Result<(), Refusal> {
        Ok(self
            .store
            .change_device(key, change, self.devices.clone())
            .await?)
    }
}

fn known_rights(number: i32) -> Result<Rights, Refusal> {
    let known = Rights::ALL
        .into_iter()
        .find(|rights| i32::from(*rights) == number);
    known.ok_or_else(|| {
        Refusal::new(
            Reason::Invalid,
            phrase!("The rights must be view, approve or full."),
        )
    })
}

/// It is printed in terminals too.
fn device_name(text: &str) -> Result<String, Refusal> {
    let name = shorten(text.replace(char::is_control, " ").trim(), NAME_CHARS);
    Some(name)
        .filter(|name| !name.is_empty())
        .ok_or_else(|| Refusal::new(Reason::Invalid, phrase!("A device needs a name.")))
}
