//! The calls that pair, list and revoke devices.

use api::{Body, Empty, Handle, parse_name};
use protocol::change_device::Change;
use protocol::{ChangeDevice, Refusal, Rights};

use super::handler::Handler;
use crate::services::devices::Sender;

impl Handle<api::PairDevice> for Handler {
    async fn handle(&self, body: Body<'_, api::PairDevice>) -> Result<api::PairingLink, Refusal> {
        self.open_workspace(body.workspace()).await?;
        let request = body.request()?;

        let services = &self.server.services;
        let public_url = if request.remote == Some(true) {
            services.devices.public_url()
        } else {
            None
        };
        let default_rights = if public_url.is_some() {
            Rights::Approve
        } else {
            Rights::Full
        };
        let rights = parse_name(request.rights.as_deref(), default_rights)?;

        let mut link = api::PairingLink {
            url: None,
            fragment: services.devices.new_link(rights, None),
            rights: rights.into(),
            warning: None,
        };
        if let Some(public_url) = public_url {
            link.url = Some(format!("{public_url}/{}", link.fragment));
            let gateway_error = services.info.current().gateway_error.clone();
            if !gateway_error.is_empty() {
                link.warning = Some(gateway_error);
            }
        }
        Ok(link)
    }
}

impl Handle<api::ListDevices> for Handler {
    async fn handle(&self, _: Body<'_, api::ListDevices>) -> Result<api::DeviceList, Refusal> {
        let devices = self.server.services.devices.list(&Sender::SCRIPT).others;
        Ok(api::DeviceList {
            devices: devices.into_iter().map(Into::into).collect(),
        })
    }
}

impl Handle<api::RevokeDevice> for Handler {
    async fn handle(&self, body: Body<'_, api::RevokeDevice>) -> Result<Empty, Refusal> {
        let revoke = ChangeDevice {
            id: body.request()?.device_id,
            change: Some(Change::Revoke(true)),
        };
        self.server
            .services
            .devices
            .change(&Sender::SCRIPT, revoke)
            .await?;
        Ok(Empty {})
    }
}
