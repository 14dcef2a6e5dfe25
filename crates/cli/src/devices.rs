//! The subcommands `pair`, `devices` and `revoke`.

use std::io::{IsTerminal, stderr};
use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::{Result, bail};
use api::{Device, Envelope, ListDevices, PairDevice, RevokeDevice};
use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};

use crate::api_client::{Reply, call};
use crate::data_dir::DataDir;
use crate::flags::PairFlags;

/// How many characters of an id the list of devices shows.
const SHOWN_ID_CHARS: usize = 8;

/// How many characters of an id it takes to name a device.
const SHORTEST_ID_PREFIX: usize = 4;

/// Prints a link that signs a browser in. Standard output gets the link and nothing else.
pub async fn pair(data_dir: &DataDir, flags: &PairFlags) -> Result<()> {
    let request = PairDevice {
        remote: Some(!flags.local),
        rights: flags.rights.map(|rights| rights.name().to_owned()),
        workspace: None,
    };
    let reply = call(data_dir, &Envelope::for_host(request)).await?;
    let Some(public_link) = &reply.answer.url else {
        println!("{}", local_link(&reply));
        return Ok(());
    };

    if stderr().is_terminal() {
        print_qr_code(public_link)?;
        eprintln!(
            "Scan this, or open the link. It works once, within an hour. Rights: {}.",
            reply.answer.rights
        );
    }
    if let Some(warning) = &reply.answer.warning {
        eprintln!(
            "countersign: the link will not work until the host reaches its gateway. {warning}"
        );
    }
    println!("{public_link}");
    Ok(())
}

/// Asks the running host for a link that signs a browser on this machine in. The host also adds
/// `workspace` to its workspaces.
pub async fn sign_in_link(data_dir: &DataDir, workspace: Option<&Path>) -> Result<String> {
    let request = PairDevice {
        workspace: workspace.map(Path::to_owned),
        ..PairDevice::default()
    };
    let reply = call(data_dir, &Envelope::for_host(request)).await?;
    Ok(local_link(&reply))
}

fn local_link(reply: &Reply<PairDevice>) -> String {
    format!("{}/{}", reply.host_url, reply.answer.fragment)
}

fn print_qr_code(link: &str) -> Result<()> {
    let code = QrCode::with_error_correction_level(link, EcLevel::L)?;
    for line in code.render::<Dense1x2>().build().lines() {
        // The code must be black on white, whatever the terminal's colours are.
        eprintln!("\x1b[38;5;16;48;5;231m{line}\x1b[0m");
    }
    Ok(())
}

/// Prints a table of the paired devices.
pub async fn list(data_dir: &DataDir) -> Result<()> {
    println!("ID        RIGHTS   LAST USED     NAME");
    for device in paired_devices(data_dir).await? {
        let last_used = last_used(&device, UNIX_EPOCH.elapsed()?.as_secs());
        println!(
            "{:.SHOWN_ID_CHARS$}  {:7}  {last_used:12}  {}",
            device.id, device.rights, device.name
        );
    }
    Ok(())
}

fn last_used(device: &Device, now_seconds: u64) -> String {
    if device.connected {
        return "connected".to_owned();
    }
    let used_at_seconds = u64::try_from(device.used_at / 1000).unwrap_or(0);
    let minutes = now_seconds.saturating_sub(used_at_seconds) / 60;
    let hours = minutes / 60;
    if minutes < 120 {
        format!("{minutes} min ago")
    } else if hours < 48 {
        format!("{hours} h ago")
    } else {
        format!("{} days ago", hours / 24)
    }
}

/// Revokes the one device that has the name `wanted`, or whose id starts with it.
pub async fn revoke(data_dir: &DataDir, wanted: &str) -> Result<()> {
    let mut matches = paired_devices(data_dir).await?;
    matches.retain(|device| is_named(device, wanted));
    let [device] = matches.as_slice() else {
        bail!(
            "{} devices match \"{wanted}\". Give an id from `countersign devices`.",
            matches.len()
        );
    };

    let request = RevokeDevice {
        device_id: device.id.clone(),
    };
    call(data_dir, &Envelope::for_host(request)).await?;
    println!("Revoked {}.", device.name);
    Ok(())
}

fn is_named(device: &Device, wanted: &str) -> bool {
    let is_id_prefix = wanted.len() >= SHORTEST_ID_PREFIX && device.id.starts_with(wanted);
    is_id_prefix || device.name.eq_ignore_ascii_case(wanted)
}

async fn paired_devices(data_dir: &DataDir) -> Result<Vec<Device>> {
    let reply = call(data_dir, &Envelope::for_host(ListDevices {})).await?;
    Ok(reply.answer.devices)
}
