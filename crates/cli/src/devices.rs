//! `countersign pair`, `devices` and `revoke`.

use std::io::{IsTerminal, stderr};
use std::time::UNIX_EPOCH;

use anyhow::{Result, bail};
use protocol::Rights;
use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};
use serde::Deserialize;
use serde_json::json;

use crate::data_dir::DataDir;
use crate::flags::PairFlags;

const SHORT_ID: usize = 8;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Device {
    id: String,
    name: String,
    rights: String,
    used_at: u64,
    connected: bool,
}

#[derive(Deserialize)]
struct Link {
    /// Only for another machine.
    url: Option<String>,
    fragment: String,
    rights: String,
    warning: Option<String>,
}

/// Standard output gets the link and nothing else.
pub async fn pair(data_dir: &DataDir, flags: &PairFlags) -> Result<()> {
    let (local, answer) = data_dir
        .call(
            "device.pair",
            json!({"remote": !flags.local, "rights": flags.rights.map(Rights::name)}),
        )
        .await?;
    let Link {
        url,
        fragment,
        rights,
        warning,
    } = serde_json::from_value(answer)?;
    let Some(url) = url else {
        println!("{local}/{fragment}");
        return Ok(());
    };
    if stderr().is_terminal() {
        let code = QrCode::with_error_correction_level(&url, EcLevel::L)?
            .render::<Dense1x2>()
            .build();
        // Black on white, whatever the terminal's colours are.
        code.lines()
            .for_each(|line| eprintln!("\x1b[38;5;16;48;5;231m{line}\x1b[0m"));
        eprintln!("Scan this, or open the link. It works once, within an hour. Rights: {rights}.");
    }
    if let Some(warning) = warning {
        eprintln!(
            "countersign: the link will not work until the host reaches its gateway. {warning}"
        );
    }
    println!("{url}");
    Ok(())
}

pub async fn list(data_dir: &DataDir) -> Result<()> {
    println!("ID        RIGHTS   LAST USED     NAME");
    for Device {
        id,
        name,
        rights,
        used_at,
        connected,
    } in devices(data_dir).await?
    {
        let used = match UNIX_EPOCH
            .elapsed()?
            .as_secs()
            .saturating_sub(used_at / 1000)
            / 60
        {
            _ if connected => "connected".to_owned(),
            minutes @ ..120 => format!("{minutes} min ago"),
            minutes @ ..2880 => format!("{} h ago", minutes / 60),
            minutes => format!("{} days ago", minutes / 1440),
        };
        println!("{id:.SHORT_ID$}  {rights:7}  {used:12}  {name}");
    }
    Ok(())
}

pub async fn revoke(data_dir: &DataDir, wanted: &str) -> Result<()> {
    let mut devices = devices(data_dir).await?;
    devices.retain(|device| {
        (wanted.len() >= 4 && device.id.starts_with(wanted))
            || device.name.eq_ignore_ascii_case(wanted)
    });
    let [device] = &devices[..] else {
        bail!(
            "{} devices match \"{wanted}\". Give an id from `countersign devices`.",
            devices.len()
        );
    };
    data_dir
        .call("device.revoke", json!({"deviceId": device.id}))
        .await?;
    println!("Revoked {}.", device.name);
    Ok(())
}

async fn devices(data_dir: &DataDir) -> Result<Vec<Device>> {
    Ok(serde_json::from_value(
        data_dir.call("device.list", json!({})).await?.1["devices"].take(),
    )?)
}
