//! Runs a host and a gateway in one process, joined in memory, on one loopback port.

use std::io::ErrorKind;
use std::net::Ipv4Addr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, anyhow};
use axum::serve::ListenerExt;
use gateway::{Connection, Relay};
use host::{Host, Options};
use tokio::net::TcpListener;

use crate::config::Config;
use crate::data_dir::{Address, DataDir};
use crate::environment::{self, variable};
use crate::flags::Flags;

const LOOPBACK_NAMES: [&str; 2] = ["127.0.0.1", "localhost"];

/// There is no orderly shutdown. Every commit is durable and commands end with the process, so any exit is safe.
pub async fn serve(flags: Flags, data_dir: &DataDir) -> Result<()> {
    let (config, assets) = (Config::load(flags.config.as_deref())?, crate::app::assets()?);
    config.warnings().for_each(|warning| eprintln!("countersign: {warning}"));
    let mut options = Options {
        data_dir: data_dir.0.clone(),
        workspace: flags.dir,
        demo: flags.demo,
        chosen_model: environment::chosen_model(&flags.model, &variable)?,
        fallback_model: environment::fallback_model(&variable),
        api_token: variable(environment::TOKEN),
        permissions: flags.permissions.unwrap_or(config.permissions()),
        confinement: config.confinement(),
    };
    options.confinement.places.hidden_variables = crate::secrets::conceal();
    let listener = listen(flags.port).await?;
    let url = format!("http://{}", listener.local_addr()?);
    let host = Host::open(options).await?;
    data_dir.publish(&Address { url: url.clone(), token: host.api_token().to_owned() })?;

    let relay = Relay::default();
    let mut browsers = relay.attach(host.id());
    let router =
        gateway::only_from(&LOOPBACK_NAMES, gateway::router(relay, assets).merge(host::api_router(host.clone())));
    let info = host.info();
    match info.model.as_str() {
        _ if flags.demo => println!("Demo: a scripted model works on a temporary sample project."),
        "" => println!("No model yet. Connect one in the browser, or try the demo there."),
        name => println!("Model: {name}"),
    }
    println!("Sandbox: {}", crate::doctor::describe(&info.sandbox.unwrap_or_default()));
    println!("Countersign is ready. Sign in: {url}/{}", host.new_link());
    if !flags.no_open {
        // A link works once, so the printed one is left for the user.
        open_browser(&format!("{url}/{}", host.new_link()), &info.workspaces);
    }
    tokio::spawn(async move {
        while let Some(Connection { incoming, outgoing }) = browsers.recv().await {
            tokio::spawn(host.clone().serve(incoming, outgoing));
        }
    });
    Ok(axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), router).await?)
}

/// Never through a program that an agent could have put on PATH, as in an active virtual environment.
pub fn open_browser(link: &str, workspaces: &[impl AsRef<Path>]) {
    let is_safe = |folder: &PathBuf| {
        folder.is_absolute()
            && folder.canonicalize().is_ok_and(|real| !workspaces.iter().any(|root| real.starts_with(root)))
    };
    let path =
        std::env::join_paths(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).filter(is_safe));
    let path = path.unwrap_or_default();
    let start = |mut opener: Command| {
        opener.env("PATH", &path).process_group(0).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        tokio::process::Command::from(opener).spawn().is_ok()
    };
    if !open::commands(link).into_iter().any(start) {
        eprintln!("No browser could be opened. Open the link above yourself.");
    }
}

async fn listen(port: u16) -> Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => {
            anyhow!("Port {port} is already in use by another program. Choose another with --port.")
        }
        _ => anyhow!("Port {port} cannot be used: {error}. Choose another with --port."),
    })
}
